//! One of CAM++'s blocks of dense layers, for `cu/fast/dense.cuh`.

use bytemuck::cast_slice;

use super::shared::conv_flops;
use super::{Builder, pack};
use crate::cuda::Tier;
use crate::cuda::program::{Argument, Variant};
use crate::plan::{Conv, Gate, Linear, Op, Step};

const BOTTLENECK: usize = 128;
const GROWTH: usize = 32;
/// Input channels in a `Slice`.
const SLICE: usize = 64;
const MOST_TIMES: usize = 80;
const GREATEST_DILATION: usize = 2;
const GATE_HIDDEN: usize = 64;
/// The size of the kernels' `Gating`: two layers of halves, and three biases of floats.
const GATING_BYTES: usize =
    2 * GATE_HIDDEN * (BOTTLENECK + GROWTH) + 4 * (GATE_HIDDEN + 2 * GROWTH);

/// Lowers the run of layers that `steps` begins with, and returns the other steps.
pub fn lower<'a>(builder: &mut Builder<'_>, steps: &'a [Step], tier: Tier) -> &'a [Step] {
    let layers: Vec<(&Conv, &Conv, &Gate)> = steps
        .chunks_exact(2)
        .map_while(|pair| match (&pair[0].op, &pair[1].op) {
            (Op::Conv(squeeze), Op::Gated { conv, gate }) => Some((squeeze, conv, gate)),
            _ => None,
        })
        .collect();
    let (own, rest) = steps.split_at(2 * layers.len());
    let (first, view) = (own[0].input, builder.whole(own[0].input.buffer));
    let (block, dilation) = (builder.input(view), layers[0].1.time.dilation);
    assert!(block.shape.time <= MOST_TIMES && dilation <= GREATEST_DILATION);
    assert!(first.channels >= 2 * SLICE && first.channels + GROWTH * layers.len() == block.pitch);

    let (mut weights, mut flops) = (Vec::new(), 0);
    for (squeeze, local, gate) in layers {
        assert_eq!(
            (squeeze.bias.len(), local.bias.len(), local.time.dilation),
            (BOTTLENECK, GROWTH, dilation)
        );
        pack_layer(squeeze, local, gate, &mut weights);
        flops += conv_flops(squeeze, block.shape) + conv_flops(local, block.shape);
    }
    let arguments = arguments![
        block,
        builder.weights(&weights),
        Argument::Counters,
        block.shape.time,
        block.pitch,
        first.channels,
        dilation
    ];
    let shared_bytes = if tier == Tier::Sm75 { 0 } else { GATING_BYTES };
    let variants = [
        Variant::per_item("dense_block", 128, 1),
        Variant { shared_bytes, ..Variant::per_item("dense_layers", 128, own.len() / 2) },
    ];
    builder.stage(&own[own.len() - 1].name, &variants, flops, arguments).kind =
        "dense block".into();
    builder.finishes(view);
    rest
}

/// Appends the layer's `Slice`s and its `Tail`.
fn pack_layer(squeeze: &Conv, local: &Conv, gate: &Gate, packed: &mut Vec<u8>) {
    let before = squeeze.before.as_ref().expect("a dense layer begins with its norm");
    let weight = pack::weight_of(squeeze);
    for first in (0..before.scale.len()).step_by(SLICE) {
        packed.extend_from_slice(cast_slice(&pack::before(before, first..first + SLICE)));
        packed.extend_from_slice(cast_slice(&pack::operands(
            BOTTLENECK,
            SLICE,
            4,
            |channel, k| weight(channel, 0, first + k),
        )));
    }
    packed.extend_from_slice(cast_slice(&squeeze.bias));

    let weight = pack::weight_of(local);
    let taps = pack::operands(GROWTH, 3 * BOTTLENECK, 8, |channel, k| {
        weight(channel, k / BOTTLENECK, k % BOTTLENECK)
    });
    packed.extend_from_slice(cast_slice(&taps));
    packed.extend_from_slice(cast_slice(&local.bias));
    for Linear { weights, bias } in [&gate.reduce, &gate.expand] {
        let inputs = weights.len() / bias.len();
        packed.extend_from_slice(cast_slice(&pack::operands(
            bias.len(),
            inputs,
            2,
            |channel, k| weights[channel * inputs + k],
        )));
        packed.extend_from_slice(cast_slice(bias));
    }
}
