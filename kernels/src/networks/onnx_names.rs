//! The segmentation weights as an ONNX export holds them.
//!
//! The export keeps the names of `sincnet.*` and of the linear biases. It rearranges the other
//! tensors, and names them `onnx::OPERATOR_NUMBER` in the order in which they are used. In an ONNX
//! file, the sinc filters are already evaluated, and the other convolutions are named by place.

use super::builder::reverse_axes;
use super::onnx_layers::Layers;
use super::segmentation::{DIRECTIONS, FEATURES, LINEARS, LSTM_LAYERS, SINC_FILTERS, UNITS};
use crate::checkpoint::{Checkpoint, Error};

/// Where ONNX (input, output, forget, cell) has each of PyTorch's gates (input, forget, cell, output).
const GATES: [usize; 4] = [0, 2, 3, 1];

/// Adds the tensors that PyTorch would have. `None` if the checkpoint is no ONNX export.
pub fn to_pytorch(export: &Checkpoint) -> Result<Option<Checkpoint>, Error> {
    if !export.names().any(|name| name.starts_with("onnx::")) {
        return Ok(None);
    }
    let mut renamed = export.clone();
    if let Some(mut layers) = Layers::of(export) {
        let filters = export.get("/sincnet/conv1d.0/Concat_2_output_0", &SINC_FILTERS)?;
        renamed.insert("sincnet.conv1d.0.weight", &SINC_FILTERS, filters.into());
        for (round, inputs) in [(1, SINC_FILTERS[0]), (2, FEATURES)] {
            for (part, shape) in [("weight", &[FEATURES, inputs, 5][..]), ("bias", &[FEATURES])] {
                let name = format!("sincnet.conv1d.{round}.{part}");
                renamed.insert(&name, shape, layers.tensor(&name, shape, false)?);
            }
        }
    }
    let lstm = numbered(export, "onnx::LSTM_", 3 * LSTM_LAYERS)?;
    for (layer, [bias, input, recurrent]) in lstm.as_chunks().0.iter().enumerate() {
        let inputs = if layer == 0 { FEATURES } else { 2 * UNITS };
        let bias = export.get(bias, &[2, 8 * UNITS])?;
        let input = export.get(input, &[2, 4 * UNITS, inputs])?;
        let recurrent = export.get(recurrent, &[2, 4 * UNITS, UNITS])?;
        for (direction, suffix) in DIRECTIONS.iter().enumerate() {
            // Takes the `index`th tensor of this shape out of `stacked`.
            let mut add = |name: &str, shape: &[usize], stacked: &[f32], index: usize| {
                let gate_len = shape.iter().product::<usize>() / 4;
                let gates = GATES.map(|gate| &stacked[(4 * index + gate) * gate_len..][..gate_len]);
                renamed.insert(&format!("lstm.{name}_l{layer}{suffix}"), shape, gates.concat());
            };
            add("bias_ih", &[4 * UNITS], bias, 2 * direction);
            add("bias_hh", &[4 * UNITS], bias, 2 * direction + 1);
            add("weight_ih", &[4 * UNITS, inputs], input, direction);
            add("weight_hh", &[4 * UNITS, UNITS], recurrent, direction);
        }
    }
    let linears = numbered(export, "onnx::MatMul_", LINEARS.len())?;
    for (name, (module, [outputs, inputs])) in linears.into_iter().zip(LINEARS) {
        let weights = reverse_axes(export.get(name, &[inputs, outputs])?, [inputs, 1, outputs]);
        renamed.insert(&format!("{module}.weight"), &[outputs, inputs], weights);
    }
    Ok(Some(renamed))
}

/// The `count` names that are `prefix` and a number, in numeric order.
fn numbered<'a>(export: &'a Checkpoint, prefix: &str, count: usize) -> Result<Vec<&'a str>, Error> {
    let number = |name: &str| name.strip_prefix(prefix)?.parse::<u32>().ok();
    let mut names: Vec<_> = export.names().filter(|name| number(name).is_some()).collect();
    names.sort_by_key(|name| number(name));
    if names.len() != count {
        return Err(Error::Count { prefix: prefix.into(), found: names.len(), wanted: count });
    }
    Ok(names)
}
