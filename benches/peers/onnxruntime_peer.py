"""ONNX Runtime on one core: the time for a hop. Its filter bank is not counted."""

# mypy: allow-subclassing-any

import tempfile
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import networks
import onnxruntime
import peer
import torch
from onnxruntime import quantization
from torch import Tensor, nn


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, examples: Iterable[Tensor]) -> None:
        self.inputs = ({"input": example[None].numpy()} for example in examples)

    def get_next(self) -> object:
        return next(self.inputs, None)


def prepared(
    model: nn.Module, example: Tensor, quantise: Callable[[Path, Path], None] | None = None
) -> Callable[[], Tensor]:
    """Exports the model for the example's exact shape, and returns a run on that example."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        graph = Path(folder, "graph.onnx")
        torch.onnx.export(model, (example,), str(graph), input_names=["input"], dynamo=False)
        if quantise:
            quantise(graph, graph)
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    inputs = {"input": example.numpy()}
    return lambda: torch.from_numpy(session.run(None, inputs)[0])


def main() -> None:
    parser = peer.options(__doc__)
    parser.add_argument("--pieces", type=float, default=networks.PIECES_PER_HOP, help="in a hop")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    window, frames = networks.known_case(torch.from_numpy(peer.samples(args.call)))
    bank = networks.FilterBank()
    features = bank(window, torch.tensor([0]), frames)
    segmentation, campplus = networks.Segmentation(args.models), networks.campplus(args.models)

    def report(mode: str, *runs: Callable[[], Tensor]) -> None:
        name = f"ONNX Runtime {onnxruntime.__version__}, {mode}, {args.pieces:.2f} pieces a hop"
        window_ms, piece_ms = (1e3 * peer.median_seconds(run) for run in runs)
        peer.report("core_ms", name, window_ms + args.pieces * piece_ms)

    segment, embed = prepared(segmentation, window), prepared(campplus, features)
    networks.verify(segment(), embed())
    report("fp32", segment, embed)

    # As its manual advises: dynamic for the LSTM, static for convolutions. The calibration favours
    # it, being on the very window that is judged.
    rows = torch.arange(6 * networks.PIECE_FRAMES).view(6, -1)
    dynamic = partial(
        quantization.quantize_dynamic, op_types_to_quantize=["LSTM", "MatMul"], per_channel=True
    )
    static = partial(
        quantization.quantize_static,
        calibration_data_reader=Calibration(bank(window, torch.zeros(6).long(), rows)),
        op_types_to_quantize=["Conv", "Relu"],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
    )
    segment = prepared(segmentation, window, dynamic)
    for mode, run in (("int8 LSTM", embed), ("all int8", prepared(campplus, features, static))):
        same, cosine = networks.agreement(segment(), run())
        report(f"{mode} ({same:.1%} of frames agree, cosine {cosine:.3f})", segment, run)


if __name__ == "__main__":
    main()
