//! An LSTM layer: a linear layer and `cu/fast/lstm.cuh`, or `cu/hopper/lstm_layer.cuh` for both.

use super::fast::{VECTOR, convolve};
use super::shared::{self, GATES, LSTM_UNITS, RECURRENCE_FLOPS, conv_flops};
use super::{Builder, pack};
use crate::cuda::Tier;
use crate::cuda::program::Number::Half;
use crate::cuda::program::{EVERY_CLASS, Grid, Place, Variant};
use crate::plan::{Conv, Lstm, Shape, Step};

/// The steps in a round of `lstm.cuh`'s loop.
const AHEAD: usize = 4;
/// From this batch class on, Hopper runs a whole layer in one kernel. That takes longer, on far
/// fewer multiprocessors, and batches get this large only when others wait for those.
const WHOLE_LAYER_CLASS: usize = 128;

/// A sigmoid is computed from the tanh of half its argument. Gate 2 is a tanh itself.
fn factor(gate: usize) -> f32 {
    if gate == 2 { 1.0 } else { 0.5 }
}

fn recurrent_weight(lstm: &Lstm, gate: usize, unit: usize, k: usize) -> f32 {
    lstm.recurrent[(gate * LSTM_UNITS + unit) * LSTM_UNITS + k] * factor(gate)
}

pub fn lower(builder: &mut Builder<'_>, step: &Step, directions: &[Lstm; 2], tier: Tier) {
    let (input, output) = (builder.input(step.input), builder.output(step.output, Half, 1));
    let projection = shared::projection(directions, |column| {
        (column % 4 * LSTM_UNITS + column / 4, factor(column % 4))
    });
    if tier == Tier::Sm90 {
        builder.classes = WHOLE_LAYER_CLASS..EVERY_CLASS.end;
        whole_layer(builder, &step.name, directions, &projection, input, output);
        builder.classes = EVERY_CLASS.start..WHOLE_LAYER_CLASS;
    }
    let projected = builder.scratch(Shape { channels: 2 * GATES, ..input.shape }, Half);
    convolve(builder, &step.name, &projection, input, projected, tier);
    recurrence(builder, &step.name, directions, projected, output);
    builder.classes = EVERY_CLASS;
}

fn recurrence(
    builder: &mut Builder<'_>,
    name: &str,
    directions: &[Lstm; 2],
    projected: Place,
    output: Place,
) {
    let time = output.shape.time;
    assert!(time > AHEAD && time % AHEAD == 1);
    let mut weights = Vec::new();
    for lstm in directions {
        for (warp, gate) in
            (0..LSTM_UNITS / 16).flat_map(|warp| (0..4).map(move |gate| (warp, gate)))
        {
            weights.extend(pack::left_operands(LSTM_UNITS, |row, k| {
                recurrent_weight(lstm, gate, 16 * warp + row % 8 * 2 + row / 8, k)
            }));
        }
    }
    let variants = [("lstm_8", 8), ("lstm_4", 4), ("lstm_2", 2)].map(|(kernel, tile)| Variant {
        kernel,
        threads: 256,
        shared_bytes: 0,
        grid: Grid { across: 2, rows: 1, tile },
    });
    let arguments = arguments![projected, builder.weights(&weights), output, time];
    builder.stage(name, &variants, time * RECURRENCE_FLOPS, arguments).kind = "lstm".into();
}

fn whole_layer(
    builder: &mut Builder<'_>,
    name: &str,
    directions: &[Lstm; 2],
    projection: &Conv,
    input: Place,
    output: Place,
) {
    const ITEMS: usize = 32;
    /// Of which the inputs are in shared memory.
    const TIMES: usize = 8;
    let (depth, time) = (input.pitch, input.shape.time);
    let kernel = match depth {
        64 => "lstm_layer_64",
        256 => "lstm_layer_256",
        _ => unreachable!("{name} is one of segmentation's layers"),
    };
    let (input_weight, mut weights) = (pack::weight_of(projection), Vec::new());
    for (direction, lstm) in directions.iter().enumerate() {
        for (warp, tile) in (0..LSTM_UNITS / 8).flat_map(|warp| [(warp, 0), (warp, 1)]) {
            weights.extend(pack::left_operands(depth + LSTM_UNITS, |row, k| {
                let (gate, unit) = (2 * tile + row / 8, 8 * warp + row % 8);
                match k.checked_sub(depth) {
                    None => input_weight(direction * GATES + 4 * unit + gate, 0, k),
                    Some(k) => recurrent_weight(lstm, gate, unit, k),
                }
            }));
        }
    }
    // The inputs, two hidden states, the block's biases and the barriers.
    let shared_bytes = ITEMS * Half.bytes() * (TIMES * depth + 2 * LSTM_UNITS) + 2 * GATES + VECTOR;
    let grid = Grid { across: 4, rows: 1, tile: ITEMS };
    let arguments = arguments![
        input,
        builder.weights(&weights),
        builder.weights(&projection.bias),
        output,
        time
    ];
    let flops = conv_flops(projection, output.shape) + time * RECURRENCE_FLOPS;
    builder.stage(name, &[Variant { kernel, threads: 256, shared_bytes, grid }], flops, arguments);
}
