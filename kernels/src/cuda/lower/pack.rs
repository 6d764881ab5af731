//! Weights in the order in which the tensor cores take them. `cu/fast/tile.cuh` has the layouts.

use half::f16;

use super::fast::GROUP;
use crate::plan::{Affine, Conv};

/// Packs the right side of a product, whose `weight(channel, depth)` may be asked for any index
/// below the sizes given. Each lane's sums come out as `run` consecutive channels.
pub fn operands(
    channels: usize,
    depth: usize,
    run: usize,
    weight: impl Fn(usize, usize) -> f32,
) -> Vec<f16> {
    assert!(channels.is_multiple_of(16.max(4 * run)) && depth.is_multiple_of(16));
    let tiles_per_run = run / 2;
    let mut packed = Vec::with_capacity(channels * depth);
    for step in 0..depth / 16 {
        for pair in 0..channels / 16 {
            for lane in 0..32 {
                let (column, k) = (lane / 4, 16 * step + 2 * (lane % 4));
                for tile in [2 * pair, 2 * pair + 1] {
                    let channel = (tile / tiles_per_run * 4 + column / 2) * run
                        + tile % tiles_per_run * 2
                        + column % 2;
                    packed.extend(
                        [k, k + 1, k + 8, k + 9].map(|k| f16::from_f32(weight(channel, k))),
                    );
                }
            }
        }
    }
    packed
}

/// Rearranges [`operands`] for a warpgroup, which takes each word of all 32 lanes together.
pub fn for_warpgroup(packed: &[f16]) -> Vec<f16> {
    let source = |at: usize| at / 256 * 256 + at / 2 % 32 * 8 + at / 64 % 4 * 2 + at % 2;
    (0..packed.len()).map(|at| packed[source(at)]).collect()
}

/// Packs a convolution, padded to so many channels, as `[32 inputs][tap]` and in runs of 8.
pub fn conv(conv: &Conv, inputs: usize, outputs: usize) -> Vec<f16> {
    let (taps, weight) = (conv.time.taps * conv.band.taps, weight_of(conv));
    operands(outputs, taps * inputs, 8, |channel, k| {
        weight(channel, k / GROUP % taps, k / GROUP / taps * GROUP + k % GROUP)
    })
}

/// Packs 16 rows of the left side of a product, as `[step][lane]`.
pub fn left_operands(
    depth: usize,
    weight: impl Fn(usize, usize) -> f32,
) -> impl Iterator<Item = f16> {
    (0..16 * depth).map(move |at| {
        let (step, lane, word, half) = (at / 256, at / 8 % 32, at / 2 % 4, at % 2);
        f16::from_f32(weight(
            lane / 4 + 8 * (word % 2),
            16 * step + 2 * (lane % 4) + 8 * (word / 2) + half,
        ))
    })
}

/// Looks a convolution's weights up by output channel, tap and input channel. Padding is zero.
pub fn weight_of(conv: &Conv) -> impl Fn(usize, usize, usize) -> f32 {
    let (outputs, taps) = (conv.bias.len(), conv.time.taps * conv.band.taps);
    let inputs = conv.weights.len() / (outputs * taps);
    move |output, tap, input| {
        let exists = output < outputs && tap < taps && input < inputs;
        if exists { conv.weights[(output * taps + tap) * inputs + input] } else { 0.0 }
    }
}

/// Scales and shifts of some channels, 8 of each in turn. Padding is zero.
pub fn before(affine: &Affine, channels: std::ops::Range<usize>) -> Vec<f16> {
    let eight = |values: &[f32], first: usize| -> [f16; 8] {
        std::array::from_fn(|i| values.get(first + i).copied().map_or(f16::ZERO, f16::from_f32))
    };
    channels
        .step_by(8)
        .flat_map(|first| [eight(&affine.scale, first), eight(&affine.shift, first)])
        .flatten()
        .collect()
}
