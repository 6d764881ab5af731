//! Rewrites PyTorch's segmentation weights in the form of the safetensors file that speakrs publishes.

use kernels::checkpoint::Checkpoint;

/// The numbers in the names cross 1000, so that their alphabetical order is not the numeric one.
pub fn onnx_export(pytorch: &Checkpoint) -> Vec<u8> {
    let mut export = Checkpoint::default();
    for name in pytorch.names() {
        if name.starts_with("sincnet.") || name.ends_with(".bias") {
            let shape = pytorch.shape(name).unwrap();
            export.insert(name, shape, pytorch.get(name, shape).unwrap().into());
        }
    }
    let values = |name: &str| pytorch.get(name, pytorch.shape(name).unwrap()).unwrap();
    let times = values("sincnet.conv1d.0.filterbank.n_");
    export.insert("onnx::Div_700", &[1, 125], times.iter().map(|time| time / 2.0).collect());

    for layer in 0..4 {
        let mut add = |number: usize, parts: &[&str], shape: &[usize]| {
            let mut stacked = Vec::new();
            for direction in ["", "_reverse"] {
                for part in parts {
                    let all = values(&format!("lstm.{part}_l{layer}{direction}"));
                    let gates: Vec<_> = all.chunks(all.len() / 4).collect();
                    let [input, forget, cell, output] = gates[..] else { unreachable!() };
                    stacked.extend([input, output, forget, cell].concat());
                }
            }
            export.insert(&format!("onnx::LSTM_{}", number + 43 * layer), shape, stacked);
        };
        add(930, &["bias_ih", "bias_hh"], &[2, 1024]);
        add(931, &["weight_ih"], &[2, 512, if layer == 0 { 60 } else { 256 }]);
        add(932, &["weight_hh"], &[2, 512, 128]);
    }
    for (number, module) in (1100..).zip(["linear.0", "linear.1", "classifier"]) {
        let name = format!("{module}.weight");
        let &[outputs, inputs] = pytorch.shape(&name).unwrap() else { unreachable!() };
        let weights = values(&name);
        let transposed = (0..inputs).flat_map(|input| weights[input..].iter().step_by(inputs));
        export.insert(
            &format!("onnx::MatMul_{number}"),
            &[inputs, outputs],
            transposed.copied().collect(),
        );
    }
    export.to_safetensors().unwrap()
}
