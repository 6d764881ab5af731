//! Segmentation's linear layers and log-softmax, for `cu/fast/classifier.cuh`.

use super::fast::GROUP;
use super::shared::{LSTM_UNITS, conv_flops, padded};
use super::{Builder, pack};
use crate::CLASSES;
use crate::cuda::program::Number::Float;
use crate::cuda::program::{Grid, Variant};
use crate::plan::{Activation, Op, Step};

/// A block's threads, and its rows.
const THREADS: usize = 128;
/// The channels before and after each layer.
const WIDTHS: [usize; 4] = [2 * LSTM_UNITS, LSTM_UNITS, LSTM_UNITS, CLASSES];

/// If `steps` are those, lowers them all.
pub fn lower<'a>(builder: &mut Builder<'_>, steps: &'a [Step]) -> Option<&'a [Step]> {
    let [layers @ .., last @ Step { op: Op::LogSoftmax, .. }] = steps else { return None };
    let convs = layers.iter().map(|step| match &step.op {
        Op::Conv(conv) => Some(conv),
        _ => None,
    });
    let convs = convs.collect::<Option<Vec<_>>>()?;
    let activation = convs[0].activation;
    assert!(convs.iter().map(|it| it.activation).eq([activation, activation, Activation::None]));

    let (input, output) = (builder.input(layers[0].input), builder.output(last.output, Float, 1));
    let (mut weights, mut bias, mut flops) = (Vec::new(), Vec::new(), 0);
    for (conv, widths) in convs.into_iter().zip(WIDTHS.windows(2)) {
        assert_eq!([conv.weights.len(), conv.bias.len()], [widths[0] * widths[1], widths[1]]);
        let (weight, outputs) = (pack::weight_of(conv), widths[1].next_multiple_of(GROUP));
        weights.extend(pack::operands(outputs, widths[0], 8, |channel, k| {
            // Of two steps' depth, a lane has four pairs that are 8 apart. They are its run.
            let (lane, pair) = (k % 8 / 2, k % GROUP / 8);
            weight(channel, 0, k / GROUP * GROUP + 8 * lane + 2 * pair + k % 2)
        }));
        bias.extend(padded(&conv.bias, outputs));
        flops += conv_flops(conv, output.shape);
    }
    let time = input.shape.time;
    let arguments = arguments![
        input,
        builder.weights(&weights),
        builder.weights(&bias),
        output,
        activation.slope(),
        time
    ];
    let grid = Grid { across: 1, rows: time, tile: THREADS };
    let kernel = Variant { kernel: "classifier", threads: THREADS, shared_bytes: 0, grid };
    builder.stage(&last.name, &[kernel], flops, arguments);
    builder.finishes(last.output);
    Some(&[])
}
