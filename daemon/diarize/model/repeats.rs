//! Counts a sound once, however often it is played.
//!
//! A recorded message or a loop gives the same embeddings again and again. Taken as new evidence,
//! they would make each syllable certain, and a speaker of its own.

use kernels::cpu::widely;

use super::SpeakerModel;
use crate::diarize::{
    Segment,
    segment::{from_byte, to_byte},
    time::{Tick, ticks},
    vector::dot,
};

/// A segment is compared with those from this long before it. A longer loop has enough in it.
const LOOP: Tick = ticks(60.0);
/// Segments that are closer than this may share their audio by right.
const SHARED: Tick = ticks(2.0);
/// Its worth falls to nothing between these cosines to an earlier one. Other words seldom reach the first.
const ALIKE: f32 = 0.68;
const SAME: f32 = 0.78;

impl SpeakerModel {
    pub(super) fn discount_a_repeat(&self, segment: &mut Segment) {
        let embedding = segment.embedding.unpack(self.len);
        let earlier =
            self.segments(segment.start - LOOP..segment.start - SHARED).map(|it| &it.embedding);
        // Signs are quicker to compare than numbers.
        let nearest = widely(
            #[inline(always)]
            || {
                let mut nearest = (None, u32::MAX);
                for other in earlier {
                    let signs = other.opposite_signs(&segment.embedding);
                    nearest = if signs < nearest.1 { (Some(other), signs) } else { nearest };
                }
                nearest.0
            },
        );
        let cosine = nearest.map_or(0.0, |other| dot(&other.unpack(self.len), &embedding));
        let new = ((SAME - cosine) / (SAME - ALIKE)).clamp(0.0, 1.0);
        segment.worth = to_byte(from_byte(segment.worth) * new);
    }
}
