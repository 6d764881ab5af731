"""What all peers share: their options, how they are timed and how they report."""

import argparse
import json
import statistics
import time
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CACHE = Path(__file__).parents[2] / ".cache"


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--models", type=Path, default=CACHE / "models", help="with both PyTorch checkpoints"
    )
    parser.add_argument(
        "--call", type=Path, default=CACHE / "sample/sample.wav", help="pyannote's sample.wav"
    )
    return parser


def samples(path: Path) -> NDArray[np.float32]:
    """Those of a 16 kHz mono 16-bit WAV file."""
    with wave.open(str(path)) as file:
        pcm = np.frombuffer(file.readframes(file.getnframes()), np.int16)
    return (pcm / 32768).astype(np.float32)


def median_seconds(work: Callable[[], object]) -> float:
    """After one run to warm up, times `work` for a second, and at least three times."""
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 1:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def report(figure: str, peer: str, value: float) -> None:
    """One line for each figure, at once: a peer that fails later keeps what it has measured."""
    print(json.dumps({"figure": figure, "peer": peer, "value": value}), flush=True)
