//! A frame's spectrum, and its power in bands.

use std::{
    array::from_fn,
    f32::consts::PI,
    ops::Range,
    sync::{Arc, LazyLock},
};

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex, num_complex::Complex32};

use super::STEP;

pub const FRAME: usize = 2 * STEP;
pub const BANDS: usize = 32;
/// A band's power under the rounding noise of 16-bit samples. Anything less counts as nothing.
pub const FAINTEST: f32 = 1e-7;

pub type Spectrum = [Complex32; STEP + 1];
/// A value for each band.
pub type Bands = [f32; BANDS];

/// The root of a Hann window. Applied before and after the transform, overlapping frames add up to one.
pub static WINDOW: LazyLock<[f32; FRAME]> =
    LazyLock::new(|| from_fn(|at| (PI * at as f32 / FRAME as f32).sin()));
static FFT: LazyLock<Fft> = LazyLock::new(|| Fft::new(FRAME));

/// The transform of one length. There and back multiplies by that length.
pub struct Fft(Arc<dyn RealToComplex<f32>>, Arc<dyn ComplexToReal<f32>>);

impl Fft {
    pub fn new(length: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        Self(planner.plan_fft_forward(length), planner.plan_fft_inverse(length))
    }

    pub fn forward<const N: usize, const BINS: usize>(
        &self,
        mut samples: [f32; N],
    ) -> [Complex32; BINS] {
        let mut spectrum = [Complex32::ZERO; BINS];
        self.0.process(&mut samples, &mut spectrum).expect("the lengths are the plan's");
        spectrum
    }

    pub fn inverse<const N: usize, const BINS: usize>(
        &self,
        mut spectrum: [Complex32; BINS],
    ) -> [f32; N] {
        let mut samples = [0.0; N];
        (spectrum[0].im, spectrum[BINS - 1].im) = (0.0, 0.0);
        self.1.process(&mut spectrum, &mut samples).expect("the lengths are the plan's");
        samples
    }
}

pub fn spectrum(frame: &[f32; FRAME]) -> Spectrum {
    let window = &*WINDOW;
    FFT.forward::<FRAME, _>(from_fn(|at| frame[at] * window[at]))
}

/// The frame that has this spectrum, windowed to be added to its neighbours.
pub fn frame(spectrum: Spectrum) -> [f32; FRAME] {
    let (samples, window): ([f32; FRAME], _) = (FFT.inverse(spectrum), &*WINDOW);
    from_fn(|at| samples[at] * window[at] / FRAME as f32)
}

/// Bands are 125 Hz wide up to 2 kHz, 250 Hz up to 4 kHz, and 500 Hz above.
pub fn bins(band: usize) -> Range<usize> {
    let edge = |band: usize| match band {
        ..16 => 4 * band,
        16..24 => 64 + 8 * (band - 16),
        24..BANDS => 128 + 16 * (band - 24),
        _ => STEP + 1,
    };
    edge(band)..edge(band + 1)
}

pub fn powers(spectrum: &Spectrum) -> Bands {
    from_fn(|band| spectrum[bins(band)].iter().map(Complex32::norm_sqr).sum())
}

pub fn decibels(ratio: f32) -> f32 {
    10.0 * ratio.log10()
}

pub fn ratio(decibels: f32) -> f32 {
    10_f32.powf(decibels / 10.0)
}
