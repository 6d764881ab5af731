//! 3D-Speaker's CAM++: a voice as 192 numbers.

use super::builder::{self, Builder, centred};
use super::residual::Layer;
use super::{bank, onnx_layers::Layers};
use crate::PIECE_FRAMES;
use crate::checkpoint::{Checkpoint, Error};
use crate::plan::{
    Activation, Affine, BANDS, Conv, EmbedderPlan, Feed, Gate, Linear, Op, Shape, View,
};

/// Channels that a dense layer adds.
const GROWTH: usize = 32;
/// Channels inside a dense layer.
const BOTTLENECK: usize = 128;
const EMBEDDING: usize = 192;
/// Frames after `xvector.tdnn`, which halves them.
const TIME: usize = PIECE_FRAMES.div_ceil(2);
const _: () = assert!(TIME <= 100, "a plan's gate has one mean, and CAM++ one for each 100 frames");

/// The plan for a piece. The tensors may have PyTorch's names, or come from an ONNX export.
pub fn campplus(checkpoint: &Checkpoint) -> Result<EmbedderPlan, Error> {
    let mut export = Layers::of(checkpoint);
    let mut source = |name: &str, shape: &[usize]| match &mut export {
        Some(layers) => layers.tensor(name, shape, follows_no_convolution(name)),
        None => checkpoint.get(name, shape).map(Vec::from),
    };
    let input = Shape { time: PIECE_FRAMES, bands: BANDS, channels: 1 };
    let (mut net, mut x) = Builder::new(&mut source, input);

    let halving = Layer { channels: 32, time_stride: 1, band_stride: 2 };
    x = net.conv_3x3("head", 1, x, Layer::unstrided(32))?;
    x = net.blocks("head.layer1", 2, x, halving)?;
    x = net.blocks("head.layer2", 2, x, halving)?;
    x = net.conv_3x3("head", 2, x, halving)?;

    // PyTorch flattens 32 channels of 10 bands into 320 channels. Here the bands are taps instead.
    let weights = net.tensor("xvector.tdnn.linear.weight", &[128, 320, 5])?;
    let tdnn = Conv { time: centred(5, 2, 1), ..builder::conv(&weights, &[128, 32, 10, 5]) };
    let tdnn = net.normed(tdnn, "xvector.tdnn.nonlinear.batchnorm", Activation::Relu)?;

    // A block's buffer has room for all its layers, and the convolution before it writes its start.
    let (mut name, mut entry) = ("xvector.tdnn".to_owned(), tdnn);
    for (block, layers, dilation) in [(1, 12, 1), (2, 24, 2), (3, 16, 2)] {
        let channels = entry.bias.len();
        let all = net.buffer(Shape { time: TIME, bands: 1, channels: channels + layers * GROWTH });
        net.step_into(&name, x, Op::Conv(entry), View { channels, ..all });
        for layer in 0..layers {
            let name = format!("xvector.block{block}.tdnnd{}", layer + 1);
            let input = View { channels: channels + layer * GROWTH, ..all };
            dense_layer(&mut net, &name, input, dilation)?;
        }
        x = all;
        name = format!("xvector.transit{block}");
        entry = Conv {
            before: Some(net.batch_norm(&format!("{name}.nonlinear.batchnorm"), x.channels)?),
            ..net.conv(&format!("{name}.linear"), &[x.channels / 2, x.channels, 1])?
        };
    }
    let last = net.normed(entry, "xvector.out_nonlinear.batchnorm", Activation::Relu)?;
    x = net.step("xvector.out_nonlinear", x, Op::Conv(last));

    let linear = net.conv("xvector.dense.linear", &[EMBEDDING, 2 * x.channels, 1])?;
    let (x, linear) = net.statistics("xvector.stats", x, linear);
    let unscaled = Affine { scale: vec![1.0; EMBEDDING], shift: vec![0.0; EMBEDDING] };
    let norm = net.standardise("xvector.dense.nonlinear.batchnorm", unscaled)?;
    net.step("xvector.dense", x, Op::Conv(builder::fold(linear, &norm)));
    Ok(EmbedderPlan { bank: bank::povey(), feed: Feed::Piece, plan: net.plan })
}

/// Whether a batch norm opens a dense or transit layer, or comes after the last layer's reshaping.
fn follows_no_convolution(name: &str) -> bool {
    [".nonlinear1.", "xvector.transit", "xvector.dense."].iter().any(|part| name.contains(part))
}

/// Reads a block's channels so far, and writes the next `GROWTH`.
fn dense_layer(
    net: &mut Builder<'_>,
    name: &str,
    input: View,
    dilation: usize,
) -> Result<(), Error> {
    let narrow = Conv {
        before: Some(net.batch_norm(&format!("{name}.nonlinear1.batchnorm"), input.channels)?),
        ..net.conv(&format!("{name}.linear1"), &[BOTTLENECK, input.channels, 1])?
    };
    let narrow = net.normed(narrow, &format!("{name}.nonlinear2.batchnorm"), Activation::Relu)?;
    let inner = net.step(&format!("{name}.nonlinear2"), input, Op::Conv(narrow));

    let local = net.conv(&format!("{name}.cam_layer.linear_local"), &[GROWTH, BOTTLENECK, 3])?;
    let mut linear = |index: usize, outputs, inputs| {
        net.conv_with_bias(&format!("{name}.cam_layer.linear{index}"), &[outputs, inputs, 1])
            .map(|Conv { weights, bias, .. }| Linear { weights, bias })
    };
    let gate = Gate {
        reduce: linear(1, BOTTLENECK / 2, BOTTLENECK)?,
        expand: linear(2, GROWTH, BOTTLENECK / 2)?,
    };
    let op = Op::Gated { conv: Conv { time: centred(3, 1, dilation), ..local }, gate };
    net.step_into(name, inner, op, View { first: input.channels, channels: GROWTH, ..input });
    Ok(())
}
