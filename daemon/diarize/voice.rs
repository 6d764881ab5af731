//! What has been heard of one voice, and how alike two voices are.

use super::Millis;
use super::observation::Piece;
use super::time::Tick;
use super::{Speaker, SpeakerId, Thresholds, vector};

/// Speech in a whole piece, and new speech in each of a row of them at the usual hop.
const PIECE_SECONDS: f32 = 1.5;
const SECONDS_A_PIECE: f32 = 0.5;
/// Past this weight, about five minutes of speech, old pieces fade: a voice and its room change.
const MAX_WEIGHT: f32 = 450.0;

/// The sum of some pieces.
#[derive(Clone, Debug)]
pub struct Voice {
    /// The sum's direction, of length 1.
    pub centroid: Vec<f32>,
    /// The sum's length.
    weight: f32,
    /// How much speech went into it, counting once what pieces share.
    pub seconds: f32,
    /// Where its newest piece ends.
    pub heard: Tick,
}

impl Voice {
    /// One piece. A short one weighs far less: it is mostly noise.
    pub fn of(piece: &Piece) -> Self {
        let seconds = piece.seconds();
        let weight = (seconds / PIECE_SECONDS).powi(2);
        Self { centroid: piece.embedding.clone(), weight, seconds, heard: piece.span.end }
    }

    /// A stored speaker's voice, unless the centroid is damaged.
    pub fn restore(speaker: &Speaker) -> Option<Self> {
        let pieces = speaker.pieces.max(1) as f32;
        Some(Self {
            centroid: vector::unit(&speaker.centroid)?,
            weight: pieces.min(MAX_WEIGHT),
            seconds: pieces * SECONDS_A_PIECE,
            heard: speaker.last_heard.tick(),
        })
    }

    pub fn store(&self, id: SpeakerId) -> Speaker {
        let (centroid, last_heard) = (self.centroid.clone(), Millis::of(self.heard));
        Speaker { id, centroid, pieces: self.pieces(), last_heard }
    }

    /// How many pieces its speech makes at the usual hop.
    pub fn pieces(&self) -> u32 {
        (self.seconds / SECONDS_A_PIECE).ceil() as u32
    }

    /// Adds a voice, of whose speech `new_seconds` are not in this one yet.
    pub fn absorb(&mut self, other: &Self, new_seconds: f32) {
        let mut sum = Vec::new();
        vector::add(&mut sum, self.weight, &self.centroid);
        vector::add(&mut sum, other.weight, &other.centroid);
        if let Some(centroid) = vector::unit(&sum) {
            self.weight = vector::dot(&centroid, &sum).min(MAX_WEIGHT);
            self.centroid = centroid;
        }
        self.seconds += new_seconds;
        self.heard = self.heard.max(other.heard);
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        vector::dot(&self.centroid, &other.centroid)
    }

    /// The cosine that the two would have without the noise of having been heard only briefly.
    pub fn likeness(&self, other: &Self, thresholds: &Thresholds) -> f32 {
        let signal = |voice: &Self| voice.seconds / (voice.seconds + thresholds.noise_seconds);
        self.cosine(other) / (signal(self) * signal(other)).sqrt()
    }
}
