//! The builtin embedder: a piece's mean cepstrum. It needs no weights, and is rough.

use std::{f32::consts::PI, sync::LazyLock};

use kernels::{
    BANK_FRAMES, PIECE_FRAMES, WINDOW,
    cpu::Bank,
    networks,
    plan::{BANDS, FilterBank},
};

use super::{CAMPPLUS, Thresholds};

/// The first filter-bank frame that a piece can have.
const FIRST_FRAME: usize = BANK_FRAMES - PIECE_FRAMES;
/// The samples of a window from that frame on: 1.52 s.
pub const TAIL: usize = WINDOW - FIRST_FRAME * FilterBank::SHIFT;
/// Numbers in an embedding: the cepstrum without its first coefficient, which is the loudness.
pub const LEN: usize = 24;

pub static THRESHOLDS: Thresholds = Thresholds { ..CAMPPLUS };

static BANK: LazyLock<Bank> = LazyLock::new(|| Bank::of(networks::povey()));

/// Embeds these filter-bank `frames` of the window that ends with `tail`.
pub fn embed(tail: &[f32; TAIL], frames: &[u16]) -> [f32; LEN] {
    let in_tail = frames.iter().filter_map(|&frame| usize::from(frame).checked_sub(FIRST_FRAME));
    let energies = BANK.log_energies(tail, in_tail);
    let mean: [f32; BANDS] = std::array::from_fn(|band| {
        energies.iter().skip(band).step_by(BANDS).sum::<f32>() / frames.len() as f32
    });
    std::array::from_fn(|index| {
        let order = (index + 1) as f32;
        let basis = |band: usize| (PI * order * (band as f32 + 0.5) / BANDS as f32).cos();
        // Coefficients shrink about as their order grows, and would otherwise count for nothing.
        order * mean.iter().enumerate().map(|(band, mean)| mean * basis(band)).sum::<f32>()
    })
}
