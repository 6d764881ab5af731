//! Who of a window's three slots speaks when.

use std::f32::consts::{LN_2, LOG2_E};

use kernels::{CLASSES, FRAMES, cpu::widely};

/// Local speakers that the segmentation tells apart in one window.
pub const SLOTS: usize = 3;
/// The slots of each class, a bit each.
const SLOTS_OF_CLASS: [u8; CLASSES] = [0b000, 0b001, 0b010, 0b100, 0b011, 0b101, 0b110];
/// Samples from one frame to the next, and the sample on which the first is centred.
const FRAME_STEP: usize = 270;
const FIRST_CENTRE: usize = 495;

/// One window's segmentation.
#[derive(Clone, Debug)]
pub struct Activity {
    /// `[FRAMES][CLASSES]`
    probabilities: Vec<f32>,
}

impl Activity {
    /// Takes one window's `[FRAMES][CLASSES]` log-probabilities.
    pub fn from_log_probs(log_probs: &[f32]) -> Self {
        assert_eq!(log_probs.len(), FRAMES * CLASSES, "log-probabilities of one window");
        let mut probabilities = log_probs.to_vec();
        widely(
            #[inline(always)]
            || {
                for score in &mut probabilities {
                    *score = probability(*score);
                }
            },
        );
        Self { probabilities }
    }

    /// The slots of the likeliest class at a sample of the window, a bit each.
    pub(super) fn slots(&self, sample: usize) -> u8 {
        let classes = self.nearest_frame(sample);
        let likeliest = (1..CLASSES)
            .fold(0, |best, class| if classes[class] > classes[best] { class } else { best });
        SLOTS_OF_CLASS[likeliest]
    }

    /// The probability that each slot speaks there.
    pub(super) fn chances(&self, sample: usize) -> [f32; SLOTS] {
        let [_, a, b, c, ab, ac, bc] = self.nearest_frame(sample);
        [a + ab + ac, b + ab + bc, c + ac + bc]
    }

    fn nearest_frame(&self, sample: usize) -> [f32; CLASSES] {
        let index = (sample + FRAME_STEP / 2).saturating_sub(FIRST_CENTRE) / FRAME_STEP;
        self.probabilities.as_chunks().0[index.min(FRAMES - 1)]
    }
}

/// `exp(log)`, in a form that the compiler vectorises. A NaN reads as no chance at all.
#[inline(always)]
fn probability(log: f32) -> f32 {
    /// Adding this leaves the nearest integer, plus the exponent's bias, in a float's low bits.
    const ROUND: f32 = (3 << 22) as f32 + 127.0;
    // exp(x) = 2^n exp(r), where |r| <= ln(2) / 2 and Taylor's series converges quickly.
    let x = if log < 0.0 { log } else { 0.0 };
    let rounded = x * LOG2_E + ROUND;
    let r = x - (rounded - ROUND) * LN_2;
    let factorials = [120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let series = factorials.iter().fold(1.0 / 720.0, |sum, factorial| sum * r + 1.0 / factorial);
    if log > -12.0 { series * f32::from_bits(rounded.to_bits() << 23) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probability_is_exact_to_rounding_and_any_score_gives_one() {
        for log in (0..12_000).map(|step| step as f32 / -1e3) {
            assert!((probability(log) / log.exp() - 1.0).abs() < 1e-6, "{log}");
        }
        let odd = [f32::NAN, f32::NEG_INFINITY, -1e9, 3.0, f32::INFINITY];
        assert_eq!(odd.map(probability), [0.0, 0.0, 0.0, 1.0, 1.0]);
    }
}
