"""speakrs on its own work: 10 s windows through segmentation, ResNet34 and clustering.

Segmentation has its trained weights. The embedder's are made up, as are diarized's in this
comparison: they cost the same.
"""

import shutil
import tempfile
from pathlib import Path

import networks
import numpy as np
import peer
import speakrs
import torch
from safetensors.torch import save_file
from torch import Tensor

RATE = 16_000
STEP = RATE


def onnx_export(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The segmentation weights under the names, and in the layouts, of an ONNX export."""
    export = {
        name: x
        for name, x in weights.items()
        if name.startswith("sincnet.") or name.endswith(".bias")
    }
    export["onnx::Div_700"] = weights["sincnet.conv1d.0.filterbank.n_"] / 2

    def stacked(part: str, layer: int) -> Tensor:
        both = torch.stack([weights[f"lstm.{part}_l{layer}{way}"] for way in ("", "_reverse")])
        return torch.unflatten(both, 1, (4, 128))[:, [0, 3, 1, 2]].flatten(1, 2)

    for layer in range(4):
        bias = torch.cat([stacked("bias_ih", layer), stacked("bias_hh", layer)], 1)
        for index, tensor in enumerate(
            [bias, stacked("weight_ih", layer), stacked("weight_hh", layer)]
        ):
            export[f"onnx::LSTM_{800 + 3 * layer + index}"] = tensor
    for index, module in enumerate(["linear.0", "linear.1", "classifier"]):
        export[f"onnx::MatMul_{900 + index}"] = weights[f"{module}.weight"].T.contiguous()
    return export


def made_up_resnet34() -> dict[str, Tensor]:
    """With its batch norms folded in, and activations of the order of one."""
    torch.manual_seed(0)
    weights = {
        "resnet.seg_1.weight": torch.randn(256, 5120) / 72,
        "resnet.seg_1.bias": torch.zeros(256),
    }

    def add(name: str, outputs: int, inputs: int, taps: int, gain: float = 1.0) -> None:
        spread = gain * (2 / inputs) ** 0.5 / taps
        weights[f"resnet.{name}.weight"] = spread * torch.randn(outputs, inputs, taps, taps)
        weights[f"resnet.{name}.weight_bias"] = torch.zeros(outputs)

    add("conv1", 32, 1, 3)
    inputs = 32
    for layer, blocks, channels in [(1, 3, 32), (2, 4, 64), (3, 6, 128), (4, 3, 256)]:
        for block in range(blocks):
            add(f"layer{layer}.{block}.conv1", channels, inputs, 3)
            add(f"layer{layer}.{block}.conv2", channels, channels, 3, gain=0.25)
            if inputs != channels:
                add(f"layer{layer}.{block}.shortcut.0", channels, inputs, 1)
            inputs = channels
    return weights


def fill(folder: Path, models: Path) -> None:
    """Writes all the files that speakrs wants."""
    save_file(
        onnx_export(networks.segmentation_weights(models)), folder / "segmentation-3.0.safetensors"
    )
    save_file(made_up_resnet34(), folder / "wespeaker-multimask-tail.safetensors")
    plda = {"lda": np.eye(256, 128), "tr": np.eye(128), "mean1": np.zeros(256)}
    plda |= {"mean2": np.zeros(128), "mu": np.zeros(128), "psi": np.ones(128)}
    for name, array in plda.items():
        np.save(folder / f"plda_{name}.npy", array)
    (folder / "wespeaker-voxceleb-resnet34.min_num_samples.txt").write_text("400")


def verify(pipeline: speakrs.Pipeline, call: Path) -> float:
    """The share of the call in which speakrs and its labels agree on whether anyone speaks."""
    result = pipeline.diarize_samples(peer.samples(call))
    rows = map(str.split, call.with_suffix(".rttm").read_text().splitlines())
    labelled = [(float(row[3]), float(row[3]) + float(row[4])) for row in rows]
    found = [(segment.start, segment.end) for segment in result.segments]
    times = np.arange(0, result.duration, 0.01)
    ours, theirs = (
        [any(start <= t < end for start, end in turns) for t in times]
        for turns in (labelled, found)
    )
    agreement = float(np.mean(np.equal(ours, theirs)))
    if agreement < 0.95:
        raise SystemExit(
            f"wrong results: speech agrees with the labels for {agreement:.1%} of the call"
        )
    return agreement


def main() -> None:
    parser = peer.options(__doc__)
    parser.add_argument("--device", default="cuda", help="cpu only tries the script")
    parser.add_argument(
        "--windows", type=int, nargs="+", default=[300, 1200], help="lengths of the long recordings"
    )
    parser.add_argument("--check", type=Path, help="only see whether this segmentation file works")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        fill(Path(name), args.models)
        if args.check:
            shutil.copy(args.check, Path(name) / "segmentation-3.0.safetensors")
        prepared = speakrs.prepare(args.device, model_dir=name)
        pipeline = speakrs.Pipeline.from_prepared(prepared)
        agreement = verify(pipeline, args.call)
        if args.check:
            print(f"speech agrees with the labels for {agreement:.1%} of the call")
            return

        # From the call's first words on, so that every window has speech.
        talk = peer.samples(args.call)[7 * RATE :]

        def seconds(windows: int) -> float:
            audio = np.resize(talk, networks.WINDOW + (windows - 1) * STEP)
            return peer.median_seconds(lambda: pipeline.diarize_samples(audio))

        name = f"speakrs {speakrs.__version__}"
        peer.report("window_ms", name, 1e3 * seconds(1))
        for windows in args.windows:
            peer.report(
                "windows_per_second",
                f"{name}, {windows} windows a call",
                windows / seconds(windows),
            )


if __name__ == "__main__":
    main()
