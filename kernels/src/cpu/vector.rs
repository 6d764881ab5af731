//! The CPU's vector instructions, and what every kernel does with them.
//!
//! A kernel is generic over [`Simd`] and inlined into `dispatch!`, which compiles it once for each
//! instruction set. Lanes hold channels, and only a vector of fixed width is ever summed across, so the
//! order of additions does not depend on the instruction set.

use std::ops::{Deref, DerefMut};

use fearless_simd::Level;
use fearless_simd::prelude::*;

/// A set of vector instructions that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Instructions {
    pub name: &'static str,
    pub(super) level: Level,
}

impl Instructions {
    /// The fastest set.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// All sets, the fastest first.
    pub fn available() -> Vec<Self> {
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let sets = [
            ("AVX-512", level.as_avx512().map(Level::Avx512)),
            ("AVX2", level.as_avx2().map(Level::Avx2)),
            ("SSE2", level.as_sse2().map(Level::Sse2)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let sets = [(if cfg!(target_arch = "aarch64") { "NEON" } else { "portable" }, Some(level))];
        sets.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// Numbers in a vector.
    pub(super) fn lanes(self) -> usize {
        fn lanes<S: Simd>(_: S) -> usize {
            S::f32s::LEN
        }
        fearless_simd::dispatch!(self.level, simd => lanes(simd))
    }
}

/// Runs plain code with AVX2 where the CPU has it. Only what is inlined into `work` gains, and the
/// results are the same: the compiler neither reorders sums nor fuses them with products.
#[inline(always)]
pub fn widely<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = Level::new().as_avx2() {
        return avx2.vectorize(work);
    }
    work()
}

/// Numbers that start on a cache line, so that no vector straddles two.
#[derive(Default)]
pub struct Aligned<T = f32> {
    memory: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Copy + Default> Aligned<T> {
    const LINE_BYTES: usize = 64;

    pub fn zeros(len: usize) -> Self {
        let memory = vec![T::default(); len + Self::LINE_BYTES / size_of::<T>()];
        Self { start: memory.as_ptr().align_offset(Self::LINE_BYTES), memory, len }
    }

    /// The first `len` numbers, whatever they hold. Grows if it must.
    pub fn scratch(&mut self, len: usize) -> &mut [T] {
        if len > self.len {
            *self = Self::zeros(len);
        }
        &mut self[..len]
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.memory[self.start..][..self.len]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.memory[self.start..][..self.len]
    }
}

/// The `index`th vector of `values`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], index: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[index * S::f32s::LEN..][..S::f32s::LEN])
}

/// Overwrites the `index`th vector of `values`.
#[inline(always)]
pub fn store<S: Simd>(vector: S::f32s, values: &mut [f32], index: usize) {
    vector.store_slice(&mut values[index * S::f32s::LEN..][..S::f32s::LEN]);
}

/// Overwrites the start of `values` with as many lanes as fit.
#[inline(always)]
pub fn store_first<S: Simd>(vector: S::f32s, values: &mut [f32]) {
    if values.len() < S::f32s::LEN {
        values.copy_from_slice(&vector.as_slice()[..values.len()]);
    } else {
        store::<S>(vector, values, 0);
    }
}

/// Asks for an address's cache line to be brought into the L2 cache. Any address will do.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, which reads nothing and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T1)
    }
}

/// `1 / (1 + exp(-x))`, within 2e-7.
#[inline(always)]
pub fn sigmoid<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    /// Adding this leaves the nearest integer, plus the exponent's bias, in a float's low bits.
    const ROUND: f32 = (3 << 22) as f32 + 127.0;
    /// The result is 0 or 1 to within 1e-13 from here on, and products of it are not yet subnormal.
    const FLAT: f32 = 30.0;
    // exp(y) = 2^n exp(r), where |r| <= ln(2) / 2 and Taylor's series converges quickly.
    let y = (-x).max(-FLAT).min(FLAT);
    let rounded = y.mul_add(std::f32::consts::LOG2_E, ROUND);
    let r = (rounded - ROUND).mul_add(-std::f32::consts::LN_2, y);
    let mut series = S::f32s::splat(simd, 1.0 / 720.0);
    for factorial in [120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = series.mul_add(r, 1.0_f32 / factorial);
    }
    let power = S::f32s::from_bits(rounded.to_bits() << 23);
    S::f32s::splat(simd, 1.0) / series.mul_add(power, 1.0)
}

#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    sigmoid(simd, x + x).mul_add(2.0, -1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sigmoid_is_exact_to_rounding_and_never_overflows() {
        let extremes = [f32::MIN, -1e4, 1e4, f32::MAX];
        for x in (-4_000..4_000).map(|step| step as f32 / 100.0).chain(extremes) {
            for set in Instructions::available() {
                fn first<S: Simd>(simd: S, x: f32) -> f32 {
                    sigmoid(simd, S::f32s::splat(simd, x)).as_slice()[0]
                }
                let got = fearless_simd::dispatch!(set.level, simd => first(simd, x));
                let error = f64::from(got) - 1.0 / (1.0 + f64::from(-x).exp());
                assert!(error.abs() < 2e-7, "{}: off by {error} at {x}", set.name);
            }
        }
    }
}
