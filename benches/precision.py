"""Measures how far the faster modes move the DER from that of fp32.

    python benches/precision.py FOLDER... [--modes cuda:fp32 cuda:fp16 cpu:int16]

Each FOLDER is a set of recordings, with their labels beside them as NAME.rttm. The first mode is
the reference. Needs numpy and scipy.
"""

import argparse
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import scoring
from common import read_rttm

RELEASE = Path(__file__).parents[1] / "target/release"
LABELS = ("live", "final")


def pooled_der(binary: Path, folder: Path, mode: str, labels: str) -> float:
    device, precision = mode.rsplit(":", 1)
    errors = speech = 0.0
    with tempfile.TemporaryDirectory() as results:
        options = ["--device", device, "--precision", precision, "--labels", labels]
        output = ["--format", "rttm", "--output-dir", results]
        subprocess.run([binary, "run", folder, *output, *options], check=True)
        for reference in folder.glob("*.rttm"):
            truth, found = read_rttm(reference), read_rttm(Path(results, reference.name))
            seconds = max(end for _, end, _ in truth + found) + 1
            errors += scoring.errors(truth, found, seconds)
            speech += scoring.speech(truth, seconds).sum() / scoring.STEPS_A_SECOND
    return 100 * errors / speech


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--modes", nargs="+", default=["cuda:fp32", "cuda:fp16"])
    parser.add_argument("--diarized", type=Path, default=RELEASE / "diarized")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    args = parser.parse_args()

    runs = list(product(args.folders, args.modes, LABELS))
    with ThreadPoolExecutor(args.jobs) as pool:
        results = pool.map(lambda run: pooled_der(args.diarized.resolve(), *run), runs)
        der = dict(zip(runs, results, strict=True))
    reference, *others = args.modes
    print(f"DER %, live and final: in {reference}, then the change in {', '.join(others)}")
    for folder in args.folders:
        own = {labels: der[folder, reference, labels] for labels in LABELS}
        changes = (der[folder, mode, it] - own[it] for mode in others for it in LABELS)
        print(f"{folder.name:16}", *map("{:6.2f}".format, own.values()), end=" ")
        print(*map("{:+6.2f}".format, changes))


if __name__ == "__main__":
    main()
