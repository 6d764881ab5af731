//! A residual block of 32 channels, for `cu/fast/residual.cuh` and `cu/hopper/residual.cuh`.

use super::fast::{GROUP, VECTOR};
use super::shared::conv_flops;
use super::{Builder, pack};
use crate::cuda::Tier;
use crate::cuda::program::Number::Half;
use crate::cuda::program::{Grid, Variant};
use crate::plan::{Activation, Axis, Conv, Op, Step};

/// Times that a thread block computes.
const TIMES: usize = 30;
/// Both rings of lines.
const SHARED_BYTES: usize = (16 + 4) * (TIMES + 4) * 5 * VECTOR;
/// The same two for Hopper's kernel.
const GROUP_ROWS: usize = 60;
const GROUP_LINES_BYTES: usize = (8 + 2) * (GROUP_ROWS + 4) * 5 * VECTOR;
const SQUARE: Axis = Axis { taps: 3, padding: 1, ..Axis::POINT };

/// If `steps` begin with such a block, lowers it and returns the others.
pub fn lower<'a>(builder: &mut Builder<'_>, steps: &'a [Step], tier: Tier) -> Option<&'a [Step]> {
    let conv = |index: usize| match &steps.get(index)?.op {
        Op::Conv(conv) if conv.bias.len() == GROUP && steps[index].input.channels == GROUP => {
            Some(conv)
        }
        _ => None,
    };
    let (first, shortcut) = (conv(0)?, conv(1).filter(|conv| conv.time.taps == 1));
    let (own, rest) = steps.split_at(2 + usize::from(shortcut.is_some()));
    let (second, last) = (conv(own.len() - 1)?, &own[own.len() - 1]);
    let (stride, added) = (first.band.stride, second.residual?);
    assert_eq!(added, if shortcut.is_some() { own[1].output.buffer } else { own[0].input.buffer });
    assert_eq!(
        [first.time, first.band, second.time, second.band],
        [SQUARE, Axis { stride, ..SQUARE }, SQUARE, SQUARE]
    );
    assert!(stride <= 2 && [first.activation, second.activation] == [Activation::Relu; 2]);

    let mut weights = [first, second].map(|conv| pack::conv(conv, GROUP, GROUP)).concat();
    let mut bias = [&first.bias[..], &second.bias].concat();
    if let Some(shortcut) = shortcut {
        weights.extend(pack::conv(shortcut, GROUP, GROUP));
        bias[GROUP..].iter_mut().zip(&shortcut.bias).for_each(|(bias, added)| *bias += added);
    } else {
        weights.extend(pack::operands(GROUP, GROUP, 8, |channel, k| f32::from(channel == k)));
    }

    let (input, output) = (builder.input(own[0].input), builder.output(last.output, Half, GROUP));
    assert_eq!(input.shape.bands, stride * output.shape.bands);
    let arguments = arguments![
        input,
        builder.weights(&weights),
        builder.weights(&bias),
        output,
        output.shape.time,
        output.shape.bands,
        stride,
    ];
    let mut variants = [("residual_1", 1), ("residual_10", 10)].map(|(kernel, parts)| Variant {
        shared_bytes: SHARED_BYTES,
        ..Variant::per_item(kernel, 128, parts * output.shape.time.div_ceil(TIMES))
    });
    if tier == Tier::Sm90 {
        variants[0].shared_bytes = GROUP_LINES_BYTES + size_of_val(&weights[..]);
        variants[0].grid = Grid { across: 1, rows: output.shape.time + 1, tile: GROUP_ROWS };
    }
    let convs = [first, second].into_iter().chain(shortcut);
    let flops = convs.map(|conv: &Conv| conv_flops(conv, output.shape)).sum();
    builder.stage(&last.name, &variants, flops, arguments).kind =
        format!("residual block of {}x{}", output.shape.time, output.shape.bands);
    builder.finishes(last.output);
    Some(rest)
}
