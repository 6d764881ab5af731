"""Runs diarized and its peers one after another on this machine, and prints one table.

    cargo build --release --bins --examples
    pip install -r benches/peers/requirements.txt
    python benches/peers/compare.py --speech TALK.wav

Each runs in a process of its own. One that fails or overruns is reported, and the rest go on.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import peer

HERE = Path(__file__).parent
RELEASE = HERE.parents[1] / "target/release"
FIGURES = {
    "core_ms": "One CPU core: ms a hop",
    "core_scaling": "One file on several cores: times as fast as on one",
    "hop_ms": "One stream: ms a hop, median",
    "hops_per_second": "Hops a second",
    "window_ms": "One 10 s window with ResNet34: ms, median",
    "windows_per_second": "10 s windows with ResNet34 and three masks, a second",
}


class Row(NamedTuple):
    figure: str
    peer: str
    value: float


class Comparison:
    """Each public method measures one contender."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.failures: list[str] = []
        # A faster mode gets further into the talk, so each has its own pieces a hop.
        self.core_pieces: list[float] = []

    def _run(self, *command: object, cores: int | None = None) -> list[Any]:
        """The JSON lines that a command prints, even if it then fails."""
        words = [str(word) for word in command]
        if cores:
            chosen = sorted(os.sched_getaffinity(0))[-cores:]
            words = ["taskset", "--cpu-list", ",".join(map(str, chosen)), *words]
        done = subprocess.run(
            ["timeout", "--kill-after=2", self.args.patience, *words],
            stdout=subprocess.PIPE,
            text=True,
        )
        if done.returncode:
            why = "ran out of time" if done.returncode == 124 else f"exit status {done.returncode}"
            self.failures.append(f"{' '.join(words)}: {why}")
        return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]

    def _peer(self, name: str, *options: object, cores: int | None = None) -> Iterator[Row]:
        files = ["--models", self.args.models, "--call", self.args.call]
        for line in self._run(
            sys.executable, HERE / f"{name}_peer.py", *files, *options, cores=cores
        ):
            yield Row(**line)

    def _bench(self, device: str, *options: object, cores: int | None = None) -> list[Any]:
        command = [
            self.args.diarized,
            "bench",
            self.args.speech or self.args.call,
            "--format",
            "json",
        ]
        return self._run(
            *command, "--models", self.args.models, "--device", device, *options, cores=cores
        )

    def diarized_cpu(self) -> Iterator[Row]:
        for precision in ("int16", "fp32"):
            for report in self._bench("cpu", "--max-streams", 1, "--precision", precision, cores=1):
                one = report["rounds"][0]
                self.core_pieces.append(one["pieces_per_hop"])
                name = f"diarized, {report['name']}, {report['precision']}"
                yield Row(
                    "core_ms",
                    f"{name}, {self.core_pieces[-1]:.2f} pieces a hop",
                    1e3 / one["hops_per_second"],
                )

    def diarized_file(self) -> Iterator[Row]:
        def seconds(cores: int) -> float:
            began = time.monotonic()
            options = ["--models", self.args.models, "--device", "cpu"]
            self._run(
                self.args.diarized, "run", self.args.speech or self.args.call, *options, cores=cores
            )
            return time.monotonic() - began

        alone = seconds(1)
        for cores in (2, 8):
            if cores <= len(os.sched_getaffinity(0)):
                yield Row("core_scaling", f"diarized, {cores} cores", alone / seconds(cores))

    def onnxruntime(self) -> Iterator[Row]:
        pieces = ["--pieces", *self.core_pieces] if self.core_pieces else []
        yield from self._peer("onnxruntime", *pieces, cores=1)

    def diarized(self) -> Iterator[Row]:
        # Like the peers, each figure has the sizes that suit it: the default limit, and a high one.
        for report in self._bench(self.args.device, "--seconds", 1, "--max-streams", 64):
            one, name = report["rounds"][0], f"diarized, {report['name']}, {report['precision']}"
            yield Row(
                "hop_ms", f"{name}, {one['pieces_per_hop']:.2f} pieces a hop", one["median_ms"]
            )
        for report in self._bench(self.args.device, "--max-streams", 4096):
            best = max(report["rounds"], key=lambda each: each["hops_per_second"])
            name = f"diarized, {report['name']}, {report['precision']}, {best['streams']} streams"
            name += f", {best['pieces_per_hop']:.2f} pieces a hop"
            yield Row("hops_per_second", name, best["hops_per_second"])

    def pytorch(self) -> Iterator[Row]:
        small = ["--batches", 1] if self.args.device == "cpu" else []
        yield from self._peer("pytorch", "--device", self.args.device, *small)

    def pytorch_compiled(self) -> Iterator[Row]:
        yield from self._peer(
            "pytorch", "--device", self.args.device, "--compile", "--batches", 640
        )

    def diarized_resnet34(self) -> Iterator[Row]:
        weights = self.args.models / "segmentation-3.0/pytorch_model.bin"
        for report in self._run(self.args.whole_windows, self.args.device, weights, self.args.call):
            name = f"diarized, {report['precision']}, no clustering"
            yield Row("window_ms", name, report["median_ms"])
            yield Row("windows_per_second", name, report["windows_per_second"])

    def speakrs(self) -> Iterator[Row]:
        small = ["--windows", 2] if self.args.device == "cpu" else []
        yield from self._peer("speakrs", "--device", self.args.device, *small)


def executable(path: str) -> Path:
    """`Path` would turn ./NAME into a name to look up in the PATH."""
    return Path(path).resolve()


def main() -> None:
    contenders = [name for name in vars(Comparison) if not name.startswith("_")]
    parser = peer.options(__doc__)
    parser.add_argument(
        "--speech", type=Path, help="talk for diarized's streams [default: the call]"
    )
    parser.add_argument("--diarized", type=executable, default=RELEASE / "diarized")
    parser.add_argument(
        "--whole-windows", type=executable, default=RELEASE / "examples/whole_windows"
    )
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tries the scripts"
    )
    parser.add_argument("--only", choices=contenders, nargs="+", default=contenders)
    parser.add_argument("--patience", default="300", metavar="SECONDS", help="for each process")
    comparison = Comparison(args := parser.parse_args())

    rows: list[Row] = []
    for name in args.only:
        began = time.monotonic()
        measure: Callable[[], Iterator[Row]] = getattr(comparison, name)
        measured = list(measure())
        print(
            f"{name} took {time.monotonic() - began:.0f} s: {json.dumps(measured)}", file=sys.stderr
        )
        rows += measured

    print("| Figure | Contender | Result |\n|---|---|--:|")
    for figure, title in FIGURES.items():
        for row in rows:
            if row.figure == figure:
                print(f"| {title} | {row.peer} | {row.value:,.{2 if row.value < 100 else 0}f} |")
    if comparison.failures:
        sys.exit("\n".join(f"failed: {failure}" for failure in comparison.failures))


if __name__ == "__main__":
    main()
