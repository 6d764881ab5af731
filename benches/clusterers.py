"""Two other ways to cluster, run on the networks' outputs that benches/replay has kept.

Both cluster one embedding for each slot of each window. Here that is a mean of the pieces under the
slot's speech, weighted by their length and steeply by how much of each is the slot's. So all three
methods rest on the very same passes through the networks. Their settings
are the best of a few tried on the recordings of docs/accuracy.md.
"""

import importlib
import importlib.util
import struct
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyannote.core import Annotation, Segment, SlidingWindow, SlidingWindowFeature

Floats = NDArray[np.floating[Any]]

# Time is counted in steps of 10 ms: those of the filter bank.
STEP_SAMPLES = 160
STEPS_A_SECOND = 100
WINDOW = 1000
HOP = 50
FRAME_OF_STEP = np.clip((STEP_SAMPLES * np.arange(WINDOW) + 80 - 360) // 270, 0, 588)
SLOTS_OF_CLASS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], dtype=np.float32
)
EMBEDDING_LEN = 192

DIART = {"tau_active": 0.5, "rho_update": 0.1, "delta_new": 0.6, "max_speakers": 64}
OFFLINE = {"method": "centroid", "min_cluster_size": 8, "threshold": 0.75}


@dataclass
class Windows:
    """A recording's windows, half a second apart."""

    ends: list[int]
    speech: Floats  # [window, step, slot], 0 or 1
    embeddings: Floats  # [window, slot, number], NaN where a slot has no piece


def read_windows(kept: Path, seconds: float) -> Windows:
    rows = np.fromfile(kept.with_suffix(".seg"), dtype=[("end", "<u8"), ("logs", "<f4", (589, 7))])
    rows = rows[np.argsort(rows["end"])]
    rows = rows[(rows["end"] % (HOP * STEP_SAMPLES) == 0) | (rows["end"] == round(seconds * 16e3))]
    ends = [int(end) // STEP_SAMPLES for end in rows["end"]]
    speech = SLOTS_OF_CLASS[rows["logs"].argmax(axis=2)][:, FRAME_OF_STEP]

    sums = np.zeros((len(ends), 3, EMBEDDING_LEN))
    data, at, wanted = kept.with_suffix(".emb").read_bytes(), 0, set(rows["end"].tolist())
    while at < len(data):
        end, count = struct.unpack_from("<QH", data, at)
        frames = np.frombuffer(data, "<u2", count, at + 10).astype(int)
        embedding = np.frombuffer(data, "<f4", EMBEDDING_LEN, at + 10 + 2 * count)
        at += 10 + 2 * count + 4 * EMBEDDING_LEN
        if end not in wanted:
            continue
        first = ends.index(end // STEP_SAMPLES)
        for window in range(first, min(first + WINDOW // HOP, len(ends))):
            steps = frames + 1 + ends[first] - ends[window]
            under = speech[window, steps[steps >= 0]]
            share = under.sum(axis=0) / max(under.sum(), count)
            sums[window] += np.outer(count * share**4, embedding / np.linalg.norm(embedding))
    lengths = np.linalg.norm(sums, axis=2, keepdims=True)
    return Windows(ends, speech, sums / np.where(lengths > 0, lengths, np.nan))


def annotation(speaking: NDArray[np.bool_]) -> Annotation:
    """From [step, speaker], which begins a window before the recording does."""
    result = Annotation()
    for speaker, steps in enumerate(speaking[WINDOW:].T):
        edges = np.flatnonzero(np.diff(steps, prepend=False, append=False)) / STEPS_A_SECOND
        for start, end in edges.reshape(-1, 2):
            result[Segment(start, end), speaker] = str(speaker)
    return result


def diart_clustering() -> Any:
    """Imports diart's clustering alone: the whole package needs an old torchaudio."""
    spec = importlib.util.find_spec("diart") if "diart" not in sys.modules else None
    if spec and spec.origin:
        for name in ("diart", "diart.blocks"):
            sys.modules[name] = types.ModuleType(name)
            sys.modules[name].__path__ = [
                str(Path(spec.origin).parents[1].joinpath(*name.split(".")))
            ]
    return importlib.import_module("diart.blocks.clustering").OnlineSpeakerClustering


def load() -> None:
    """Imports both, which takes seconds, and says what to install if either is missing."""
    try:
        diart_clustering()
        importlib.import_module("pyannote.audio.pipelines.clustering")
    except ImportError as error:
        sys.exit(f"{error}: install the peers that benches/accuracy-requirements.txt names")


def diart(windows: Windows, latencies: list[float]) -> list[Annotation]:
    """diart's own clustering, then as in diart a Hamming-weighted mean of the windows in time."""
    import torch

    clustering = diart_clustering()(**DIART)
    steps = SlidingWindow(duration=1 / STEPS_A_SECOND, step=1 / STEPS_A_SECOND)
    length = WINDOW + max(windows.ends, default=0)
    votes = np.zeros((len(latencies), length, clustering.max_speakers), dtype=np.float32)
    totals = np.full((len(latencies), length, 1), 1e-9, dtype=np.float32)
    weights = np.hamming(WINDOW)[:, None]
    for end, speech, embeddings in zip(
        windows.ends, windows.speech, windows.embeddings, strict=True
    ):
        # Its first window founds a speaker for every slot that speaks, even one with no embedding.
        embedded = speech * ~np.isnan(embeddings[:, 0])
        if clustering.centers is None and not embedded.any():
            continue
        mapped = clustering(SlidingWindowFeature(embedded, steps), torch.from_numpy(embeddings))
        for run, latency in enumerate(latencies):
            newest = round(latency * STEPS_A_SECOND)
            undecided = slice(end + WINDOW - newest, end + WINDOW)
            votes[run, undecided] += (mapped.data * weights)[-newest:]
            totals[run, undecided] += weights[-newest:]
    return [annotation(mean > clustering.tau_active) for mean in votes / totals]


def offline(windows: Windows) -> Annotation:
    """pyannote.audio's clustering of the whole recording, then as there a vote of all windows."""
    from pyannote.audio.pipelines.clustering import AgglomerativeClustering

    if np.isnan(windows.embeddings).all():
        return Annotation()
    chunks = SlidingWindow(duration=WINDOW / STEPS_A_SECOND, step=HOP / STEPS_A_SECOND)
    clustering = AgglomerativeClustering().instantiate(OFFLINE)
    clusters, _, _ = clustering(windows.embeddings, SlidingWindowFeature(windows.speech, chunks))
    votes = np.zeros((WINDOW + windows.ends[-1], clusters.max() + 1))
    seen = np.full(len(votes), 1e-9)
    for end, speech, speakers in zip(windows.ends, windows.speech, clusters, strict=True):
        seen[end : end + WINDOW] += 1
        np.add.at(votes[end : end + WINDOW].T, speakers, speech.T)
    count = np.rint(votes.sum(axis=1) / seen)
    rank = (-votes).argsort(axis=1).argsort(axis=1)
    return annotation((rank < count[:, None]) & (votes > 0))
