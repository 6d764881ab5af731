"""Runs benches/replay over folders of labelled recordings, for the benchmarks of accuracy."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import read_rttm
from scoring import Turns

ROOT = Path(__file__).resolve().parents[1]
AUDIO = {".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav", ".webm"}


@dataclass
class Run:
    """What the tracker made of a recording. benches/replay/outcome.rs explains the fields."""

    kept: Path
    seconds: float
    cost: dict[str, float]
    live: Turns
    final: Turns
    announced: int
    changed: float
    changed_twice: float
    words: list[list[dict[str, Any]]] | None = None


def parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--embedder", default="campplus", help="as for diarized")
    parser.add_argument("--device", default="cpu", help="as for diarized")
    parser.add_argument("--models", type=Path, metavar="DIR", help="as for diarized")
    parser.add_argument("--separation", type=float, default=0.5, help="from 0 to 1")
    parser.add_argument("--counted", action="store_true", help="give each its true num_speakers")
    parser.add_argument("--kept", type=Path, default=ROOT / ".cache/kept", metavar="DIR")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="use this build of replay")
    parser.add_argument("--jobs", type=int, help="recordings at a time; by default, one a core")
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Also builds replay."""
    args = parser.parse_args()
    if not args.replay:
        subprocess.run(["cargo", "build", "--release", "--example=replay"], cwd=ROOT, check=True)
        args.replay = ROOT / "target/release/examples/replay"
    return args


def recordings(folder: Path) -> list[Path]:
    paths = [path for path in sorted(folder.glob("*")) if path.suffix.lower() in AUDIO]
    for path in paths:
        if not path.with_suffix(".rttm").exists():
            sys.exit(f"{path} has no labels: put {path.stem}.rttm beside it")
    if not paths:
        sys.exit(f"{folder} holds no recording ({', '.join(sorted(AUDIO))})")
    return paths


def origin(recording: Path) -> str:
    """Its name up to the first dot, which it shares with what moving.py has made of it."""
    return recording.name.split(".")[0]


def replay(
    recording: Path,
    args: argparse.Namespace,
    latency: float = 1.0,
    tries: Sequence[dict[str, float]] = (),
    words: Path | None = None,
    options: Sequence[str] = (),
) -> list[Run]:
    """A run for each set of parameters, or else one with the embedder's own."""
    flags = ("kept", "embedder", "device", "models", "separation")
    command = [args.replay, recording, f"--latency={latency}"]
    command += [f"--{flag}={value}" for flag in flags if (value := vars(args)[flag]) is not None]
    if args.counted:
        people = {speaker for _, _, speaker in read_rttm(recording.with_suffix(".rttm"))}
        command.append(f"--num-speakers={len(people)}")
    command += [f"--parameters={json.dumps(parameters)}" for parameters in tries]
    command += [f"--words={words}"] if words else []
    command += options
    if (done := subprocess.run(command, stdout=subprocess.PIPE)).returncode:
        sys.exit(f"cannot replay {recording}")
    runs = []
    for run in map(json.loads, done.stdout.splitlines()):
        labels = run["labels"]
        for kind in ("live", "final"):
            labels[kind] = [(turn["start"], turn["end"], turn["speaker"]) for turn in labels[kind]]
        runs.append(Run(Path(run["kept"]), run["seconds"], run["cost"], **labels))
    return runs
