//! pyannote's segmentation-3.0: which of three slots speak in each frame of a window.

use std::f64::consts::TAU;

use super::builder::{self, Builder};
use super::onnx_names;
use crate::checkpoint::{Checkpoint, Error};
use crate::plan::{Activation, Axis, Conv, Lstm, Op, Plan, Shape, View};
use crate::{CLASSES, WINDOW};

/// Pairs of sinc filters: an even one and an odd one for each pass band.
const PASS_BANDS: usize = 40;
/// Taps of a sinc filter on either side of its centre.
const HALF_TAPS: usize = 125;
/// The sinc filters' shape as a convolution.
pub(super) const SINC_FILTERS: [usize; 3] = [2 * PASS_BANDS, 1, 2 * HALF_TAPS + 1];
/// Added to a pass band's learnt start, and to its learnt width.
const MIN_HZ: f32 = 50.0;
const SAMPLE_RATE: f32 = 16_000.0;
/// Channels of the convolutions after the sinc filters.
pub(super) const FEATURES: usize = 60;
/// Units in each direction of an LSTM layer, and in each hidden linear layer.
pub(super) const UNITS: usize = 128;
pub(super) const LSTM_LAYERS: usize = 4;
/// What PyTorch appends to the names of each direction's tensors.
pub(super) const DIRECTIONS: [&str; 2] = ["", "_reverse"];
/// The linear layers after the LSTM, with their outputs and inputs.
pub(super) const LINEARS: [(&str, [usize; 2]); 3] = [
    ("linear.0", [UNITS, 2 * UNITS]),
    ("linear.1", [UNITS, UNITS]),
    ("classifier", [CLASSES, UNITS]),
];

/// The plan for a window. The tensors may have PyTorch's names, or those of an ONNX export.
pub fn segmentation(checkpoint: &Checkpoint) -> Result<Plan, Error> {
    let renamed = onnx_names::to_pytorch(checkpoint)?;
    let checkpoint = renamed.as_ref().unwrap_or(checkpoint);
    let mut source = |name: &str, shape: &[usize]| checkpoint.get(name, shape).map(Vec::from);
    let (mut net, mut x) = Builder::new(&mut source, Shape { time: WINDOW, bands: 1, channels: 1 });

    x = norm(&mut net, "sincnet.wav_norm1d", x, Activation::None)?;
    for round in 0..3 {
        let module = format!("sincnet.conv1d.{round}");
        let conv = match round {
            0 => {
                let filters = match checkpoint.shape(&format!("{module}.weight")) {
                    Some(_) => net.conv(&module, &SINC_FILTERS)?,
                    None => sinc_filters(&mut net, &module)?,
                };
                let time = Axis { stride: 10, ..filters.time };
                Conv { time, activation: Activation::Abs, ..filters }
            }
            _ => net.conv_with_bias(&module, &[FEATURES, x.channels, 5])?,
        };
        x = net.step(&format!("sincnet.pool1d.{round}"), x, Op::Conv(Conv { pool: 3, ..conv }));
        x = norm(&mut net, &format!("sincnet.norm1d.{round}"), x, Activation::LeakyRelu)?;
    }
    for layer in 0..LSTM_LAYERS {
        let [forwards, backwards] =
            DIRECTIONS.map(|suffix| lstm(&mut net, &format!("l{layer}{suffix}"), x.channels));
        x = net.step(&format!("lstm.{layer}"), x, Op::Lstm([forwards?, backwards?]));
    }
    for (module, shape) in LINEARS {
        let activation =
            if module == "classifier" { Activation::None } else { Activation::LeakyRelu };
        let conv = Conv { activation, ..net.conv_with_bias(module, &shape)? };
        x = net.step(module, x, Op::Conv(conv));
    }
    net.step("activation", x, Op::LogSoftmax);
    Ok(net.plan)
}

fn norm(
    net: &mut Builder<'_>,
    module: &str,
    x: View,
    activation: Activation,
) -> Result<View, Error> {
    let affine = net.affine(module, x.channels)?;
    Ok(net.step(module, x, Op::Norm { affine, activation }))
}

fn lstm(net: &mut Builder<'_>, suffix: &str, inputs: usize) -> Result<Lstm, Error> {
    let mut tensor = |name, shape: &[usize]| net.tensor(&format!("lstm.{name}_{suffix}"), shape);
    let biases = tensor("bias_ih", &[4 * UNITS])?.into_iter().zip(tensor("bias_hh", &[4 * UNITS])?);
    Ok(Lstm {
        input: tensor("weight_ih", &[4 * UNITS, inputs])?,
        recurrent: tensor("weight_hh", &[4 * UNITS, UNITS])?,
        bias: biases.map(|(input, recurrent)| input + recurrent).collect(),
    })
}

/// Band-pass filters under a Hamming window: all the even ones, then all the odd ones.
///
/// The phases are rounded to 32 bits where PyTorch rounds them, since that is how it was trained.
fn sinc_filters(net: &mut Builder<'_>, module: &str) -> Result<Conv, Error> {
    let starts = net.tensor(&format!("{module}.filterbank.low_hz_"), &[PASS_BANDS, 1])?;
    let widths = net.tensor(&format!("{module}.filterbank.band_hz_"), &[PASS_BANDS, 1])?;
    let taps = 2 * HALF_TAPS + 1;
    let mut weights = vec![0.0; 2 * PASS_BANDS * taps];
    let (evens, odds) = weights.split_at_mut(PASS_BANDS * taps);
    for (band, (even, odd)) in evens.chunks_mut(taps).zip(odds.chunks_mut(taps)).enumerate() {
        let low = MIN_HZ + starts[band].abs();
        let high = (low + MIN_HZ + widths[band].abs()).min(SAMPLE_RATE / 2.0);
        even[HALF_TAPS] = 1.0;
        for tap in 0..HALF_TAPS {
            let radians_per_hz = TAU as f32 * ((tap as f32 - HALF_TAPS as f32) / SAMPLE_RATE);
            let hamming = 0.54 - 0.46 * (TAU * tap as f64 / (taps - 1) as f64).cos();
            let scale = hamming / f64::from(radians_per_hz) / f64::from(high - low);
            let [low, high] = [low, high].map(|hz| f64::from(hz * radians_per_hz));
            even[tap] = ((high.sin() - low.sin()) * scale) as f32;
            odd[tap] = ((low.cos() - high.cos()) * scale) as f32;
            (even[taps - 1 - tap], odd[taps - 1 - tap]) = (even[tap], -odd[tap]);
        }
    }
    Ok(builder::conv(&weights, &SINC_FILTERS))
}
