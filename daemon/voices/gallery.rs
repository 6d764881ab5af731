//! Whose voice a speaker has, if anyone's.

use std::collections::BTreeMap;

use crate::{
    diarize::{Thresholds, vector::dot},
    protocol::Name,
};

/// A centroid of fewer pieces rests on under two seconds of speech, and a wrong name would stay.
const MIN_PIECES: u32 = 3;
/// Each of a speaker's first pieces is looked up, since a name is due within seconds.
const EAGER_PIECES: u32 = 12;
/// After those a centroid hardly moves, and a stranger would be looked up twice a second for ever.
/// So lookups are spaced out to cost about this many comparisons a piece, however large the gallery.
const COMPARISONS_PER_PIECE: usize = 500;

/// Embeddings of length 1, all from one embedder, by name.
#[derive(Default)]
pub struct Gallery(BTreeMap<Name, Vec<f32>>);

impl Gallery {
    /// Adds or replaces a voice.
    pub fn insert(&mut self, name: Name, embedding: Vec<f32>) {
        self.0.insert(name, embedding);
    }

    /// Forgets a voice.
    pub fn remove(&mut self, name: &Name) {
        self.0.remove(name);
    }

    /// The voice nearest to a speaker's centroid, if it is near enough. Ask again with each piece.
    pub fn recognise(
        &self,
        centroid: &[f32],
        pieces: u32,
        thresholds: &Thresholds,
    ) -> Option<&Name> {
        let stride = self.0.len().div_ceil(COMPARISONS_PER_PIECE).max(1) as u32;
        let due = pieces <= EAGER_PIECES || pieces.is_multiple_of(stride);
        if pieces < MIN_PIECES || !due {
            return None;
        }
        let comparable = self.0.iter().filter(|(_, voice)| voice.len() == centroid.len());
        let scored = comparable.map(|(name, voice)| (name, dot(voice, centroid)));
        let near = scored.filter(|&(_, cosine)| cosine >= thresholds.recognise);
        near.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(name, _)| name)
    }
}

impl FromIterator<(Name, Vec<f32>)> for Gallery {
    fn from_iter<I: IntoIterator<Item = (Name, Vec<f32>)>>(voices: I) -> Self {
        Self(voices.into_iter().collect())
    }
}
