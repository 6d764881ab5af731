//! What the exact and the fast lowering have in common.

use std::f64::consts::TAU;

use super::Builder;
use crate::BANK_FRAMES;
use crate::cuda::program::{Argument, Grid, Number, Place, Variant};
use crate::plan::{
    Activation, Affine, Axis, BANDS, Conv, EmbedderPlan, Feed, FilterBank, Lstm, Shape, Step,
};

/// The block of the kernels that sum by channel.
pub const CHANNEL_THREADS: usize = 960;
pub const LSTM_UNITS: usize = 128;
/// Gates of one direction of an LSTM layer.
pub const GATES: usize = 4 * LSTM_UNITS;
/// The arithmetic of a layer's recurrence, for one time.
pub const RECURRENCE_FLOPS: usize = 2 * 2 * GATES * LSTM_UNITS;

/// Each channel's scale and shift side by side, and zeros up to `channels`.
pub fn interleave(affine: &Affine, channels: usize) -> Vec<f32> {
    padded(
        &affine
            .scale
            .iter()
            .zip(&affine.shift)
            .flat_map(|(&scale, &shift)| [scale, shift])
            .collect::<Vec<_>>(),
        2 * channels,
    )
}

pub fn padded(values: &[f32], len: usize) -> Vec<f32> {
    values.iter().copied().chain(std::iter::repeat(0.0)).take(len).collect()
}

/// Turns a matrix of `rows` rows.
pub fn transpose(values: &[f32], rows: usize) -> Vec<f32> {
    let columns = values.len() / rows;
    (0..values.len()).map(|at| values[at % rows * columns + at / rows]).collect()
}

pub fn conv_flops(conv: &Conv, output: Shape) -> usize {
    2 * conv.weights.len() * output.time * conv.pool * output.bands
}

/// The kernels' `Geometry`, with the channels in view rounded up to a multiple of `multiple`.
pub fn geometry(
    conv: &Conv,
    input: Place,
    output: Place,
    multiple: usize,
) -> impl Iterator<Item = Argument> {
    let extent = |Place { shape, pitch, .. }| {
        [shape.time, shape.bands, pitch, shape.channels.next_multiple_of(multiple)]
    };
    let axis = |Axis { taps, stride, dilation, padding }| [taps, stride, dilation, padding];
    [extent(input), extent(output), axis(conv.time), axis(conv.band)]
        .into_iter()
        .flatten()
        .map(Argument::from)
}

/// The inputs' part of both directions' gates, as one linear layer. `source` gives for each of a
/// direction's outputs the row that it takes, and a factor.
pub fn projection(directions: &[Lstm; 2], source: impl Fn(usize) -> (usize, f32)) -> Conv {
    let (mut weights, mut bias) = (Vec::new(), Vec::new());
    for lstm in directions {
        assert_eq!(lstm.bias.len(), GATES);
        let inputs = lstm.input.len() / GATES;
        for (row, factor) in (0..GATES).map(&source) {
            weights
                .extend(lstm.input[row * inputs..][..inputs].iter().map(|weight| weight * factor));
            bias.push(lstm.bias[row] * factor);
        }
    }
    let (time, band) = (Axis::POINT, Axis::POINT);
    Conv {
        before: None,
        time,
        band,
        weights,
        bias,
        residual: None,
        activation: Activation::None,
        pool: 1,
    }
}

/// Fills an embedder's input from the rings.
pub fn filter_bank(builder: &mut Builder<'_>, embedder: &EmbedderPlan) {
    const FRAMES_PER_BLOCK: usize = 4;
    /// An FFT of n real samples takes 2.5 n log2(n) operations.
    const FFT_FLOPS: usize = 5 * FilterBank::FFT / 2 * FilterBank::FFT.ilog2() as usize;
    let FilterBank { taper, bands } = &embedder.bank;
    let twiddles =
        (0..FilterBank::FFT / 2).map(|k| (-TAU * k as f64 / FilterBank::FFT as f64).sin_cos());
    let twiddles: Vec<f32> = twiddles.flat_map(|(sin, cos)| [cos as f32, sin as f32]).collect();
    let spans = Vec::from_iter(bands.iter().map(|it| [it.first as u32, it.weights.len() as u32]));
    let width = bands.iter().map(|band| band.weights.len()).max().unwrap_or(0);
    let triangles: Vec<f32> = bands.iter().flat_map(|band| padded(&band.weights, width)).collect();

    let (view, rows) = (builder.whole(0), embedder.feed.frames());
    let bank = builder.output(view, Number::Float, 1);
    let arguments = arguments![
        Argument::Sources,
        Argument::Rings,
        (embedder.feed == Feed::Piece).then_some(Argument::Table),
        builder.weights(taper),
        builder.weights(&twiddles),
        builder.weights(&spans),
        builder.weights(&transpose(&triangles, BANDS)),
        bank,
        rows,
        BANK_FRAMES - rows,
    ];
    let kernel =
        Variant::per_item("filter_bank", 32 * FRAMES_PER_BLOCK, rows.div_ceil(FRAMES_PER_BLOCK));
    builder.stage("bank", &[kernel], rows * FFT_FLOPS, arguments).work.bytes_per_run +=
        4 * rows * FilterBank::SHIFT;
    builder.stage(
        "bank",
        &[Variant::per_item("centre", CHANNEL_THREADS, 1)],
        0,
        arguments![bank, rows],
    );
    builder.finishes(view);
}

pub fn statistics(builder: &mut Builder<'_>, step: &Step) {
    const THREADS: usize = 128;
    builder.per_piece = matches!(builder.feed, Some(Feed::Span(_)));
    let input = builder.input(step.input);
    let output = builder.output(step.output, input.number, 1);
    let (width, parts) = (input.shape.bands * input.pitch, output.shape.time);
    assert_eq!(2 * width, output.pitch);
    let kernel = if input.number == Number::Half { "half_statistics" } else { "statistics" };
    let arguments = arguments![
        input,
        builder.per_piece.then_some(Argument::Table),
        output,
        input.shape.time / parts,
        width,
        parts
    ];
    let grid = Grid { across: width.div_ceil(THREADS), rows: parts, tile: 1 };
    builder.stage(
        &step.name,
        &[Variant { kernel, threads: THREADS, shared_bytes: 0, grid }],
        0,
        arguments,
    );
}
