"""Two other ways to cluster, run on the networks' outputs that benches/replay has kept.

Both cluster one embedding for each slot of each window. Here that is a mean of the parts under the
slot's speech, weighted by their piece's length and steeply by how much of each is the slot's. So
all three methods rest on the very same passes through the networks. Both fill pauses as the tracker
does, and benches/fit_peers.py fits their settings.
"""

import importlib
import importlib.util
import os
import sys
import types
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import kept
import numpy as np
from kept import STEP_SAMPLES, WINDOW, Floats
from numpy.typing import NDArray
from pyannote.core import SlidingWindow, SlidingWindowFeature
from replaying import Run
from scoring import STEPS_A_SECOND, Turns

Settings = dict[str, float]

# In steps: from one window to the next, and the longest pause that does not end a turn.
HOP = 50
PAUSE = 50
# Its default of 20 is fewer than the 24 people of the largest recording.
DIART_MAX_SPEAKERS = 32

# What fit_peers.py gives for campplus on all the recordings of docs/accuracy.md.
FITTED: dict[str, Settings] = {
    "diart": {"tau_active": 0.563, "rho_update": 0.136, "delta_new": 0.783, "fading": 1.438},
    "offline": {"threshold": 0.722, "min_cluster_size": 16.837, "constrained": 0.458},
}


@dataclass
class Window:
    """A window, with the parts that lie in it and were embedded by its end."""

    end: int
    speech: Floats  # [step, slot], 0 or 1
    parts: Floats  # [part, number]
    weights: Floats  # [slot, part]
    ages: Floats  # [part], in seconds before the end

    def embeddings(self, fading: float = 0) -> Floats:
        """[slot, number], NaN without a part. Older parts fade, at this rate a second."""
        sums = (self.weights * np.exp(-fading * self.ages)) @ self.parts
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.asarray(sums / np.where(lengths > 0, lengths, np.nan))


def read_windows(run: Run) -> list[Window]:
    """The windows of a run at a latency of 1 s, which are half a second apart."""
    outputs = list(kept.read(run.kept))
    samples, hop = round(run.seconds * STEPS_A_SECOND * STEP_SAMPLES), HOP * STEP_SAMPLES
    ends = [min(end, samples) // STEP_SAMPLES for end in range(hop, samples + hop, hop)]
    if len(outputs) != len(ends):
        sys.exit(
            f"{run.kept} has {len(outputs)} of its recording's {len(ends)} windows, so the peers "
            "cannot tell their times: cut digital silence from the start, and any of 10 s or more"
        )
    speech, parts = zip(*outputs, strict=True)
    steps = np.concatenate([new.steps + end for new, end in zip(parts, ends, strict=True)])
    lengths = np.concatenate([new.lengths for new in parts])
    embeddings = np.concatenate([new.embeddings for new in parts])
    firsts = np.cumsum([0, *(len(new.lengths) for new in parts)])

    def window(index: int) -> Window:
        rows = slice(firsts[max(index + 1 - WINDOW // HOP, 0)], firsts[index + 1])
        inside = steps[rows] - ends[index]
        under = (speech[index][inside.clip(0)] * (inside >= 0)[..., None]).mean(axis=1)
        shares = under.T / under.sum(axis=1).clip(1)
        ages = (WINDOW - inside.mean(axis=1)) / STEPS_A_SECOND
        return Window(ends[index], speech[index], embeddings[rows], lengths[rows] * shares**4, ages)

    return [window(index) for index in range(len(ends))]


def turns(speaking: NDArray[np.bool_]) -> Turns:
    """From [speaker, step], which begins a window before the recording does. Fills pauses."""
    result: Turns = []
    for speaker, steps in enumerate(speaking[:, WINDOW:]):
        edges = np.flatnonzero(np.diff(steps, prepend=False, append=False))
        pauses = edges[1:-1].reshape(-1, 2)
        times = np.setdiff1d(edges, pauses[pauses[:, 1] - pauses[:, 0] <= PAUSE]) / STEPS_A_SECOND
        result += [(start, end, str(speaker)) for start, end in times.reshape(-1, 2).tolist()]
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
    os.environ.setdefault("PYANNOTE_METRICS_ENABLED", "0")  # Its usage reports.
    try:
        diart_clustering()
        importlib.import_module("pyannote.audio.pipelines.clustering")
    except ImportError as error:
        sys.exit(f"{error}: install the peers that benches/accuracy-requirements.txt names")


def diart(windows: list[Window], settings: Settings, latencies: Sequence[float]) -> list[Turns]:
    """diart's own clustering, then as in diart a Hamming-weighted mean of the windows in time."""
    import torch

    own = {name: settings[name] for name in ("tau_active", "rho_update", "delta_new")}
    clustering = diart_clustering()(**own, max_speakers=DIART_MAX_SPEAKERS)
    steps = SlidingWindow(duration=1 / STEPS_A_SECOND, step=1 / STEPS_A_SECOND)
    length = WINDOW + windows[-1].end
    votes = np.zeros((len(latencies), DIART_MAX_SPEAKERS, length), np.float32)
    totals = np.full((len(latencies), 1, length), 1e-9, np.float32)
    weights = np.hamming(WINDOW)
    for window in windows:
        embeddings = torch.from_numpy(window.embeddings(settings["fading"]))
        mapping = clustering.identify(SlidingWindowFeature(window.speech, steps), embeddings)
        for run, latency in enumerate(latencies):
            newest = round(latency * STEPS_A_SECOND)
            undecided = slice(window.end + WINDOW - newest, window.end + WINDOW)
            totals[run, 0, undecided] += weights[-newest:]
            for slot, speaker in mapping.to_dict().items():
                votes[run, speaker, undecided] += (window.speech[:, slot] * weights)[-newest:]
    means = votes[:, : clustering.num_known_speakers] / totals
    return [turns(mean > settings["tau_active"]) for mean in means]


def offline(windows: list[Window], tries: Sequence[Settings]) -> Iterator[Turns]:
    """pyannote.audio's clustering of the whole recording, with each of these settings."""
    from pyannote.audio.pipelines import clustering

    chunks = SlidingWindow(duration=WINDOW / STEPS_A_SECOND, step=HOP / STEPS_A_SECOND)
    speech = SlidingWindowFeature(np.array([window.speech for window in windows]), chunks)
    embeddings = np.array([window.embeddings() for window in windows])
    linkage, dendrograms = clustering.linkage, list[Floats]()

    def linkage_once(*args: Any, **options: Any) -> Floats:
        """It takes most of the time, and no setting changes it."""
        if not dendrograms:
            dendrograms.append(linkage(*args, **options))
        return dendrograms[0]

    for settings in tries:
        pipeline = clustering.AgglomerativeClustering(
            constrained_assignment=settings["constrained"] > 0.5
        )
        size, threshold = round(settings["min_cluster_size"]), settings["threshold"]
        pipeline.instantiate(
            {"method": "centroid", "min_cluster_size": size, "threshold": threshold}
        )
        with mock.patch.object(clustering, "linkage", linkage_once):
            clusters, _, _ = pipeline(embeddings, speech)
        yield vote(windows, np.where(np.isnan(embeddings[..., 0]), -1, clusters))


def vote(windows: list[Window], clusters: NDArray[np.int64]) -> Turns:
    """As in pyannote.audio, as many speak as the windows hear on average: those with most votes.

    `clusters` is [window, slot], and negative for a slot that has none.
    """
    length = WINDOW + windows[-1].end
    votes = np.zeros((clusters.max() + 1, length), np.float32)
    heard, seen = np.zeros(length), np.full(length, 1e-9)
    for window, speakers in zip(windows, clusters, strict=True):
        span = slice(window.end, window.end + WINDOW)
        seen[span] += 1
        for speaker, speech in zip(speakers, window.speech.T, strict=True):
            heard[span] += speech
            if speaker >= 0:
                votes[speaker, span] += speech
    rank = (-votes).argsort(axis=0).argsort(axis=0)
    return turns((rank < np.rint(heard / seen)) & (votes > 0))
