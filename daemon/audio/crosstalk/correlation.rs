//! Finds the same sound on two channels, and its delay: cross-correlation with the phase transform
//! (GCC-PHAT). Only phases count, so neither gains nor a loudspeaker's colour matter.

use std::{array::from_fn, ops::Range, sync::LazyLock};

use realfft::num_complex::Complex32;

use super::{
    BLOCK, STEP,
    bands::{FAINTEST, Fft, Spectrum, WINDOW},
};
use crate::diarize::vector::dot;

/// The whitened signal holds these bins, a telephone's band, and so needs only half the rate.
const BINS: Range<usize> = 8..112;
/// A bin and its mirror image give 2, and frames that overlap add up to about 1.6 times one.
const VARIANCE_A_BIN: f32 = 3.2;
const HALF_STEP: usize = STEP / 2;
const SAMPLES_A_MILLISECOND: f32 = 8.0;
/// Its samples in a block, and those that a block is compared with.
const RECENT: usize = BLOCK * HALF_STEP;
const PAST: usize = 4_096;
const LAGS: usize = PAST - RECENT;
/// In frames: 448 ms.
pub const LONGEST_DELAY: usize = LAGS / HALF_STEP;

/// Correlations are in standard deviations of what unrelated noises give. Two voices at one pitch, or
/// two clicks, can score high, but not at one lag for long. So a block counts for at most this much,
const MOST_OF_A_BLOCK: f32 = 6.0;
/// the sum of the blocks before it is multiplied by this,
const MEMORY: f32 = 0.8;
/// and it takes this sum, which is three blocks at the least, to believe in a lag.
const BELIEVED: f32 = 14.0;
/// A block with this much at such a lag holds the common sound.
const PRESENT: f32 = 3.5;

static FRAME_FFT: LazyLock<Fft> = LazyLock::new(|| Fft::new(STEP));
static PAST_FFT: LazyLock<Fft> = LazyLock::new(|| Fft::new(PAST));

type Transformed = [Complex32; PAST / 2 + 1];

/// A channel's last half second, with every bin of every frame at one magnitude, and a variance of one.
pub struct Whitened {
    /// With the half frame that is still to be added to.
    samples: Vec<f32>,
    /// The transforms of the last block and of all of it, unless they are zeros.
    recent: Option<Box<Transformed>>,
    past: Option<Box<Transformed>>,
}

impl Default for Whitened {
    fn default() -> Self {
        Self { samples: vec![0.0; PAST + HALF_STEP], recent: None, past: None }
    }
}

impl Whitened {
    pub fn push(&mut self, spectrum: &Spectrum) {
        let (mut phases, window) = ([Complex32::ZERO; HALF_STEP + 1], &*WINDOW);
        for bin in BINS {
            let power = (spectrum[bin].norm_sqr() + FAINTEST) * VARIANCE_A_BIN * BINS.len() as f32;
            phases[bin] = spectrum[bin] / power.sqrt();
        }
        let frame: [f32; STEP] = FRAME_FFT.inverse(phases);
        self.samples.drain(..HALF_STEP);
        self.samples.resize(PAST + HALF_STEP, 0.0);
        for (at, sum) in self.samples[PAST - HALF_STEP..].iter_mut().enumerate() {
            *sum += frame[at] * window[2 * at];
        }
    }

    pub fn end_block(&mut self) {
        let from = |start: usize| {
            let (mut padded, samples) = ([0.0; PAST], &self.samples[start..PAST]);
            padded[start..].copy_from_slice(samples);
            samples.iter().any(|&sample| sample != 0.0).then(|| Box::new(PAST_FFT.forward(padded)))
        };
        (self.recent, self.past) = (from(PAST - RECENT), from(0));
    }
}

/// The same sound on two channels.
#[derive(Clone, Copy)]
pub struct Match {
    /// How much later it is on the second, in milliseconds.
    pub lag: f32,
    pub strength: f32,
}

/// The running correlation of one channel with the past of another.
#[derive(Default)]
pub struct Correlation {
    /// For each lag. Empty while either is silent.
    sums: Vec<f32>,
    /// For each frame's worth of lags, how well the blocks have agreed with the sums before them.
    agreements: [f32; LONGEST_DELAY],
}

impl Correlation {
    /// Adds the block that has just ended. Returns its best match, if it has one.
    pub fn add(&mut self, earlier: &Whitened, later: &Whitened) -> Option<Match> {
        let (Some(past), Some(recent)) = (&earlier.past, &later.recent) else {
            *self = Self::default();
            return None;
        };
        let product: Transformed = from_fn(|bin| recent[bin] * past[bin].conj());
        let block: [f32; PAST] = PAST_FFT.inverse(product);
        let scale = 1.0 / (PAST as f32 * (RECENT as f32).sqrt());
        let block = block.map(|value| scale * value);
        self.sums.resize(LAGS, 0.0);
        let diffuse = self.diffuse(&block);
        self.direct(&block).or(diffuse)
    }

    /// Adds the block to the sums, and looks for one lag that stands out.
    fn direct(&mut self, block: &[f32]) -> Option<Match> {
        let mut best = None;
        for (lag, (sum, &value)) in self.sums.iter_mut().zip(block).enumerate() {
            if accumulate(sum, value).abs() > BELIEVED {
                Match::offer(&mut best, value * sum.signum(), || lag);
            }
        }
        best
    }

    /// Far from the loudspeaker, a room smears the sound over hundreds of lags, and none stands out.
    /// But their pattern stays, so this scores each frame's worth of them against the sums so far.
    fn diffuse(&mut self, block: &[f32]) -> Option<Match> {
        let mut best = None;
        let spans = self.sums.chunks(HALF_STEP).zip(block.chunks(HALF_STEP));
        for (index, (agreement, (sums, values))) in
            self.agreements.iter_mut().zip(spans).enumerate()
        {
            let score = dot(sums, values) / (dot(sums, sums) + 1.0).sqrt();
            if accumulate(agreement, score) > BELIEVED {
                let higher = |best: usize, at: usize| {
                    if sums[at].abs() > sums[best].abs() { at } else { best }
                };
                Match::offer(&mut best, score, || {
                    index * HALF_STEP + (0..HALF_STEP).fold(0, higher)
                });
            }
        }
        best
    }
}

impl Match {
    fn offer(best: &mut Option<Self>, strength: f32, lag: impl FnOnce() -> usize) {
        if strength > best.map_or(PRESENT, |best| best.strength) {
            *best = Some(Self { lag: lag() as f32 / SAMPLES_A_MILLISECOND, strength });
        }
    }
}

fn accumulate(sum: &mut f32, score: f32) -> f32 {
    *sum = MEMORY * *sum + score.clamp(-MOST_OF_A_BLOCK, MOST_OF_A_BLOCK);
    *sum
}
