//! Speech that matches no speaker yet, and how strong its case is for being a new one.
//!
//! Being unlike everybody is not enough: so are overlap, laughter and clatter. What sets a person
//! apart is that they sound the same from piece to piece, and that the segmentation hears one
//! clear voice, in a slot of its own.

use serde::{Deserialize, Serialize};

use super::founded::Founded;
use super::observation::{Piece, Window};
use super::time::{Tick, seconds, ticks};
use super::voice::Voice;
use super::{Settings, Thresholds, vector};

/// A candidate that is near to a second speaker too owes some of its likeness to the room or line.
const SHARED_LIKENESS: f32 = 0.2;
/// The longer the speakers have had the floor, the likelier an odd voice is one of them laughing
/// or whispering. A case loses up to this much, and half of it when they average so many seconds.
const LATECOMER_COST: f32 = 0.25;
const LATE_SECONDS: f32 = 20.0;
/// What the case loses for each unit by which the candidate falls short of a steady voice.
const UNSTEADY_COST: f32 = 0.5;
/// What it loses if the segmentation takes it for somebody who spoke earlier in the window.
const OLD_SLOT_COST: f32 = 0.2;
/// What it loses for each unit of the segmentation's doubt about its pieces.
const DOUBT_COST: f32 = 0.15;
/// How steady a candidate is taken to be until a second piece has been compared with the first.
const PRESUMED_STEADINESS: f32 = 0.4;
/// A piece says how steady a voice is only if it brings this many seconds of new speech.
const NEW_SECONDS: f32 = 0.2;
/// Pieces, and the slots' edges, may be off by this much.
const SLACK: Tick = ticks(0.3);

/// One or more runs of overlapping pieces that sound alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub voice: Voice,
    /// Where its newest run begins.
    pub since: Tick,
    /// Where its first piece ends.
    first_heard: Tick,
    /// Whether two of its pieces share no speech.
    heard_twice: bool,
    /// Its newest piece that brought new speech, and the best cosine from one such to the next.
    last: Vec<f32>,
    steadiness: f32,
    /// The sums of its pieces' seconds, and of those times their doubt.
    piece_seconds: f32,
    doubt_seconds: f32,
    /// How much its slot spoke before its newest run, in seconds up to 1, and the least of the others.
    old_slot: f32,
    old_slot_before: f32,
}

impl Candidate {
    pub fn of(piece: &Piece, window: &Window) -> Self {
        Self {
            voice: Voice::of(piece),
            since: piece.span.start,
            first_heard: piece.span.end,
            heard_twice: false,
            last: piece.embedding.clone(),
            steadiness: PRESUMED_STEADINESS,
            piece_seconds: piece.seconds(),
            doubt_seconds: piece.seconds() * piece.doubt,
            old_slot: spoke_before(window, piece.slot, piece.span.start),
            old_slot_before: 1.0,
        }
    }

    /// Goes on with a piece that overlaps its newest.
    pub fn extend(&mut self, piece: &Piece, window: &Window) {
        let (voice, new_seconds) = (Voice::of(piece), piece.seconds_from(self.voice.heard));
        if new_seconds > NEW_SECONDS {
            self.steadiness = self.steadiness.max(vector::dot(&self.last, &piece.embedding));
            self.last.clone_from(&piece.embedding);
        }
        self.heard_twice |= piece.span.start + SLACK >= self.first_heard;
        self.piece_seconds += piece.seconds();
        self.doubt_seconds += piece.seconds() * piece.doubt;
        self.old_slot = spoke_before(window, piece.slot, self.since);
        self.voice.absorb(&voice, new_seconds);
    }

    /// Takes in an earlier candidate.
    pub fn join(&mut self, earlier: &Self) {
        self.voice.absorb(&earlier.voice, earlier.voice.seconds);
        self.heard_twice = true;
        self.steadiness = self.steadiness.max(earlier.steadiness);
        self.piece_seconds += earlier.piece_seconds;
        self.doubt_seconds += earlier.doubt_seconds;
        self.old_slot_before =
            self.old_slot_before.min(earlier.old_slot).min(earlier.old_slot_before);
    }

    /// The case for its being a new speaker. It rests on how far it falls short of the nearest
    /// speaker's voice, which counts for more the longer it has spoken.
    pub fn case(&self, founded: &Founded, settings: &Settings) -> f32 {
        let thresholds = settings.thresholds;
        let [nearest, second] = founded.nearest(&self.voice).map(|speaker| speaker.likeness);
        let likeness = nearest - SHARED_LIKENESS * (second - thresholds.strangers);
        let said: f32 = founded.voices().map(|(_, voice)| voice.seconds).sum();
        let lateness = said / (said + LATE_SECONDS * founded.voices().len().max(1) as f32);
        (settings.same_voice() - likeness) * self.voice.seconds.sqrt()
            - LATECOMER_COST * lateness
            - UNSTEADY_COST * (thresholds.steady - self.steadiness).max(0.0)
            - OLD_SLOT_COST * self.old_slot.min(self.old_slot_before)
            - DOUBT_COST * self.doubt_seconds / self.piece_seconds
    }

    /// Whether it is more than one burst of sound, or scraps.
    pub fn is_sustained(&self, thresholds: &Thresholds) -> bool {
        self.heard_twice && self.steadiness >= thresholds.unsteady
    }
}

/// For how many seconds, up to 1, a slot speaks before `tick`.
fn spoke_before(window: &Window, slot: usize, tick: Tick) -> f32 {
    let before = window.chances(slot, window.ticks.start..tick - SLACK);
    (vector::sum(before) * seconds(1)).min(1.0)
}
