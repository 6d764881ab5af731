//! The exact mode: floats throughout, and one or two plain kernels for each step.

use super::Builder;
use super::shared::{self, CHANNEL_THREADS, GATES, RECURRENCE_FLOPS, interleave, transpose};
use crate::WINDOW;
use crate::cuda::program::Number::Float;
use crate::cuda::program::{Argument, Grid, Place, Variant};
use crate::plan::{Conv, Gate, Linear, Lstm, Op, Shape, Step};

/// Fills segmentation's input from the rings.
pub fn gather(builder: &mut Builder<'_>) {
    let view = builder.whole(0);
    let arguments = arguments![Argument::Sources, Argument::Rings, builder.output(view, Float, 1)];
    builder
        .stage("window", &[Variant::per_item("gather", 256, 64)], 0, arguments)
        .work
        .bytes_per_run += 4 * WINDOW;
    builder.finishes(view);
}

/// Lowers the first of `steps`, and returns the others.
pub fn lower<'a>(builder: &mut Builder<'_>, steps: &'a [Step]) -> &'a [Step] {
    let step = &steps[0];
    let input = builder.input(step.input);
    match &step.op {
        Op::Conv(conv) => {
            let output = builder.output(step.output, Float, 1);
            convolve(builder, &step.name, conv, None, input, output);
        }
        Op::Gated { conv, gate } => {
            let gates = gates(builder, &step.name, gate, input);
            let output = builder.output(step.output, Float, 1);
            convolve(builder, &step.name, conv, Some(gates), input, output);
        }
        Op::Norm { affine, activation } => {
            let Shape { time, channels, .. } = input.shape;
            assert!(CHANNEL_THREADS.is_multiple_of(channels));
            let (affine, output) = (
                builder.weights(&interleave(affine, channels)),
                builder.output(step.output, Float, 1),
            );
            let arguments = arguments![input, affine, output, activation.slope(), time, channels];
            builder.stage(
                &step.name,
                &[Variant::per_item("instance_norm", CHANNEL_THREADS, 1)],
                0,
                arguments,
            );
        }
        Op::Lstm(directions) => lstm(builder, step, directions, input),
        Op::Statistics => shared::statistics(builder, step),
        Op::LogSoftmax => log_softmax(builder, step),
    }
    builder.finishes(step.output);
    &steps[1..]
}

fn convolve(
    builder: &mut Builder<'_>,
    name: &str,
    conv: &Conv,
    gates: Option<Place>,
    input: Place,
    output: Place,
) {
    const TILE: usize = 64;
    let mut arguments = arguments![
        input,
        builder.weights(&transpose(&conv.weights, conv.bias.len())),
        builder.weights(&conv.bias),
        conv.before
            .as_ref()
            .map(|affine| builder.weights(&interleave(affine, input.shape.channels))),
        conv.residual.map(|buffer| builder.input(builder.whole(buffer))),
        gates,
        output,
        conv.activation.slope(),
    ];
    arguments.extend(shared::geometry(conv, input, output, 1).chain([conv.pool.into()]));
    let Shape { time, bands, channels } = output.shape;
    let grid = Grid { across: channels.div_ceil(TILE), rows: time * bands, tile: TILE };
    let kernel = Variant { kernel: "conv", threads: 256, shared_bytes: 0, grid };
    builder.stage(name, &[kernel], shared::conv_flops(conv, output.shape), arguments);
}

fn gates(
    builder: &mut Builder<'_>,
    name: &str,
    Gate { reduce, expand }: &Gate,
    input: Place,
) -> Place {
    assert_eq!((input.pitch, reduce.bias.len(), expand.bias.len()), (128, 64, 32));
    let gates = builder.scratch(Shape { time: 1, bands: 1, channels: expand.bias.len() }, Float);
    let mut layer = |Linear { weights, bias }: &Linear| {
        builder.weights(&[&transpose(weights, bias.len())[..], bias].concat())
    };
    let arguments = arguments![input, layer(reduce), layer(expand), gates, input.shape.time];
    builder.stage(name, &[Variant::per_item("gate", input.pitch, 1)], 0, arguments);
    gates
}

fn lstm(builder: &mut Builder<'_>, step: &Step, directions: &[Lstm; 2], input: Place) {
    let time = input.shape.time;
    let projected = builder.scratch(Shape { time, bands: 1, channels: 2 * GATES }, Float);
    convolve(
        builder,
        &step.name,
        &shared::projection(directions, |row| (row, 1.0)),
        None,
        input,
        projected,
    );
    let recurrent: Vec<f32> =
        directions.iter().flat_map(|lstm| transpose(&lstm.recurrent, GATES)).collect();
    let arguments = arguments![
        projected,
        builder.weights(&recurrent),
        builder.output(step.output, Float, 1),
        time
    ];
    builder.stage(
        &step.name,
        &[Variant::per_item("lstm", GATES, 2)],
        time * RECURRENCE_FLOPS,
        arguments,
    );
}

fn log_softmax(builder: &mut Builder<'_>, step: &Step) {
    const THREADS: usize = 128;
    let (input, output) = (builder.input(step.input), builder.output(step.output, Float, 1));
    let Shape { time, channels, .. } = input.shape;
    let kernel = Variant::per_item("log_softmax", THREADS, time.div_ceil(THREADS));
    builder.stage(&step.name, &[kernel], 0, arguments![input, output, time, input.pitch, channels]);
}
