//! Some speech as a sum of embeddings, and how alike two such sums are.
//!
//! An embedding is a voice plus noise, so a centroid's cosine to its voice grows with the speech in
//! it. Divided by that, the cosine between two centroids is their *similarity*. It is taken to be
//! normal, about one mean for one person and another for two, with a variance that shrinks to a
//! floor as both are heard for longer. The log odds are then linear in it.

use crate::diarize::{
    Parameters,
    vector::{self, dot},
};

/// The variance that is left however long two clusters are heard, against that at which half of
/// their cosine is noise. Without it, enough speech would split anybody by their moods.
const FLOOR: f32 = 0.05;
/// How far a cluster's own spread counts, from 0 to 1. A tight cluster is a clearly heard voice, so
/// a low cosine to it means more; a loose one may be anybody in noise. At 1, the tightest part of
/// one person's speech splits off.
const SPREAD_COUNTS: f32 = 0.65;
/// Less than this is only what rounding leaves of speech that was added and taken away.
const NOTHING: f32 = 1e-3;

#[derive(Clone, Debug)]
pub struct Cluster {
    sum: Vec<f32>,
    /// The seconds of clear speech that it is worth.
    pub weight: f32,
    /// Of length 1. Like the next two, it stands as `refresh` left it.
    pub centroid: Vec<f32>,
    /// The centroid's expected cosine to the voice.
    pub reliability: f32,
    /// How closely its segments agree, against the usual.
    tightness: f32,
    stale: bool,
}

impl Cluster {
    pub fn new(len: usize) -> Self {
        let (sum, centroid) = (vec![0.0; len], vec![0.0; len]);
        Self { sum, weight: 0.0, centroid, reliability: 1.0, tightness: 1.0, stale: true }
    }

    /// Adds speech, or with a negative weight takes it away.
    pub fn add(&mut self, weight: f32, embedding: &[f32]) {
        vector::add(&mut self.sum, weight, embedding);
        (self.weight, self.stale) = (self.weight + weight, true);
    }

    /// Adds speech of which only the weight is known, and the centroid that it all then has.
    pub fn complete(&mut self, weight: f32, centroid: &[f32], parameters: &Parameters) {
        self.weight += weight;
        let length =
            dot(&self.sum, centroid).max(0.0) + weight * usual_length(self.weight, parameters);
        (self.sum, self.stale) = (centroid.iter().map(|x| x * length).collect(), true);
    }

    pub fn absorb(&mut self, other: &Self) {
        vector::add(&mut self.sum, 1.0, &other.sum);
        (self.weight, self.stale) = (self.weight + other.weight, true);
    }

    pub fn is_empty(&self) -> bool {
        self.weight < NOTHING
    }

    /// Says whether it had changed. An empty cluster keeps its last centroid.
    pub fn refresh(&mut self, parameters: &Parameters) -> bool {
        if !std::mem::take(&mut self.stale) {
            return false;
        }
        self.reliability = reliability(self.weight, parameters);
        let length = dot(&self.sum, &self.sum).sqrt();
        if !self.is_empty() && length > 0.0 {
            self.centroid.iter_mut().zip(&self.sum).for_each(|(to, sum)| *to = sum / length);
            let mean_length = (length / self.weight).min(1.0);
            self.tightness =
                (mean_length / usual_length(self.weight, parameters)).powf(SPREAD_COUNTS);
        }
        true
    }

    /// The similarity to one embedding, but for that embedding's own reliability.
    pub fn fit(&self, embedding: &[f32]) -> f32 {
        dot(&self.centroid, embedding) / self.reliability
    }

    /// The direction of the embeddings that fit this one better than another.
    pub fn contrast(&self, other: &Self) -> Vec<f32> {
        let ratio = self.reliability / other.reliability;
        self.centroid.iter().zip(&other.centroid).map(|(own, other)| own - ratio * other).collect()
    }

    pub fn similarity(&self, other: &Self) -> f32 {
        self.fit(&other.centroid) / (other.reliability * self.tightness * other.tightness)
    }
}

/// The expected cosine between a voice and the centroid of that much of its speech.
fn reliability(weight: f32, parameters: &Parameters) -> f32 {
    // The least speech is still embedded with what surrounds it.
    let seconds = weight.max(0.0) + 0.05;
    (seconds / (seconds + parameters.noise_seconds)).sqrt()
}

/// The log odds for each unit of similarity, between two whose reliabilities have this product.
pub fn slope(reliability: f32, parameters: &Parameters) -> f32 {
    parameters.sharpness / (FLOOR + reliability.powi(-2) - 1.0)
}

/// The usual length of the mean of that much of one person's speech. Segments within a second of
/// each other share most of their audio.
fn usual_length(weight: f32, parameters: &Parameters) -> f32 {
    (parameters.coherence + (1.0 - parameters.coherence) / (1.0 + weight)).sqrt()
}
