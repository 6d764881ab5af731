//! Up to half a second of one voice, with its embedding: what the speaker model labels.

use std::{num::NonZeroU32, ops::Range};

use super::{
    Millis, SpeakerId,
    activity::SLOTS,
    observation::stretches,
    time::{Tick, seconds, ticks},
    vector::Quantised,
};

/// The most ticks in a segment. Those of people who speak at once have the same start.
pub(super) const BLOCK: Tick = ticks(0.5);

/// One track's speech within a block. Fractions are in 255ths, as two hours of these are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    /// Where its block begins.
    pub(super) start: Tick,
    /// The ticks in which it speaks, a bit each.
    pub(super) mask: u32,
    /// In how many of them nobody else does.
    pub(super) alone: u8,
    /// Counted over all channels, of which each has `SLOTS`.
    pub(super) track: u8,
    /// How the windows' votes on those ticks fell among the tracks.
    pub(super) votes: [u8; SLOTS],
    /// How much of the speech that was embedded for it is another track's.
    pub(super) mixed: u8,
    /// What it is worth, against a whole block of clear speech.
    pub(super) worth: u8,
    pub(super) tie: Tie,
    speaker: Option<NonZeroU32>,
    pub(super) embedding: Quantised,
}

/// How a segment belongs to its speaker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tie {
    /// By the evidence.
    Free,
    /// By a constraint.
    Pinned,
    /// Only because its own speaker can have no id. It shapes no centroid.
    Stray,
}

/// A fraction as a segment holds it.
pub(super) fn to_byte(fraction: f32) -> u8 {
    (fraction * 255.0).round() as u8
}

pub(super) fn from_byte(byte: u8) -> f32 {
    f32::from(byte) / 255.0
}

impl Segment {
    pub(super) fn new(start: Tick, track: usize, mask: u32, embedding: Quantised) -> Self {
        let (track, votes, tie, speaker) = (track as u8, [0; SLOTS], Tie::Free, None);
        Self { start, mask, alone: 0, track, votes, mixed: 0, worth: 0, tie, speaker, embedding }
    }

    /// When its block begins, and its track. No other segment of the stream has both.
    pub fn key(&self) -> (Millis, u8) {
        (Millis::of(self.start), self.track)
    }

    pub(super) fn channel(&self) -> u8 {
        self.track / SLOTS as u8
    }

    pub fn speaker(&self) -> Option<SpeakerId> {
        self.speaker.map(|id| SpeakerId(id.get()))
    }

    pub(super) fn set_speaker(&mut self, speaker: Option<SpeakerId>) {
        self.speaker = speaker.and_then(|id| NonZeroU32::new(id.0));
    }

    /// From its first tick to its last.
    pub(super) fn span(&self) -> Range<Tick> {
        let [first, last] = [self.mask.trailing_zeros(), self.mask.ilog2()].map(Tick::from);
        self.start + first..self.start + last + 1
    }

    pub(super) fn stretches(&self) -> impl Iterator<Item = Range<Tick>> + use<> {
        stretches(self.start, self.mask.into())
    }

    pub(super) fn seconds(&self) -> f32 {
        seconds(self.mask.count_ones().into())
    }

    /// The seconds of clear speech that it is worth.
    pub(super) fn weight(&self) -> f32 {
        if self.tie == Tie::Stray { 0.0 } else { from_byte(self.worth) * seconds(BLOCK) }
    }

    /// All but its key and speaker, as stored: `mask` in four bytes with the lowest first, then
    /// `alone`, three `votes`, `mixed`, `worth`, `tie`, and the embedding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let [a, b, c] = self.votes;
        let bytes = [self.alone, a, b, c, self.mixed, self.worth, self.tie as u8];
        [&self.mask.to_le_bytes()[..], &bytes, self.embedding.bytes()].concat()
    }

    /// The segment that was stored, if it is sound and its embedding has `len` numbers.
    pub fn from_bytes(
        (start, track): (Millis, u8),
        speaker: Option<SpeakerId>,
        bytes: &[u8],
        len: usize,
    ) -> Option<Self> {
        let (&mask, rest) = bytes.split_first_chunk()?;
        let (&[alone, a, b, c, mixed, worth, tie], embedding) = rest.split_first_chunk()?;
        let tie = *[Tie::Free, Tie::Pinned, Tie::Stray].get(usize::from(tie))?;
        let mask = Some(u32::from_le_bytes(mask)).filter(|mask| (1..1 << BLOCK).contains(mask))?;
        let new = Self::new(start.tick(), track.into(), mask, Quantised::of(embedding, len)?);
        let mut segment = Self { alone, votes: [a, b, c], mixed, worth, tie, ..new };
        segment.set_speaker(speaker);
        Some(segment)
    }
}
