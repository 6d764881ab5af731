//! Long filters over one channel, by overlap-save: a sixth of the arithmetic of their taps.
//!
//! A block of samples is transformed once. Two real filters make one complex filter, so the real
//! and imaginary parts of its output are theirs. Keeping every `stride`th output folds the spectrum
//! onto itself `stride` times, so the inverse transform has only `POINTS` points. Lanes hold filters.
//!
//! This is fp32 in either precision: the next norm amplifies any noise in a band that is empty, as
//! the upper ones are in a telephone call.

use std::f32::consts::TAU;
use std::sync::Arc;

use fearless_simd::prelude::*;
use realfft::num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use super::vector::{Aligned, Instructions, load, store, store_first};
use crate::plan::{Conv, Shape};

/// Outputs of a block, those that wrap around included. More would waste fewer, and leave the cache.
const POINTS: usize = 128;

pub struct PackedFilters {
    forward: Arc<dyn RealToComplex<f32>>,
    /// `[vector of pairs][point][fold][real, imaginary][lane]`. Filter `i` is paired with `i + pairs`.
    responses: Aligned,
    /// exp(2πik / POINTS), for the first half.
    twiddles: Vec<Complex32>,
    stride: usize,
    /// The pooled outputs that a block gives.
    per_block: usize,
    pairs: usize,
    slope: f32,
    pool: usize,
}

impl PackedFilters {
    pub fn suits(input: Shape) -> bool {
        input.bands == 1 && input.channels == 1
    }

    pub fn new(conv: &Conv, instructions: Instructions) -> Self {
        let Conv { time, pool, .. } = *conv;
        assert!(time.dilation == 1 && time.padding == 0 && conv.bias.len().is_multiple_of(2));
        assert!(conv.before.is_none() && conv.residual.is_none());
        assert!(conv.bias.iter().all(|&bias| bias == 0.0));
        let (len, pairs, lanes) = (POINTS * time.stride, conv.bias.len() / 2, instructions.lanes());
        let forward = RealFftPlanner::new().plan_fft_forward(len);
        let filters: Vec<_> =
            conv.weights.chunks(time.taps).map(|taps| spectrum(&*forward, taps, 0.0)).collect();
        let mut responses = Aligned::zeros(2 * len * pairs.next_multiple_of(lanes));
        for pair in 0..pairs {
            for (bin, (first, second)) in
                filters[pair].iter().zip(&filters[pair + pairs]).enumerate()
            {
                // Conjugated, because a network's convolution does not reverse its taps.
                let response = (first.conj() + Complex32::I * second.conj()) / len as f32;
                let at = 2 * (pair / lanes * len + folded(bin, time.stride)) * lanes + pair % lanes;
                (responses[at], responses[at + lanes]) = (response.re, response.im);
            }
        }
        let twiddle = |k| Complex32::cis(TAU * k as f32 / POINTS as f32);
        Self {
            forward,
            responses,
            twiddles: (0..POINTS / 2).map(twiddle).collect(),
            stride: time.stride,
            per_block: time.outputs(len) / pool,
            pairs,
            slope: conv.activation.slope(),
            pool,
        }
    }

    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32], scratch: &mut Aligned) {
        let (lanes, len) = (S::f32s::LEN, POINTS * self.stride);
        let points = scratch.scratch(2 * POINTS * lanes);
        let mut bins = vec![Complex32::ZERO; len];
        for (block, output) in output.chunks_mut(self.per_block * 2 * self.pairs).enumerate() {
            let samples = &input[block * self.per_block * self.pool * self.stride..];
            for (bin, value) in
                spectrum(&*self.forward, samples, samples[0]).into_iter().enumerate()
            {
                bins[folded(bin, self.stride)] = value;
            }
            for (index, responses) in self.responses.chunks(2 * len * lanes).enumerate() {
                self.filter(simd, &bins, responses, points);
                self.invert(simd, points);
                self.finish(simd, points, index * lanes, output);
            }
        }
    }

    /// Multiplies and folds the spectrum, into `[point, with its bits reversed][real, imaginary]`.
    #[inline(always)]
    fn filter<S: Simd>(&self, simd: S, bins: &[Complex32], responses: &[f32], points: &mut [f32]) {
        let width = 2 * S::f32s::LEN;
        let folds = bins.chunks_exact(self.stride).zip(responses.chunks_exact(self.stride * width));
        for (point, (bins, responses)) in folds.enumerate() {
            let mut sums = [S::f32s::splat(simd, 0.0); 4];
            for (bin, response) in bins.iter().zip(responses.chunks_exact(width)) {
                for (index, part) in [bin.re, bin.re, bin.im, bin.im].into_iter().enumerate() {
                    sums[index] = load(simd, response, index % 2).mul_add(part, sums[index]);
                }
            }
            let reversed = point.reverse_bits() >> (usize::BITS - POINTS.ilog2());
            store::<S>(sums[0] - sums[3], points, 2 * reversed);
            store::<S>(sums[1] + sums[2], points, 2 * reversed + 1);
        }
    }

    /// The inverse transform, by decimation in time.
    #[inline(always)]
    fn invert<S: Simd>(&self, simd: S, points: &mut [f32]) {
        let width = 2 * S::f32s::LEN;
        for reach in (0..POINTS.ilog2()).map(|stage| 1 << stage) {
            for group in points.chunks_exact_mut(2 * reach * width) {
                let (lower, upper) = group.split_at_mut(reach * width);
                let pairs = lower.chunks_exact_mut(width).zip(upper.chunks_exact_mut(width));
                for (k, (lower, upper)) in pairs.enumerate() {
                    let twiddle = self.twiddles[k * (POINTS / 2 / reach)];
                    let (re, im) = (load(simd, upper, 0), load(simd, upper, 1));
                    let turned = [
                        re.mul_sub(twiddle.re, im * twiddle.im),
                        re.mul_add(twiddle.im, im * twiddle.re),
                    ];
                    for (part, turned) in turned.into_iter().enumerate() {
                        let kept = load(simd, lower, part);
                        store::<S>(kept + turned, lower, part);
                        store::<S>(kept - turned, upper, part);
                    }
                }
            }
        }
    }

    /// Activates, pools and stores the outputs of the pairs from `first` on.
    #[inline(always)]
    fn finish<S: Simd>(&self, simd: S, points: &[f32], first: usize, output: &mut [f32]) {
        let pools = points.chunks_exact(self.pool * 2 * S::f32s::LEN);
        for (pooled, row) in pools.zip(output.chunks_exact_mut(2 * self.pairs)) {
            let halves: [&mut [f32]; 2] = row.split_at_mut(self.pairs).into();
            for (part, half) in halves.into_iter().enumerate() {
                let mut greatest = S::f32s::splat(simd, f32::NEG_INFINITY);
                for time in 0..self.pool {
                    let sum = load(simd, pooled, 2 * time + part);
                    greatest = greatest.max(sum.max(sum * self.slope));
                }
                store_first::<S>(greatest, &mut half[first..]);
            }
        }
    }
}

/// Where a bin lies in the order `[point][fold]`.
fn folded(bin: usize, stride: usize) -> usize {
    bin % POINTS * stride + bin / POINTS
}

/// Both halves of the spectrum of a block, with `level` after the end of `samples`.
///
/// That level bypasses the transform. Its rounding errors would put a ripple on silence, and the
/// norms would blow that up.
fn spectrum(forward: &dyn RealToComplex<f32>, samples: &[f32], level: f32) -> Vec<Complex32> {
    let len = forward.len();
    let mut block: Vec<_> = samples.iter().take(len).map(|sample| sample - level).collect();
    block.resize(len, 0.0);
    let mut bins = vec![Complex32::ZERO; len];
    let (lower, upper) = bins.split_at_mut(len / 2 + 1);
    forward.process(&mut block, lower).expect("the lengths are the transform's");
    upper.iter_mut().rev().zip(&lower[1..]).for_each(|(bin, mirror)| *bin = mirror.conj());
    bins[0] += level * len as f32;
    bins
}
