//! Whose voice a speaker has, if anyone's.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    diarize::{Speaker, vector::dot},
    protocol::Name,
};

/// A centroid of fewer pieces rests on under two seconds of speech.
const MIN_PIECES: u32 = 3;
/// As a centroid sheds its noise it comes nearer to everyone on the same line: strangers reach 0.52
/// with 8 pieces, and 0.57 with 40. So the threshold rises by this much over these pieces.
const RISE: f32 = 0.06;
const RISE_OVER: Range<u32> = 8..32;
/// A name that was given stays down to this much under the threshold, so that it does not flicker.
const HOLD: f32 = 0.08;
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

    /// The voice nearest to a speaker, if its cosine is `enough`. Ask again with each piece. The
    /// name that they hold stays between lookups, and if its voice is no longer remembered.
    pub fn recognise<'a>(
        &'a self,
        speaker: &Speaker,
        held: Option<&'a Name>,
        enough: f32,
    ) -> Option<&'a Name> {
        let pieces = speaker.pieces;
        let stride = self.0.len().div_ceil(COMPARISONS_PER_PIECE).max(1) as u32;
        let due = pieces <= EAGER_PIECES || pieces.is_multiple_of(stride);
        if pieces < MIN_PIECES || !due || held.is_some_and(|held| !self.0.contains_key(held)) {
            return held;
        }
        let risen = pieces.clamp(RISE_OVER.start, RISE_OVER.end) - RISE_OVER.start;
        let enough = enough + RISE * risen as f32 / RISE_OVER.len() as f32;
        let scored = self.0.iter().filter_map(|(name, voice)| {
            Some((name, cosine(speaker, voice)? + if Some(name) == held { HOLD } else { 0.0 }))
        });
        let near = scored.filter(|&(_, cosine)| cosine >= enough);
        near.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(name, _)| name)
    }

    /// How near a speaker is to a voice, if it is remembered.
    pub fn cosine(&self, speaker: &Speaker, voice: &Name) -> Option<f32> {
        cosine(speaker, self.0.get(voice)?)
    }
}

fn cosine(speaker: &Speaker, voice: &[f32]) -> Option<f32> {
    (voice.len() == speaker.centroid.len()).then(|| dot(voice, &speaker.centroid))
}

impl FromIterator<(Name, Vec<f32>)> for Gallery {
    fn from_iter<I: IntoIterator<Item = (Name, Vec<f32>)>>(voices: I) -> Self {
        Self(voices.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diarize::Millis;

    /// The voices are named after their places.
    fn named(cosines: &[f32], pieces: u32, held: Option<&str>) -> Option<String> {
        let at = |cosine: f32| vec![cosine, (1.0 - cosine * cosine).sqrt()];
        let voices =
            cosines.iter().zip(0..).map(|(&c, n)| (format!("{n}").parse().unwrap(), at(c)));
        let (last_heard, anchor) = (Millis(0), Millis(0));
        let speaker = Speaker { centroid: vec![1.0, 0.0], pieces, last_heard, anchor, channel: 0 };
        let held = held.map(|name| name.parse().unwrap());
        Gallery::from_iter(voices).recognise(&speaker, held.as_ref(), 0.55).map(Name::to_string)
    }

    #[test]
    fn the_nearest_voice_is_named_if_the_evidence_is_enough() {
        assert_eq!(named(&[0.7, 0.9, 0.8], 3, None).as_deref(), Some("1"));
        assert_eq!(named(&[0.9], 2, None), None);
        assert_eq!([8, 40].map(|pieces| named(&[0.57], pieces, None).is_some()), [true, false]);
        let lookups = (101..=200).filter(|&pieces| named(&[0.9; 2_000], pieces, None).is_some());
        assert_eq!(lookups.count(), 25);
    }

    #[test]
    fn a_name_stays_until_the_evidence_is_clearly_against_it() {
        let held = |cosines: &[f32]| named(cosines, 40, Some("0"));
        assert_eq!(held(&[0.57, 0.62]).as_deref(), Some("0"));
        assert_eq!(held(&[0.57, 0.7]).as_deref(), Some("1"));
        assert_eq!(held(&[0.5]), None);
        assert_eq!(held(&[]).as_deref(), Some("0"));
    }
}
