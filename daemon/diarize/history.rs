//! The labels that hindsight can still change, each with the embedding that it rests on.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lanes::{Lane, Recent};
use super::observation::stretches;
use super::spans::Spans;
use super::speakers::Speakers;
use super::time::{Tick, seconds, ticks};
use super::vector::dot;
use super::voice::Voice;
use super::{Change, Millis, SpeakerId, Turn};

/// Lanes kept: about ten minutes of speech, in under half a megabyte.
const MAX_LANES: usize = 1_500;
/// A label gives way only to a speaker whose cosine is better by this much, so that it does not
/// flip back and forth. The same goes for who spoke last, in the next block.
const INERTIA: f32 = 0.02;
/// The cosine that it costs to give two lanes that speak at once to one speaker, which amounts to
/// saying that the segmentation heard an overlap where there was none.
const CLASH: f32 = 0.6;
/// Changes this close together go out as one revision.
const ONE_REVISION: Tick = ticks(2.0);

/// The ticks of a block in which each speaker talks, a bit each.
pub type Masks = BTreeMap<SpeakerId, u32>;

/// A stretch of up to half a second, labelled as one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub ticks: Range<Tick>,
    lanes: Box<[(Lane, Option<SpeakerId>)]>,
}

/// The newest blocks. Just what clients hold of that time, since every change to it is published.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    #[serde(skip)]
    pub blocks: VecDeque<Block>,
    /// How many of them, from the oldest, have had their second vote.
    settled: usize,
    lanes: usize,
}

impl History {
    /// Labels the next block, after one that ended with `speaking`.
    pub fn label(
        &mut self,
        ticks: Range<Tick>,
        recent: &Recent,
        speakers: &Speakers,
        speaking: &[SpeakerId],
    ) -> Masks {
        let mut block = Block::vote(ticks, recent);
        block.assign(speakers, &speaking.iter().map(|&speaker| (speaker, 1)).collect());
        let masks = block.masks();
        self.lanes += block.lanes.len();
        self.blocks.push_back(block);
        masks
    }

    /// Where the blocks begin that have had only their first vote.
    pub fn unsettled_from(&self) -> Option<Tick> {
        self.blocks.get(self.settled).map(|block| block.ticks.start)
    }

    /// Labels afresh the blocks that end by `until`, now that more windows have seen them.
    pub fn settle(&mut self, until: Tick, recent: &Recent, speakers: &Speakers) -> Vec<Change> {
        let mut changed = Vec::new();
        while let Some(block) = self.blocks.get_mut(self.settled).filter(|b| b.ticks.end <= until) {
            let before = block.masks();
            if recent.has_heard(&block.ticks)
                && !before.keys().any(|&speaker| speakers.founded().has_forgotten(speaker))
            {
                self.lanes -= block.lanes.len();
                *block = Block::vote(block.ticks.clone(), recent);
                self.lanes += block.lanes.len();
                block.assign(speakers, &before);
                changed.extend((block.masks() != before).then(|| block.ticks.clone()));
            }
            if block.lanes.is_empty() {
                self.blocks.remove(self.settled);
            } else {
                self.settled += 1;
            }
        }
        let revisions = self.revisions(&changed);
        self.drop_oldest_while(|history| history.lanes > MAX_LANES);
        revisions
    }

    /// Drops the embeddings of old speech, which would outlast a forgotten speaker's centroid.
    pub fn forget_before(&mut self, tick: Tick) {
        self.drop_oldest_while(|history| history.blocks[0].ticks.start < tick);
    }

    fn drop_oldest_while(&mut self, must_go: impl Fn(&Self) -> bool) {
        while self.settled > 0 && must_go(self) {
            self.lanes -= self.blocks.pop_front().map_or(0, |oldest| oldest.lanes.len());
            self.settled -= 1;
        }
    }

    /// Matches the lanes from `from` on against the speakers as they are now.
    pub fn review(&mut self, from: Tick, speakers: &Speakers) -> Vec<Change> {
        let first = self.blocks.partition_point(|block| block.ticks.end <= from);
        let mut changed = Vec::new();
        for block in self.blocks.range_mut(first..) {
            let before = block.masks();
            if !before.keys().any(|&speaker| speakers.founded().has_forgotten(speaker)) {
                block.assign(speakers, &before);
                changed.extend((block.masks() != before).then(|| block.ticks.clone()));
            }
        }
        self.revisions(&changed)
    }

    /// What a speaker has said alone, block by block.
    pub fn speech_of(&self, speaker: SpeakerId) -> Vec<Voice> {
        let alone = self.blocks.iter().filter_map(|block| match &*block.lanes {
            [(lane, Some(id))] if *id == speaker => {
                let seconds = seconds(lane.mask.count_ones().into());
                Some(Voice::heard(lane.embedding.unpack(), seconds, block.ticks.end))
            }
            _ => None,
        });
        alone.filter(|voice| !voice.centroid.is_empty()).collect()
    }

    pub fn merge(&mut self, from: SpeakerId, into: SpeakerId) {
        let labels = self.blocks.iter_mut().flat_map(|block| &mut block.lanes);
        labels.filter(|(_, speaker)| *speaker == Some(from)).for_each(|label| label.1 = Some(into));
    }

    fn revisions(&self, changed: &[Range<Tick>]) -> Vec<Change> {
        let groups = changed.chunk_by(|a, b| b.start - a.end <= ONE_REVISION);
        groups.map(|group| self.revision(group[0].start..group[group.len() - 1].end)).collect()
    }

    fn revision(&self, ticks: Range<Tick>) -> Change {
        let first = self.blocks.partition_point(|block| block.ticks.end <= ticks.start);
        let mut speech = BTreeMap::<_, Spans>::new();
        for block in self.blocks.range(first..).take_while(|b| b.ticks.start < ticks.end) {
            for (speaker, mask) in block.masks() {
                for stretch in stretches(block.ticks.start, mask.into()) {
                    let spans = speech.entry(speaker).or_default();
                    spans.insert(Millis::of(stretch.start), Millis::of(stretch.end));
                }
            }
        }
        let (start, end) = (Millis::of(ticks.start), Millis::of(ticks.end));
        let turns = speech.iter().flat_map(|(&speaker, spans)| {
            spans.within(start, end).map(move |(start, end)| Turn { speaker, start, end })
        });
        let mut turns: Vec<_> = turns.collect();
        turns.sort_unstable_by_key(|turn| (turn.start, turn.speaker));
        Change::Revision { start, end, turns }
    }
}

impl Block {
    fn vote(ticks: Range<Tick>, recent: &Recent) -> Self {
        Self { lanes: recent.lanes(&ticks).into_iter().map(|lane| (lane, None)).collect(), ticks }
    }

    fn masks(&self) -> Masks {
        let mut masks = Masks::new();
        for (lane, speaker) in &self.lanes {
            speaker.iter().for_each(|&speaker| *masks.entry(speaker).or_default() |= lane.mask);
        }
        masks
    }

    /// Gives the lanes the speakers that fit them best together, favouring those of `before`.
    fn assign(&mut self, speakers: &Speakers, before: &Masks) {
        let shortlists = self.lanes.iter().map(|(lane, _)| {
            let embedding = lane.embedding.unpack();
            let scores = speakers.at(self.ticks.end).map(|(id, voice)| {
                let held = before.get(&id).is_some_and(|mask| mask & lane.mask != 0);
                (id, dot(&embedding, &voice.centroid) + if held { INERTIA } else { 0.0 })
            });
            let mut scores: Vec<_> = scores.collect();
            scores.sort_by(|a, b| b.1.total_cmp(&a.1));
            scores.truncate(self.lanes.len());
            scores
        });
        // At most three speakers for each of three lanes: few enough to try every way.
        let mut ways: Vec<(Vec<SpeakerId>, f32)> = vec![(Vec::new(), 0.0)];
        for (shortlist, (lane, _)) in shortlists.zip(&self.lanes) {
            let grown = ways.iter().flat_map(|(way, total)| {
                shortlist.iter().map(move |&(id, score)| (way, id, total + score))
            });
            let grown = grown.map(|(way, id, total)| {
                let mut earlier = way.iter().zip(&self.lanes);
                let clash = earlier.any(|(&other, (l, _))| other == id && l.mask & lane.mask != 0);
                ([way, &[id][..]].concat(), total - if clash { CLASH } else { 0.0 })
            });
            ways = grown.collect();
        }
        let best = ways.into_iter().min_by(|a, b| b.1.total_cmp(&a.1)).unwrap_or_default().0;
        for (index, (_, speaker)) in self.lanes.iter_mut().enumerate() {
            *speaker = best.get(index).copied();
        }
    }
}
