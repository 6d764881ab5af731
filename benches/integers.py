"""Measures how far the integer modes on a CPU, ours and ONNX Runtime's, move the DER from fp32's.

    python benches/integers.py FOLDER... --models .cache/models [--modes MODE...]

Each FOLDER is a set of recordings, with their labels beside them as NAME.rttm. ONNX Runtime takes
the place of the two networks alone. Each mode's outputs are kept in a folder of its own under
--kept: delete it when the mode changes. Needs scipy and benches/peers/requirements.txt.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import replaying
import scoring
from common import read_rttm
from numpy.typing import NDArray

PEERS = Path(__file__).parent / "peers"
PEER = "ONNX Runtime, "
MODES = ["int16", f"{PEER}fp32", f"{PEER}int8 LSTM", f"{PEER}all int8"]


def pooled_der(
    folder: Path, mode: str, graphs: Path, args: argparse.Namespace
) -> NDArray[np.float64]:
    """Live and final."""
    args = argparse.Namespace(**vars(args) | {"kept": args.kept / mode})
    pipe = [sys.executable, f"{PEERS}/onnxruntime_pipe.py", f"{graphs}/{mode.removeprefix(PEER)}"]
    options = ["--", *pipe] if mode.startswith(PEER) else [f"--precision={mode}"]

    def seconds(recording: Path) -> list[float]:
        """Of live errors, of final errors, and of speech."""
        truth = read_rttm(recording.with_suffix(".rttm"))
        (run,) = replaying.replay(recording, args, options=options)
        length = max(end for _, end, _ in truth + run.live + run.final) + 1
        errors = [scoring.errors(truth, turns, length) for turns in (run.live, run.final)]
        return [*errors, float(scoring.speech(truth, length).sum()) / scoring.STEPS_A_SECOND]

    with ThreadPoolExecutor(args.jobs or os.cpu_count()) as pool:
        *errors, speech = np.sum(list(pool.map(seconds, replaying.recordings(folder))), axis=0)
    return np.array([100 * each / speech for each in errors])


def main() -> None:
    parser = replaying.parser(__doc__)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    args = replaying.parse(parser)
    with tempfile.TemporaryDirectory() as graphs:
        if any(mode.startswith(PEER) for mode in args.modes):
            export = [sys.executable, f"{PEERS}/onnxruntime_peer.py", f"--export={graphs}"]
            subprocess.run(export + [f"--models={args.models}"] * bool(args.models), check=True)
        print("DER %, live and final: in fp32, then the change in each mode")
        for folder in args.folders:
            own = pooled_der(folder, "fp32", Path(graphs), args)
            print(f"{folder.name:16}{'fp32':24}", *map("{:6.2f}".format, own), flush=True)
            for mode in args.modes:
                change = pooled_der(folder, mode, Path(graphs), args) - own
                print(f"{'':16}{mode:24}", *map("{:+6.2f}".format, change), flush=True)


if __name__ == "__main__":
    main()
