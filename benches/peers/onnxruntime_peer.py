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
from onnxruntime_pipe import session
from torch import Tensor, nn

Quantise = Callable[[Path, Path], None]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, examples: Iterable[Tensor]) -> None:
        self.inputs = ({"input": example[None].numpy()} for example in examples)

    def get_next(self) -> object:
        return next(self.inputs, None)


def export(model: nn.Module, example: Tensor, quantise: Quantise | None, graph: Path) -> None:
    """For the example's exact shape."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, (example,), str(graph), input_names=["input"], dynamo=False)
        if quantise:
            quantise(graph, graph)


def prepared(model: nn.Module, example: Tensor, quantise: Quantise | None) -> Callable[[], Tensor]:
    """Exports the model, and returns a run on the example."""
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "graph.onnx")
        export(model, example, quantise, graph)
        network = session(graph)
    inputs = {"input": example.numpy()}
    return lambda: torch.from_numpy(network.run(None, inputs)[0])


def main() -> None:
    parser = peer.options(__doc__)
    parser.add_argument(
        "--pieces", type=float, nargs="+", default=[networks.PIECES_PER_HOP], help="in a hop"
    )
    parser.add_argument(
        "--export", type=Path, metavar="DIR", help="time nothing, but write each mode's networks"
    )
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    window, frames = networks.known_case(torch.from_numpy(peer.samples(args.call)))
    bank = networks.FilterBank()
    features = bank(window, torch.tensor([0]), frames)
    segmentation, campplus = networks.Segmentation(args.models), networks.campplus(args.models)

    # As its manual advises: dynamic for the LSTM, static for convolutions. The calibration favours
    # the cosine below, being on the very window that is judged.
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
    modes = {"fp32": (None, None), "int8 LSTM": (dynamic, None), "all int8": (dynamic, static)}

    for mode, (of_segmentation, of_campplus) in modes.items():
        if args.export:
            (folder := args.export / mode).mkdir(parents=True, exist_ok=True)
            export(segmentation, window, of_segmentation, folder / "segment.onnx")
            export(networks.InParts(campplus), features, of_campplus, folder / "embed.onnx")
            continue
        segment = prepared(segmentation, window, of_segmentation)
        embed = prepared(campplus, features, of_campplus)
        if mode == "fp32":
            networks.verify(segment(), embed())
        else:
            same, cosine = networks.agreement(segment(), embed())
            mode += f" ({same:.1%} of frames agree, cosine {cosine:.3f})"
        window_ms, piece_ms = (1e3 * peer.median_seconds(run) for run in (segment, embed))
        for pieces in args.pieces:
            name = f"ONNX Runtime {onnxruntime.__version__}, {mode}, {pieces:.2f} pieces a hop"
            peer.report("core_ms", name, window_ms + pieces * piece_ms)


if __name__ == "__main__":
    main()
