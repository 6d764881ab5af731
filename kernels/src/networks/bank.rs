//! The constants of Kaldi's filter bank, as each embedder was trained with it.

use std::f64::consts::TAU;

use crate::plan::{BANDS, FilterBank, MelBand};

const LOWEST_HZ: f64 = 20.0;
const NYQUIST_HZ: f64 = 8_000.0;

/// For CAM++: Povey's window, on samples in ±1.
pub fn povey() -> FilterBank {
    bank(|cosine| (0.5 - 0.5 * cosine).powf(0.85))
}

/// For ResNet34: Hamming's window, on samples in ±32768.
pub fn hamming() -> FilterBank {
    bank(|cosine| (0.54 - 0.46 * cosine) * 32_768.0)
}

fn bank(taper: fn(f64) -> f64) -> FilterBank {
    let phase = |sample| TAU * sample as f64 / (FilterBank::FRAME - 1) as f64;
    FilterBank {
        taper: (0..FilterBank::FRAME).map(|sample| taper(phase(sample).cos()) as f32).collect(),
        bands: (0..BANDS).map(triangle).collect(),
    }
}

/// The bands are evenly spaced in mels, and each reaches to its neighbours' centres.
fn triangle(band: usize) -> MelBand {
    let mel = |hz: f64| 1127.0 * (hz / 700.0).ln_1p();
    let spacing = (mel(NYQUIST_HZ) - mel(LOWEST_HZ)) / (BANDS + 1) as f64;
    let centre = mel(LOWEST_HZ) + (band + 1) as f64 * spacing;
    let bins = FilterBank::FFT / 2;
    let weight = |bin| 1.0 - (mel(NYQUIST_HZ * bin as f64 / bins as f64) - centre).abs() / spacing;
    let first = (0..bins).take_while(|&bin| weight(bin) <= 0.0).count();
    let weights = (first..bins).map(weight).take_while(|&weight| weight > 0.0);
    MelBand { first, weights: weights.map(|weight| weight as f32).collect() }
}
