//! The builtin embedder: the mean cepstrum of each third of a piece. It needs no weights, and is rough.
//!
//! The speaker model compares directions, and a cepstrum's direction is mostly the microphone's. So
//! each is turned into random Fourier features (Rahimi and Recht, 2007): the cosine between two of
//! those falls with the distance between the cepstra, wherever they lie.

use std::{array, f32::consts::PI, sync::LazyLock};

use kernels::{
    BANK_FRAMES, PIECE_FRAMES, WINDOW,
    cpu::Bank,
    networks,
    plan::{BANDS, FilterBank},
};

use super::vector::{self, dot};

/// The first filter-bank frame that a piece can have.
const FIRST_FRAME: usize = BANK_FRAMES - PIECE_FRAMES;
/// The samples of a window from that frame on: 1.52 s.
pub const TAIL: usize = WINDOW - FIRST_FRAME * FilterBank::SHIFT;
/// Embeddings for a piece, and numbers in each.
pub const PARTS: usize = 3;
pub const LEN: usize = 192;

/// Cepstral coefficients, without the first, which is the loudness.
const ORDERS: usize = 28;
/// Coefficients shrink as their order grows. This power of the order gives the higher ones a say.
const LIFTER: f32 = 0.33;
/// A frame counts by this power of its energy, so that the noise in pauses counts less.
const LOUDNESS: f32 = 0.1;
/// Makes the cosine between two half seconds of one person about what it is with CAM++.
const SCALE: f32 = 0.0103;

static BANK: LazyLock<Bank> = LazyLock::new(|| Bank::of(networks::povey()));

/// From log energies to angles: each is a sum of the cepstrum's coefficients, with random signs.
/// Saved streams hold what these give, so they never change.
static ANGLES: LazyLock<[[f32; BANDS]; LEN / 2]> = LazyLock::new(|| {
    let mut state = 1_u64;
    array::from_fn(|_| {
        let mut row = [0.0; BANDS];
        for order in (1..=ORDERS).map(|order| order as f32) {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let gain = if state >> 63 == 0 { SCALE } else { -SCALE } * order.powf(LIFTER);
            for (band, weight) in row.iter_mut().enumerate() {
                *weight += gain * (PI * order * (band as f32 + 0.5) / BANDS as f32).cos();
            }
        }
        row
    })
});

/// Embeds these filter-bank `frames` of the window that ends with `tail`, as `[PARTS][LEN]`.
pub fn embed(tail: &[f32; TAIL], frames: &[u16]) -> Vec<f32> {
    let in_tail = frames.iter().filter_map(|&frame| usize::from(frame).checked_sub(FIRST_FRAME));
    let energies = BANK.log_energies(tail, in_tail);
    let weighed = energies
        .chunks(BANDS)
        .map(|bands| (bands.iter().map(|log| log.exp()).sum::<f32>().powf(LOUDNESS), bands));
    let piece = Vec::from_iter(Vec::from_iter(weighed).into_iter().cycle().take(PIECE_FRAMES));
    let parts = piece.chunks(PIECE_FRAMES / PARTS).flat_map(|part| {
        let (total, mut mean) = (part.iter().map(|(weight, _)| weight).sum::<f32>(), Vec::new());
        part.iter().for_each(|(weight, bands)| vector::add(&mut mean, weight / total, bands));
        ANGLES.iter().flat_map(move |row| <[f32; 2]>::from(dot(row, &mean).sin_cos()))
    });
    parts.collect()
}
