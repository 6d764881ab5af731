//! The filter bank: from a window's samples to an embedder's input.

use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use crate::BANK_FRAMES;
use crate::plan::{BANDS, EmbedderPlan, Feed, FilterBank};

/// An embedder's front end.
pub struct Bank {
    bank: FilterBank,
    feed: Feed,
    fft: Arc<dyn RealToComplex<f32>>,
}

impl Bank {
    pub fn new(embedder: &EmbedderPlan) -> Self {
        Self { feed: embedder.feed, ..Self::of(embedder.bank.clone()) }
    }

    /// For pieces, with any filter bank.
    pub fn of(bank: FilterBank) -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(FilterBank::FFT);
        Self { bank, feed: Feed::Piece, fft }
    }

    /// The input `[frame][BANDS]` for a piece of `window`. [`Feed::Span`] ignores `frames`.
    pub fn input(&self, window: &[f32], frames: &[u16]) -> Vec<f32> {
        let rows = self.feed.frames();
        let frames = (0..rows).map(|row| match self.feed {
            Feed::Piece => usize::from(frames[row % frames.len()]),
            Feed::Span(span) => BANK_FRAMES - span + row,
        });
        let mut input = self.log_energies(window, frames);
        for band in 0..BANDS {
            let sum = input[band..].iter().step_by(BANDS).map(|&x| f64::from(x)).sum::<f64>();
            let mean = (sum / rows as f64) as f32;
            input[band..].iter_mut().step_by(BANDS).for_each(|x| *x -= mean);
        }
        input
    }

    /// `[frame][BANDS]` for these frames of `samples`, with no mean taken off.
    pub fn log_energies(&self, samples: &[f32], frames: impl Iterator<Item = usize>) -> Vec<f32> {
        let (mut padded, mut spectrum) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        let mut scratch = self.fft.make_scratch_vec();
        let mut input = Vec::with_capacity(frames.size_hint().0 * BANDS);
        for frame in frames {
            self.taper(&samples[frame * FilterBank::SHIFT..][..FilterBank::FRAME], &mut padded);
            let transformed =
                self.fft.process_with_scratch(&mut padded, &mut spectrum, &mut scratch);
            transformed.expect("the transform made these buffers");
            input.extend(self.bank.bands.iter().map(|band| {
                let bins = band.weights.iter().zip(&spectrum[band.first..]);
                bins.map(|(weight, bin)| weight * bin.norm_sqr())
                    .sum::<f32>()
                    .max(f32::EPSILON)
                    .ln()
            }));
        }
        input
    }

    fn taper(&self, samples: &[f32], padded: &mut [f32]) {
        let mean =
            (samples.iter().map(|&x| f64::from(x)).sum::<f64>() / samples.len() as f64) as f32;
        let mut previous = samples[0] - mean;
        for ((to, sample), weight) in padded.iter_mut().zip(samples).zip(&self.bank.taper) {
            *to = (sample - mean - FilterBank::PRE_EMPHASIS * previous) * weight;
            previous = sample - mean;
        }
        padded[samples.len()..].fill(0.0);
    }
}
