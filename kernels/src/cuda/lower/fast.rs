//! The fast mode: halves between the steps, and several steps in one kernel where that saves traffic.

use super::shared::{self, padded, transpose};
use super::{Builder, classifier, dense, front, lstm, pack, residual};
use crate::cuda::Tier;
use crate::cuda::program::Number::{Float, Half};
use crate::cuda::program::{Grid, Place, Variant};
use crate::plan::{Activation, Axis, BANDS, Conv, Op, Shape, Step};

/// The convolution kernels work on channels in groups of this many.
pub const GROUP: usize = 32;
/// Bytes in the kernels' unit of memory.
pub const VECTOR: usize = 16;

/// The kernels of `gemm.cuh`: name, rows, columns, threads, and whether it applies `Conv::before`.
const GEMMS: [(&str, usize, usize, usize, bool); 6] = [
    ("gemm_128x128", 128, 128, 256, false),
    ("gemm_128x64", 128, 64, 128, false),
    ("gemm_128x32", 128, 32, 128, false),
    ("gemm_64x64", 64, 64, 128, false),
    ("norm_gemm_128x128", 128, 128, 128, true),
    ("norm_gemm_64x64", 64, 64, 128, true),
];
/// The kernels of `linear.cuh`: name, depth, rows and columns.
const LINEARS: [(&str, usize, usize, usize); 3] = [
    ("linear_64x256", 64, 608, 256),
    ("linear_256x256", 256, 1184, 256),
    ("linear_256x128", 256, 608, 128),
];
/// The kernels of `patch.cuh`: name and columns.
const PATCHES: [(&str, usize); 2] = [("patch_32", 32), ("patch_64", 64)];

/// Lowers as many of `steps` as one kernel does, and returns the others.
pub fn lower<'a>(builder: &mut Builder<'_>, steps: &'a [Step], tier: Tier) -> &'a [Step] {
    if let Some(rest) =
        residual::lower(builder, steps, tier).or_else(|| classifier::lower(builder, steps))
    {
        return rest;
    }
    let (step, next) = (&steps[0], steps.get(1).map(|step| &step.op));
    match (&step.op, next) {
        (Op::Norm { .. }, _) => return front::lower(builder, steps, tier),
        (Op::Conv(_), Some(Op::Gated { .. })) => return dense::lower(builder, steps, tier),
        (Op::Conv(conv), _) if step.input.channels == 1 => stem(builder, step, conv),
        (Op::Conv(conv), _) => {
            let number = if next.is_none() { Float } else { Half };
            let (input, output) =
                (builder.input(step.input), builder.output(step.output, number, GROUP));
            convolve(builder, &step.name, conv, input, output, tier);
        }
        (Op::Lstm(directions), _) => lstm::lower(builder, step, directions, tier),
        (Op::Statistics, _) => shared::statistics(builder, step),
        (Op::Gated { .. } | Op::LogSoftmax, _) => {
            unreachable!("{} goes with the steps before it", step.name)
        }
    }
    builder.finishes(step.output);
    &steps[1..]
}

pub fn convolve(
    builder: &mut Builder<'_>,
    name: &str,
    conv: &Conv,
    input: Place,
    output: Place,
    tier: Tier,
) {
    let Conv { time, band, .. } = conv;
    assert!(conv.pool == 1 && time.dilation == 1 && band.dilation == 1 && input.number == Half);
    let [inputs, outputs] =
        [input, output].map(|place| place.shape.channels.next_multiple_of(GROUP));
    let taps = time.taps * band.taps;
    let mut arguments = arguments![
        input,
        builder.weights(&pack::conv(conv, inputs, outputs)),
        builder.weights(&padded(&conv.bias, outputs)),
        conv.before.as_ref().map(|affine| builder.weights(&pack::before(affine, 0..inputs))),
        conv.residual.map(|buffer| builder.input(builder.whole(buffer))),
        output,
        conv.activation.slope(),
    ];
    arguments.extend(
        shared::geometry(conv, input, output, GROUP)
            .chain([usize::from(output.number == Float).into()]),
    );

    let shape = Shape { channels: outputs, ..output.shape };
    let mut variants: Vec<Variant> = linears(conv, input, output, tier)
        .chain(patches(conv, input.shape, shape))
        .chain(gemms(conv, shape, tier))
        .collect();
    variants.retain(|variant| variant.shared_bytes <= tier.shared_bytes());
    let stage = builder.stage(name, &variants, shared::conv_flops(conv, output.shape), arguments);
    let norm = if conv.before.is_some() { "norm " } else { "" };
    stage.kind = format!(
        "{norm}conv {}x{} by {}x{} from {inputs} to {}x{}x{outputs}",
        time.taps, band.taps, time.stride, band.stride, shape.time, shape.bands
    );
    if taps == 1 {
        // A stride then skips positions altogether.
        stage.work.bytes_per_run -= Half.bytes()
            * (input.shape.numbers() - shape.time * shape.bands * input.shape.channels);
    }
}

/// The kernels' `STAGES`.
fn stages(tier: Tier) -> usize {
    if tier == Tier::Sm75 { 2 } else { 4 }
}

fn linears(conv: &Conv, input: Place, output: Place, tier: Tier) -> impl Iterator<Item = Variant> {
    const STAGE_ROWS: usize = 32;
    let fits = [conv.time, conv.band] == [Axis::POINT; 2]
        && (conv.before.is_none()
            && conv.residual.is_none()
            && conv.activation == Activation::None)
        && (input.shape.bands == 1 && output.number == Half);
    LINEARS.into_iter().filter_map(move |(kernel, depth, rows, columns)| {
        (fits && input.pitch == depth && output.pitch.is_multiple_of(columns)).then_some(Variant {
            kernel,
            threads: columns,
            shared_bytes: stages(tier) * STAGE_ROWS * (Half.bytes() * depth + VECTOR),
            grid: Grid { across: output.pitch / columns, rows: output.shape.time, tile: rows },
        })
    })
}

fn gemms(conv: &Conv, output: Shape, tier: Tier) -> impl Iterator<Item = Variant> {
    GEMMS.into_iter().filter_map(move |(kernel, rows, columns, threads, before)| {
        (before == conv.before.is_some() && output.channels.is_multiple_of(columns)).then_some(
            Variant {
                kernel,
                threads,
                shared_bytes: stages(tier)
                    * VECTOR
                    * (4 * (rows + columns) + if before { 8 } else { 0 }),
                grid: Grid {
                    across: output.channels / columns,
                    rows: output.time * output.bands,
                    tile: rows,
                },
            },
        )
    })
}

fn patches(conv: &Conv, input: Shape, output: Shape) -> impl Iterator<Item = Variant> {
    const ROWS: usize = 320;
    const PITCH: usize = 5;
    let fits = [conv.time, conv.band].iter().all(|axis| axis.taps == 3 && axis.padding == 1)
        && ROWS.is_multiple_of(output.bands);
    let times = ROWS / output.bands;
    let positions = ((times - 1) * conv.time.stride + 3) * (input.bands + 2);
    PATCHES
        .into_iter()
        .filter(move |(_, columns)| fits && output.channels.is_multiple_of(*columns))
        .map(move |(kernel, columns)| Variant {
            kernel,
            threads: 128,
            shared_bytes: VECTOR * PITCH * positions + Half.bytes() * 9 * GROUP * columns,
            grid: Grid {
                across: output.channels / columns,
                rows: output.time.div_ceil(times),
                tile: 1,
            },
        })
}

fn stem(builder: &mut Builder<'_>, step: &Step, conv: &Conv) {
    const TIMES: usize = 25;
    let (input, output) = (builder.input(step.input), builder.output(step.output, Half, GROUP));
    assert_eq!(
        (conv.weights.len(), output.shape),
        (9 * GROUP, Shape { bands: BANDS, channels: GROUP, ..input.shape })
    );
    let weights = builder.weights(&[&transpose(&conv.weights, GROUP)[..], &conv.bias].concat());
    let kernel = Variant::per_item("stem", BANDS * GROUP / 8, input.shape.time.div_ceil(TIMES));
    let arguments = arguments![input, weights, output, conv.activation.slope(), input.shape.time];
    builder.stage(&step.name, &[kernel], shared::conv_flops(conv, output.shape), arguments);
}
