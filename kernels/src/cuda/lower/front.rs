//! Segmentation's norms and pooled convolutions, for `cu/fast/front.cuh` and `sinc.cuh`.

use std::cmp::Ordering;

use half::f16;

use super::shared::{CHANNEL_THREADS, conv_flops, interleave, padded};
use super::{Builder, pack};
use crate::WINDOW;
use crate::cuda::Tier;
use crate::cuda::program::Number::{Float, Half};
use crate::cuda::program::{Argument, Place, Variant};
use crate::plan::{Activation, Affine, Conv, Op, Shape, Step};

/// Pooled times in a stretch.
const TIMES: usize = 64;
const THREADS: usize = 128;
/// Blocks that sum a window's samples.
const WAVE_BLOCKS: usize = 25;

/// Lowers all the norms, and the convolutions between them. Returns the other steps.
pub fn lower<'a>(builder: &mut Builder<'_>, steps: &'a [Step], tier: Tier) -> &'a [Step] {
    let mut moments = sinc(builder, &steps[0], &steps[1], tier);
    let mut rest = &steps[2..];
    loop {
        let (norm, next) = (&rest[0], &rest[1]);
        let (affine, activation) = as_norm(norm);
        let input = builder.input(norm.input);
        let scales = scales(builder, &norm.name, moments, affine, input.shape.time);
        if let Op::Conv(conv) = &next.op {
            moments = pooled(builder, norm, next, conv, scales, tier);
            rest = &rest[2..];
        } else {
            let output = builder.output(norm.output, Half, input.pitch);
            let kernel = Variant::per_item(
                "normalise",
                256,
                (input.shape.time * input.pitch / 8).div_ceil(256),
            );
            let arguments = arguments![
                input,
                scales,
                output,
                activation.slope(),
                input.shape.time,
                input.pitch
            ];
            builder.stage(&norm.name, &[kernel], 0, arguments);
            builder.finishes(norm.output);
            return &rest[1..];
        }
    }
}

fn as_norm(step: &Step) -> (&Affine, Activation) {
    let Op::Norm { affine, activation } = &step.op else { unreachable!("{} is a norm", step.name) };
    (affine, *activation)
}

/// A tensor of two floats for each of `blocks` blocks and `channels` channels.
fn pairs(builder: &mut Builder<'_>, blocks: usize, channels: usize) -> Place {
    builder.scratch(Shape { time: blocks, bands: channels, channels: 2 }, Float)
}

fn scales(
    builder: &mut Builder<'_>,
    name: &str,
    moments: Place,
    affine: &Affine,
    time: usize,
) -> Place {
    let Shape { time: blocks, bands: channels, .. } = moments.shape;
    let scales = pairs(builder, 1, channels);
    let arguments = arguments![
        moments,
        builder.weights(&interleave(affine, channels)),
        scales,
        blocks,
        time,
        channels
    ];
    builder.stage(name, &[Variant::per_item("norm_scales", CHANNEL_THREADS, 1)], 0, arguments);
    scales
}

/// A convolution's launch and its weights, as `front_weights.cuh` has them in a tier.
fn launch(
    kernel: &'static str,
    stretches: usize,
    weights: Vec<f16>,
    tier: Tier,
) -> (Variant, Vec<f16>) {
    const ROUNDS: usize = 2;
    if tier != Tier::Sm90 {
        return (Variant::per_item(kernel, THREADS, stretches), weights);
    }
    assert!(stretches.is_multiple_of(ROUNDS));
    let shared_bytes = size_of_val(&weights[..]);
    let variant =
        Variant { shared_bytes, ..Variant::per_item(kernel, THREADS, stretches / ROUNDS) };
    (variant, pack::for_warpgroup(&weights))
}

/// The tap at a place in the depth of `sinc.cuh`'s product.
fn sinc_tap(k: usize) -> usize {
    const TENS: usize = 13;
    let (step, half, column) = (k / 16, k / 8 % 2, k / 2 % 4);
    match step.checked_sub(TENS) {
        None => 10 * step + 4 * half + column,
        Some(step) => 20 * (2 * step + half) + 8 + column / 2 * 10 + column % 2,
    }
}

/// Returns the output's moments.
fn sinc(builder: &mut Builder<'_>, norm: &Step, step: &Step, tier: Tier) -> Place {
    /// Taps up to the centre, padded.
    const DEPTH: usize = 128;
    const FINE_GAIN: f32 = 32.0;
    let Op::Conv(conv) = &step.op else { unreachable!("{} is a convolution", step.name) };
    let (affine, filters) = (as_norm(norm).0, conv.bias.len());
    assert_eq!((filters, conv.time.taps, conv.time.stride, conv.pool), (80, 251, 10, 3));
    assert_eq!(conv.activation, Activation::Abs);

    let wave = pairs(builder, WAVE_BLOCKS, 1);
    let kernel = Variant::per_item("wave_moments", 256, WAVE_BLOCKS);
    builder
        .stage(&norm.name, &[kernel], 0, arguments![Argument::Sources, Argument::Rings, wave])
        .work
        .bytes_per_run += 4 * WINDOW;
    // The norm's own shift is several times its scale, and would take the samples' low bits with
    // it. So both are applied to the sums instead.
    let scales =
        scales(builder, &norm.name, wave, &Affine { scale: vec![1.0], shift: vec![0.0] }, WINDOW);
    let responses = conv.weights.chunks(conv.time.taps).map(|taps| taps.iter().sum::<f32>());
    let bias: Vec<f32> = responses
        .zip(&conv.bias)
        .map(|(response, bias)| bias + affine.shift[0] * response)
        .collect();
    let (weight, centre) = (pack::weight_of(conv), conv.time.taps / 2);
    let weights = pack::operands(filters, 2 * DEPTH, 2, |filter, k| {
        let (tap, sign) = (sinc_tap(k), if 2 * filter < filters { 1.0 } else { -1.0 });
        assert_eq!(weight(filter, tap, 0), sign * weight(filter, 2 * centre - tap, 0));
        let whole = match tap.cmp(&centre) {
            Ordering::Less => weight(filter, tap, 0),
            // The centre is its own mirror, and so is added twice.
            Ordering::Equal => weight(filter, tap, 0) / 2.0,
            Ordering::Greater => 0.0,
        };
        let coarse = f16::from_f32(whole - whole / FINE_GAIN).to_f32();
        if k % 2 == 0 { coarse } else { whole - coarse }
    });

    let output = builder.output(step.output, Half, 16);
    let stretches = output.shape.time.div_ceil(TIMES);
    let (kernel, weights) = launch("sinc", stretches, weights, tier);
    let moments = pairs(builder, stretches, filters);
    let arguments = arguments![
        Argument::Sources,
        Argument::Rings,
        scales,
        builder.weights(&weights),
        builder.weights(&bias),
        output,
        moments,
        affine.scale[0],
        output.shape.time,
    ];
    builder
        .stage(&step.name, &[kernel], conv_flops(conv, output.shape), arguments)
        .work
        .bytes_per_run += 4 * WINDOW;
    builder.finishes(step.output).rests = bias.iter().map(|bias| bias.abs()).collect();
    moments
}

/// Returns the output's moments.
fn pooled(
    builder: &mut Builder<'_>,
    norm: &Step,
    step: &Step,
    conv: &Conv,
    scales: Place,
    tier: Tier,
) -> Place {
    let (input, (affine, activation)) = (builder.input(norm.input), as_norm(norm));
    let rests: Vec<f32> =
        affine.shift.iter().map(|&shift| shift.max(activation.slope() * shift)).collect();
    let output = builder.output(step.output, Half, 16);
    let kernel = match (input.pitch, output.pitch, conv.time.taps, conv.pool, conv.activation) {
        (80, 64, 5, 3, Activation::None) => "pooled_80",
        (64, 64, 5, 3, Activation::None) => "pooled_64",
        _ => unreachable!("{} is one of segmentation's convolutions", step.name),
    };
    let weight = pack::weight_of(conv);
    let weights = pack::operands(output.pitch, conv.time.taps * input.pitch, 2, |channel, k| {
        weight(channel, k / input.pitch, k % input.pitch)
    });
    let stretches = output.shape.time.div_ceil(TIMES);
    let (kernel, weights) = launch(kernel, stretches, weights, tier);
    let moments = pairs(builder, stretches, output.pitch);
    let arguments = arguments![
        input,
        scales,
        builder.weights(&padded(&rests, input.pitch)),
        builder.weights(&weights),
        output,
        moments,
        activation.slope(),
        input.shape.time,
        output.shape.time,
    ];
    builder.stage(&step.name, &[kernel], conv_flops(conv, output.shape), arguments);
    let filters = conv.weights.chunks(conv.time.taps * rests.len()).zip(&conv.bias);
    let at_rest = |filter: &[f32]| {
        filter.iter().zip(rests.iter().cycle()).map(|(weight, rest)| weight * rest).sum::<f32>()
    };
    builder.finishes(step.output).rests =
        filters.map(|(filter, bias)| bias + at_rest(filter)).collect();
    moments
}
