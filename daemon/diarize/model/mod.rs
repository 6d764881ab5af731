//! The speaker model: whose each segment is.
//!
//! A speaker is the `cluster` of their segments. Three moves keep the clusters as likely as can be,
//! for the newest half second and for two hours ago alike: `labelling` gives a segment to the
//! speaker whom it fits best, `founding` makes a speaker of a `proposal` that is likelier
//! somebody else's, and `merging` joins two speakers who are likelier one. The last two go by the
//! same `odds`. `constraints` and the `census` say what a user knows, and `checkpoints` what is stored.

mod census;
mod checkpoints;
mod cluster;
mod constraints;
mod founding;
mod labelling;
mod merging;
mod odds;
mod proposal;
mod repeats;

use std::{
    collections::{BTreeSet, VecDeque},
    ops::Range,
};

use self::cluster::Cluster;
pub use self::{census::Census, merging::MARGIN};
use super::{Segment, Settings, SpeakerId, segment::Tie, time::Tick};

/// Segments kept, in 1.85 MB. Two hours of a meeting with much overlap and no break make 18,000.
const MAX_SEGMENTS: usize = 21_000;
/// A speaker whose speech leaves the history keeps this many seconds of it in their centroid.
const SECONDS_KEPT: f32 = 60.0;

/// A speaker who can be recognised.
#[derive(Clone, Debug)]
struct Known {
    id: SpeakerId,
    cluster: Cluster,
    /// When they got their id, or where their newest settled segment ends.
    heard: Tick,
    /// The id belongs to the person who had most of its speech before this.
    anchor: Tick,
    name: Option<String>,
}

#[derive(Clone, Debug)]
pub struct SpeakerModel {
    settings: Settings,
    channel: u8,
    /// Numbers in an embedding.
    len: usize,
    /// In time order.
    segments: VecDeque<Segment>,
    /// By id.
    speakers: Vec<Known>,
    /// The segment that hindsight looks at next.
    cursor: usize,
    /// The blocks in which a segment has been given to another speaker.
    pub relabelled: BTreeSet<Tick>,
    /// Each `from` and `into` that clients have yet to be told.
    pub merges: Vec<(SpeakerId, SpeakerId)>,
    /// The blocks and speakers that differ from the last checkpoint.
    unsaved_blocks: BTreeSet<Tick>,
    unsaved_speakers: BTreeSet<SpeakerId>,
}

impl SpeakerModel {
    /// For one channel's embeddings of `len` numbers.
    pub fn new(settings: Settings, len: usize, channel: u8) -> Self {
        Self {
            settings,
            channel,
            len,
            segments: VecDeque::new(),
            speakers: Vec::new(),
            cursor: 0,
            relabelled: BTreeSet::new(),
            merges: Vec::new(),
            unsaved_blocks: BTreeSet::new(),
            unsaved_speakers: BTreeSet::new(),
        }
    }

    /// The segments of the blocks that begin within these ticks.
    pub fn segments(&self, ticks: Range<Tick>) -> impl Iterator<Item = &Segment> + Clone {
        self.segments.range(self.indices(ticks))
    }

    /// Where the newest block with any speech begins.
    pub fn newest_block(&self) -> Option<Tick> {
        self.segments.back().map(|segment| segment.start)
    }

    pub fn ids(&self) -> impl Iterator<Item = SpeakerId> {
        self.speakers.iter().map(|speaker| speaker.id)
    }

    /// Puts segments in the place of those from a tick on, and labels all from `review_from` on.
    pub fn replace(&mut self, from: Tick, segments: Vec<Segment>, review_from: Tick) {
        let first = self.index_at(from);
        let old = Vec::from_iter(self.segments.range(first..).copied());
        (first..self.segments.len()).for_each(|index| self.count(index, -1.0));
        self.segments.truncate(first);
        if self.segments.capacity() < first + segments.len() {
            // Doubling would take the history past its size.
            self.segments.reserve_exact(segments.len() + (first / 4).min(500));
        }
        for mut segment in segments {
            if let Some(old) = old.iter().find(|old| old.key() == segment.key()) {
                segment.set_speaker(old.speaker());
                segment.tie = old.tie;
            }
            self.discount_a_repeat(&mut segment);
            self.segments.push_back(segment);
            self.count(self.segments.len() - 1, 1.0);
        }
        self.review(self.index_at(review_from)..self.segments.len());
    }

    /// The tick from which the history is within its size.
    pub fn fits_from(&self) -> Tick {
        let surplus = self.segments.len().checked_sub(MAX_SEGMENTS);
        surplus.map_or(Tick::MIN, |surplus| self.segments[surplus].start)
    }

    /// Drops the history before `from`, and the speakers who were last heard before `heard`.
    pub fn forget(&mut self, from: Tick, heard: Tick, census: &Census) {
        while let Some(oldest) = self.segments.front().filter(|oldest| oldest.start < from) {
            let speaker = self.place_of(oldest).map(|place| &self.speakers[place]);
            if speaker.is_some_and(|speaker| speaker.cluster.weight > SECONDS_KEPT) {
                self.count(0, -1.0);
            }
            self.segments.pop_front();
            self.cursor = self.cursor.saturating_sub(1);
        }
        // Others who have no speech left are merged away.
        let is_spent = |it: &Known| it.cluster.is_empty() && census.is_confirmed(it.id);
        while let Some(place) =
            self.speakers.iter().position(|it| is_spent(it) || !self.speaks(it, heard))
        {
            self.remove(place);
        }
        self.refresh();
    }

    /// Notes that the blocks within some ticks will not be replaced, and so are to be stored.
    pub fn settle(&mut self, ticks: Range<Tick>) {
        for index in self.indices(ticks) {
            let segment = &self.segments[index];
            self.unsaved_blocks.insert(segment.start);
            if let Some(place) = self.place_of(segment) {
                let speaker = &mut self.speakers[place];
                speaker.heard = speaker.heard.max(segment.span().end);
            }
        }
    }

    /// Whether a speaker has been heard from a tick on.
    fn speaks(&self, speaker: &Known, since: Tick) -> bool {
        speaker.heard >= since
            || self.segments(since..Tick::MAX).any(|segment| segment.speaker() == Some(speaker.id))
    }

    fn indices(&self, ticks: Range<Tick>) -> Range<usize> {
        self.index_at(ticks.start)..self.index_at(ticks.end.max(ticks.start))
    }

    fn index_at(&self, tick: Tick) -> usize {
        self.segments.partition_point(|segment| segment.start < tick)
    }

    /// A speaker's place in `speakers`, unless they have been merged or forgotten.
    fn place(&self, id: SpeakerId) -> Option<usize> {
        self.speakers.binary_search_by_key(&id, |speaker| speaker.id).ok()
    }

    fn place_of(&self, segment: &Segment) -> Option<usize> {
        self.place(segment.speaker()?)
    }

    /// Whether the model may give a segment to another speaker. A forgotten speaker's stay theirs.
    fn is_free(&self, segment: &Segment) -> bool {
        segment.tie != Tie::Pinned && segment.speaker().is_none_or(|id| self.place(id).is_some())
    }

    /// Adds a segment to its speaker's cluster, or with a `sign` of -1 takes it away.
    fn count(&mut self, index: usize, sign: f32) {
        let segment = &self.segments[index];
        if let Some(place) = self.place_of(segment) {
            let embedding = segment.embedding.unpack(self.len);
            self.speakers[place].cluster.add(sign * segment.weight(), &embedding);
        }
    }

    /// The cluster of the segments that have an id.
    fn sum_of(&self, id: SpeakerId) -> Cluster {
        let mut cluster = Cluster::new(self.len);
        for segment in self.segments.iter().filter(|segment| segment.speaker() == Some(id)) {
            cluster.add(segment.weight(), &segment.embedding.unpack(self.len));
        }
        cluster
    }

    fn relabel(&mut self, index: usize, speaker: SpeakerId) {
        if self.segments[index].speaker() != Some(speaker) {
            self.count(index, -1.0);
            self.segments[index].set_speaker(Some(speaker));
            self.count(index, 1.0);
            self.relabelled.insert(self.segments[index].start);
            self.unsaved_blocks.insert(self.segments[index].start);
        }
    }

    fn tie(&mut self, index: usize, tie: Tie) {
        self.count(index, -1.0);
        self.segments[index].tie = tie;
        self.count(index, 1.0);
        self.unsaved_blocks.insert(self.segments[index].start);
    }

    /// Brings the centroids up to date with the labels.
    fn refresh(&mut self) {
        for speaker in &mut self.speakers {
            if speaker.cluster.refresh(&self.settings.parameters) {
                self.unsaved_speakers.insert(speaker.id);
            }
        }
    }

    fn remove(&mut self, place: usize) -> Known {
        let speaker = self.speakers.remove(place);
        self.unsaved_speakers.insert(speaker.id);
        speaker
    }
}
