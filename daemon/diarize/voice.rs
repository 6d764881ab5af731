//! What has been heard of one voice, and how alike two voices are.

use serde::{Deserialize, Serialize};

use super::observation::Piece;
use super::time::Tick;
use super::{Millis, Speaker, SpeakerId, Thresholds, vector};

/// Speech in a whole piece, and new speech in each of a row of them at the usual hop.
const PIECE_SECONDS: f32 = 1.5;
const SECONDS_A_PIECE: f32 = 0.5;
/// Past this weight, about five minutes of speech, old pieces fade: a voice and its room change.
const MAX_WEIGHT: f32 = 450.0;

/// Two people stand out so clearly that a few steps find the direction between them.
const POWER_STEPS: usize = 8;

/// The sum of some pieces.
#[derive(Clone, Debug, Serialize, Deserialize)]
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

/// A voice less its centroid, which the roster holds.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Voice")]
pub struct WithoutCentroid {
    #[serde(skip)]
    centroid: Vec<f32>,
    weight: f32,
    seconds: f32,
    heard: Tick,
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

    /// Some speech that has been labelled.
    pub fn heard(centroid: Vec<f32>, seconds: f32, heard: Tick) -> Self {
        Self { centroid, weight: seconds / SECONDS_A_PIECE, seconds, heard }
    }

    /// Parts some speech, in time order, into its two most different voices, the earlier first.
    /// There are none if either half is too unsteady to be a person: a heap of odd sounds, say.
    pub fn halves(speech: &[Self], thresholds: &Thresholds) -> Option<[Self; 2]> {
        let sum = |keep: &dyn Fn(&Self) -> bool| {
            let mut parts = speech.iter().filter(|part| keep(part));
            let mut sum = parts.next()?.clone();
            parts.for_each(|part| sum.absorb(part, part.seconds));
            Some(sum)
        };
        // The direction in which the parts differ most from their mean, by power iteration.
        let mean = sum(&|_| true)?.centroid;
        let mut axis = speech.last()?.centroid.clone();
        for _ in 0..POWER_STEPS {
            let along = vector::dot(&axis, &mean);
            vector::add(&mut axis, -along, &mean);
            let mut next = Vec::new();
            for part in speech {
                vector::add(
                    &mut next,
                    part.seconds * vector::dot(&axis, &part.centroid),
                    &part.centroid,
                );
            }
            axis = vector::unit(&next)?;
        }
        let side = |part: &Self| vector::dot(&axis, &part.centroid) > 0.0;
        let mut halves = [sum(&|part| side(part))?, sum(&|part| !side(part))?];
        // Then two rounds of 2-means.
        for _ in 0..2 {
            let side = |part: &Self| part.cosine(&halves[0]) > part.cosine(&halves[1]);
            let first = side(&speech[0]);
            halves = [sum(&|part| side(part) == first)?, sum(&|part| side(part) != first)?];
        }
        let steady = |[half, other]: [&Self; 2]| {
            let own = speech.iter().filter(|part| part.cosine(half) > part.cosine(other));
            let summed: f32 = own.map(|part| part.seconds * part.cosine(half)).sum();
            summed >= thresholds.unsteady * half.seconds
        };
        let [first, second] = &halves;
        (steady([first, second]) && steady([second, first])).then_some(halves)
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
