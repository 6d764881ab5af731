"""Runs the two networks in FOLDER for benches/replay, whose peer.rs describes the requests."""

import math
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def session(graph: Path) -> onnxruntime.InferenceSession:
    """On one core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def main() -> None:
    folder, requests, answers = Path(sys.argv[1]), sys.stdin.buffer, sys.stdout.buffer
    networks = {b"S": session(folder / "segment.onnx"), b"E": session(folder / "embed.onnx")}
    while name := requests.read(1):
        shape = networks[name].get_inputs()[0].shape
        numbers = np.frombuffer(requests.read(4 * math.prod(shape)), "<f4").reshape(shape)
        answers.write(networks[name].run(None, {"input": numbers})[0].tobytes())
        answers.flush()


if __name__ == "__main__":
    main()
