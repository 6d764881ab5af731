//! The speakers whose ids are theirs for good: they learn, merge, split and are forgotten.

use serde::{Deserialize, Serialize};

use super::time::Tick;
use super::voice::{Voice, WithoutCentroid};
use super::{MAX_SPEAKERS, Roster, Settings, SpeakerId};

/// Under `max_speakers`, one who has said less than this yields to a voice that has said twice as much.
const SECONDS_TO_HOLD_A_PLACE: f32 = 10.0;
/// The two halves of a speaker's speech are two people if their likeness falls this far short of one
/// voice's. The gap keeps a split and a merge from undoing each other.
const SHORTFALL_TO_SPLIT: f32 = 0.05;
/// Speech in each half. Less may be overlap that the segmentation missed.
const SECONDS_TO_SPLIT: f32 = 5.0;
/// Each half's share. A voice with less has not pulled the centroid its way, and can be a candidate.
const SHARE_TO_SPLIT: f32 = 0.2;
/// A speaker is checked for being two whenever their speech has grown by this factor, or these seconds.
const CHECK_GROWTH: f32 = 1.4;
const CHECK_SECONDS: f32 = 60.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Known {
    id: SpeakerId,
    #[serde(with = "WithoutCentroid")]
    voice: Voice,
    /// The voice's seconds when the labels were last reviewed.
    reviewed: f32,
    /// Its seconds at which it is next checked for being two.
    check_at: f32,
    /// Whether a client has named them, so that their id must never pass to another voice.
    named: bool,
}

impl Known {
    fn new(id: SpeakerId, voice: Voice) -> Self {
        Self { id, voice, reviewed: 0.0, check_at: 2.0 * SECONDS_TO_SPLIT, named: false }
    }
}

/// A speaker, by their place among the founded, and their likeness to some voice.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    index: usize,
    pub likeness: f32,
}

/// A stream's founded speakers, by id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Founded {
    #[serde(skip)]
    pub settings: Settings,
    known: Vec<Known>,
    ids_given: u32,
}

impl Founded {
    pub fn restore(settings: Settings, roster: &Roster) -> Self {
        let voices = roster.speakers.iter().filter_map(|s| Some((s.id, Voice::restore(s)?)));
        let known = voices.map(|(id, voice)| Known::new(id, voice)).collect();
        Self { settings, known, ids_given: roster.ids_given }
    }

    /// Puts back the centroids that serialising leaves out, if the roster has them all.
    pub fn take_centroids(&mut self, roster: &Roster) -> Option<()> {
        self.known.iter_mut().try_for_each(|known| {
            let stored = roster.speakers.iter().find(|stored| stored.id == known.id)?;
            known.voice.centroid.clone_from(&stored.centroid);
            Some(())
        })
    }

    pub fn voices(&self) -> impl ExactSizeIterator<Item = (SpeakerId, &Voice)> {
        self.known.iter().map(|known| (known.id, &known.voice))
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.known.len() < self.settings.max_speakers.unwrap_or(MAX_SPEAKERS)
    }

    pub fn next_id(&self) -> SpeakerId {
        SpeakerId(self.ids_given + 1)
    }

    /// Whether an id is of a speaker who can no longer be recognised.
    pub fn has_forgotten(&self, id: SpeakerId) -> bool {
        id < self.next_id() && self.known.binary_search_by_key(&id, |known| known.id).is_err()
    }

    /// The two speakers most like a voice. One who is missing counts as a stranger.
    pub fn nearest(&self, voice: &Voice) -> [Match; 2] {
        let thresholds = self.settings.thresholds;
        let mut best = [None::<Match>; 2];
        for (index, known) in self.known.iter().enumerate() {
            let likeness = known.voice.likeness(voice, thresholds);
            if let Some(rank) = best.iter().position(|b| b.is_none_or(|b| likeness > b.likeness)) {
                best[rank..].rotate_right(1);
                best[rank] = Some(Match { index, likeness });
            }
        }
        best.map(|best| best.unwrap_or(Match { index: usize::MAX, likeness: thresholds.strangers }))
    }

    /// Adds speech to a speaker, and returns `from` and `into` if that shows two to be one.
    /// `new_seconds` says how much of it came after a tick.
    pub fn teach(
        &mut self,
        Match { index, .. }: Match,
        speech: &Voice,
        new_seconds: impl Fn(Tick) -> f32,
    ) -> Option<(SpeakerId, SpeakerId)> {
        let voice = &mut self.known.get_mut(index)?.voice;
        voice.absorb(speech, new_seconds(voice.heard));
        let other = self.rival(index, &self.known[index].voice, self.settings.same_voice())?;
        let from = self.known.remove(index.max(other));
        let into = &mut self.known[index.min(other)];
        into.voice.absorb(&from.voice, from.voice.seconds);
        into.reviewed = 0.0;
        into.named |= from.named;
        Some((from.id, into.id))
    }

    /// Makes a voice a speaker, unless `max_speakers` leaves it no place.
    pub fn add(&mut self, voice: &Voice) -> bool {
        if !self.has_room() && self.settings.max_speakers.is_some() {
            let most = SECONDS_TO_HOLD_A_PLACE.min(voice.seconds / 2.0);
            let minor =
                self.known.iter_mut().filter(|known| !known.named && known.voice.seconds < most);
            let least = minor.min_by_key(|known| known.voice.pieces());
            return least.map(|least| *least = Known::new(least.id, voice.clone())).is_some();
        }
        if !self.has_room() {
            let longest_silent = self.known.iter().min_by_key(|k| k.voice.heard).map(|k| k.id);
            self.known.retain(|known| Some(known.id) != longest_silent);
        }
        self.known.push(Known::new(self.next_id(), voice.clone()));
        self.ids_given += 1;
        true
    }

    /// Finds a speaker who has turned out to be two. They keep the earlier voice; returns the other.
    pub fn split(&mut self, speech_of: impl Fn(SpeakerId) -> Vec<Voice>) -> Option<Voice> {
        let index = self.known.iter().position(|known| known.voice.seconds >= known.check_at)?;
        let known = &mut self.known[index];
        let seconds = known.voice.seconds;
        known.check_at = (seconds * CHECK_GROWTH).min(seconds + CHECK_SECONDS);

        let halves = Voice::halves(&speech_of(known.id), self.settings.thresholds)?;
        let most = self.settings.same_voice() - SHORTFALL_TO_SPLIT;
        let apart = halves[0].likeness(&halves[1], self.settings.thresholds) < most;
        let least = SECONDS_TO_SPLIT.max(SHARE_TO_SPLIT * (halves[0].seconds + halves[1].seconds));
        let own = |half: &Voice| half.seconds >= least && self.rival(index, half, most).is_none();
        (apart && self.has_room() && halves.iter().all(own)).then(|| {
            let [earlier, later] = halves;
            let known = &mut self.known[index];
            *known = Known { named: known.named, ..Known::new(known.id, earlier) };
            later
        })
    }

    pub fn mark_named(&mut self, id: SpeakerId) {
        self.known.iter_mut().for_each(|known| known.named |= known.id == id);
    }

    /// Forgets those who have been silent for too long.
    pub fn forget(&mut self, now: Tick) {
        if let Some(after) = self.settings.forget_after {
            self.known.retain(|known| now - known.voice.heard <= after.millis().tick());
        }
    }

    /// Whether anybody is new or has doubled their speech since this last said so.
    /// Doubling keeps reviews few: a voice that is well known hardly changes.
    pub fn take_growth(&mut self) -> bool {
        let grown = self.known.iter().any(|known| known.voice.seconds >= 2.0 * known.reviewed);
        if grown {
            self.known.iter_mut().for_each(|known| known.reviewed = known.voice.seconds);
        }
        grown
    }

    /// The place of a speaker other than `index` whose likeness to a voice is `enough`.
    fn rival(&self, index: usize, voice: &Voice, enough: f32) -> Option<usize> {
        let other = self.nearest(voice).into_iter().find(|other| other.index != index)?;
        (other.likeness >= enough).then_some(other.index)
    }
}
