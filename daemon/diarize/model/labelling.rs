//! Gives each segment to the speaker whom it fits best.

use std::ops::Range;

use super::{
    SpeakerModel,
    proposal::{ROUNDS, SEARCHED},
};
use crate::diarize::{
    segment::{BLOCK, from_byte},
    time::Tick,
    vector::dot,
};

// These are added to a segment's fit, which is about 0.6 for its speaker and 0.15 for another.
/// For the speaker who has it, so that it does not flip back and forth.
const INERTIA: f32 = 0.01;
/// For the speaker of the same track's block before it, and again of the one after it.
const STICKINESS: f32 = 0.04;
/// For a speaker who has another segment at the same time. That amounts to saying that the
/// segmentation heard two people where there was one, as it does in an echo.
const CLASH: f32 = -0.42;
/// For each factor of e in how much a speaker has said, if the segment itself says next to nothing.
const TALKATIVE: f32 = 0.02;
/// How many older segments hindsight looks at in a hop: all of two hours in a quarter of an hour.
const REVIEWED_A_HOP: usize = 12;

impl SpeakerModel {
    /// Takes the next step through the segments before a tick.
    pub fn review_some(&mut self, before: Tick) {
        let end = self.index_at(before);
        let from = if self.cursor < end { self.cursor } else { 0 };
        self.cursor = end.min(from + REVIEWED_A_HOP);
        self.review(from..self.cursor);
    }

    pub fn review_all(&mut self) {
        self.review(0..self.segments.len());
    }

    /// Lets the last minutes follow a change in who the speakers are.
    pub fn review_recent(&mut self) {
        for _ in 0..ROUNDS {
            self.review(self.segments.len().saturating_sub(2 * SEARCHED)..self.segments.len());
        }
    }

    pub(super) fn review(&mut self, indices: Range<usize>) {
        for index in indices {
            if self.is_free(&self.segments[index]) {
                let fits = self.fits(index).into_iter().zip(&self.speakers);
                if let Some((_, best)) = fits.max_by(|a, b| a.0.total_cmp(&b.0)) {
                    self.relabel(index, best.id);
                }
            }
        }
        self.refresh();
    }

    /// How well a segment fits each speaker, given the labels around it.
    fn fits(&self, index: usize) -> Vec<f32> {
        let segment = &self.segments[index];
        let embedding = segment.embedding.unpack(self.len);
        let clusters = self.speakers.iter().map(|speaker| &speaker.cluster);
        let prior = TALKATIVE * (1.0 - from_byte(segment.worth)).powi(2);
        let mut fits = Vec::from_iter(
            clusters
                .clone()
                .map(|cluster| cluster.fit(&embedding) + prior * cluster.weight.max(0.1).ln()),
        );

        // An embedding of two people at once is mostly the clearer one's. The other is whoever
        // explains what is left of it.
        let before = self.segments.range(index.saturating_sub(2)..index);
        let clearer = before.filter(|it| it.start == segment.start && it.mask & segment.mask != 0);
        if let Some(taken) = clearer.filter_map(|clearer| self.place_of(clearer)).next() {
            let centroid = &self.speakers[taken].cluster.centroid;
            let (explained, own) = (dot(centroid, &embedding), fits[taken]);
            let mixed = (2.0 * from_byte(segment.mixed)).min(1.0);
            for (fit, cluster) in fits.iter_mut().zip(clusters) {
                let common = dot(&cluster.centroid, centroid);
                *fit -= mixed * explained * common / cluster.reliability;
                *fit /= (1.0 - mixed * common * common).max(0.01).sqrt();
            }
            fits[taken] = own + CLASH;
        }

        let around =
            self.segments.range(index.saturating_sub(5)..self.segments.len().min(index + 6));
        for other in around.filter(|it| it.track == segment.track) {
            match (self.place_of(other), (other.start - segment.start).abs()) {
                (Some(place), 0) => fits[place] += INERTIA,
                (Some(place), BLOCK) => fits[place] += STICKINESS,
                _ => {}
            }
        }
        fits
    }
}
