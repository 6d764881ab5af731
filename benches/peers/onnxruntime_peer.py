"""ONNX Runtime on one core: the time for a hop. Its filter bank is not counted."""

import tempfile
import warnings
from collections.abc import Callable

import networks
import onnxruntime
import peer
import torch
from torch import Tensor, nn


def prepared(model: nn.Module, example: Tensor) -> Callable[[], Tensor]:
    """Exports the model for the example's exact shape, and returns a run on that example."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.NamedTemporaryFile(suffix=".onnx") as graph, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, (example,), graph.name, input_names=["input"], dynamo=False)
        session = onnxruntime.InferenceSession(graph.name, options, ["CPUExecutionProvider"])
    inputs = {"input": example.numpy()}
    return lambda: torch.from_numpy(session.run(None, inputs)[0])


def main() -> None:
    parser = peer.options(__doc__)
    parser.add_argument("--pieces", type=float, default=networks.PIECES_PER_HOP, help="in a hop")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    window, frames = networks.known_case(torch.from_numpy(peer.samples(args.call)))
    features = networks.FilterBank()(window, torch.tensor([0]), frames)
    segment = prepared(networks.Segmentation(args.models), window)
    embed = prepared(networks.campplus(args.models), features)
    networks.verify(segment(), embed())

    name = f"ONNX Runtime {onnxruntime.__version__}, {args.pieces:.2f} pieces a hop"
    window_ms, piece_ms = (1e3 * peer.median_seconds(run) for run in (segment, embed))
    peer.report("core_ms", name, window_ms + args.pieces * piece_ms)


if __name__ == "__main__":
    main()
