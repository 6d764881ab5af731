//! Whose voice a speaker has, if anyone's.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    diarize::{Thresholds, vector::dot},
    protocol::Name,
};

/// A centroid of fewer pieces rests on under two seconds of speech, and a wrong name would stay.
const MIN_PIECES: u32 = 3;
/// As a centroid sheds its noise it comes nearer to everyone on the same line: strangers reach 0.52
/// with 8 pieces, and 0.57 with 40. So the threshold rises by this much over these pieces.
const RISE: f32 = 0.06;
const RISE_OVER: Range<u32> = 8..32;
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
        let risen = pieces.clamp(RISE_OVER.start, RISE_OVER.end) - RISE_OVER.start;
        let enough = thresholds.recognise + RISE * risen as f32 / RISE_OVER.len() as f32;
        let comparable = self.0.iter().filter(|(_, voice)| voice.len() == centroid.len());
        let scored = comparable.map(|(name, voice)| (name, dot(voice, centroid)));
        let near = scored.filter(|&(_, cosine)| cosine >= enough);
        near.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(name, _)| name)
    }
}

impl FromIterator<(Name, Vec<f32>)> for Gallery {
    fn from_iter<I: IntoIterator<Item = (Name, Vec<f32>)>>(voices: I) -> Self {
        Self(voices.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diarize::CAMPPLUS;

    #[test]
    fn the_nearest_voice_is_named_if_the_evidence_is_enough() {
        let at = |cosine: f32| vec![cosine, (1.0 - cosine * cosine).sqrt()];
        let named = |cosines: &[f32], pieces| {
            let voices =
                cosines.iter().zip(0..).map(|(&c, n)| (format!("{n}").parse().unwrap(), at(c)));
            Gallery::from_iter(voices)
                .recognise(&[1.0, 0.0], pieces, &CAMPPLUS)
                .map(Name::to_string)
        };
        assert_eq!(named(&[0.7, 0.9, 0.8], 3).as_deref(), Some("1"));
        assert_eq!(named(&[0.9], 2), None);
        let barely = [CAMPPLUS.recognise + 0.02];
        assert_eq!((named(&barely, 8).is_some(), named(&barely, 40).is_some()), (true, false));
        let lookups = (101..=200).filter(|&pieces| named(&[0.9; 2_000], pieces).is_some());
        assert_eq!(lookups.count(), 25);
    }
}
