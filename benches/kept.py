"""Reads a file of the networks' outputs. benches/replay/kept.rs gives the format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# Time is counted in steps of 10 ms: those of the filter bank.
STEP_SAMPLES = 160
WINDOW = 1000
PIECE = 150
FRAMES = 589
FRAME_OF_STEP = np.clip((STEP_SAMPLES * np.arange(WINDOW) + 80 - 360) // 270, 0, FRAMES - 1)
SLOTS_OF_CLASS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], dtype=np.float32
)


@dataclass
class Parts:
    """The parts of one window's pieces."""

    steps: NDArray[np.int64]  # [part, frame], from the window's start
    lengths: NDArray[np.int64]  # [part], the frames of its whole piece
    embeddings: Floats  # [part, number], of length 1


def read(path: Path) -> Iterator[tuple[Floats, Parts]]:
    """Each window's speech as [step, slot], and its parts. Windows of zeros are not in the file."""
    numbers, at = np.fromfile(path, "<f4"), 0

    def take(count: int) -> Floats:
        nonlocal at
        at += count
        return numbers[at - count : at]

    embedding_len, each = map(int, take(2))
    while at < len(numbers):
        classes = take(FRAMES * len(SLOTS_OF_CLASS)).reshape(FRAMES, -1).argmax(axis=1)
        steps, lengths, embeddings = [], [], []
        for _ in range(int(take(1)[0])):
            _alone, length = map(int, take(2))
            # A frame's centre lies in the step after the one in which it starts.
            steps.append(np.resize(take(length), PIECE) + 1)
            lengths += [length] * each
            embeddings.append(take(each * embedding_len))
        vectors = np.reshape(embeddings, (-1, embedding_len))
        parts = Parts(
            np.reshape(steps, (-1, PIECE // each)).astype(np.int64),
            np.array(lengths, np.int64),
            vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30),
        )
        yield SLOTS_OF_CLASS[classes[FRAME_OF_STEP]], parts
