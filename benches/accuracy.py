"""Scores the tracker on folders of recordings, each with its labels beside it as NAME.rttm.

    python benches/accuracy.py FOLDER... [--folds FILE] [--latency SECONDS...] [--chart FILE.svg]
                               [--peers [--peer-folds FILE]]

The diarization error rate (DER) is pyannote.metrics's: no collar, overlap scored. The first run
over a recording puts it through the networks; later runs take seconds.
docs/accuracy.md explains the columns. Needs the packages of benches/accuracy-requirements.txt.
"""

import argparse
import json
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import clusterers
import replaying
from common import read_rttm
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from scoring import Turns

PARTS = ("missed detection", "false alarm", "confusion")
# diart cannot answer sooner than its step.
DIART_SOONEST = 0.5


@dataclass
class Tally:
    """Sums over recordings: seconds of each kind of error by method, and plain counts."""

    errors: dict[str, dict[str, float]] = field(
        default_factory=lambda: defaultdict(partial(defaultdict, float))
    )
    counts: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, other: "Tally") -> None:
        for method, parts in other.errors.items():
            for part, seconds in parts.items():
                self.errors[method][part] += seconds
        for name, count in other.counts.items():
            self.counts[name] += count

    def percent(self, method: str, *parts: str) -> float:
        errors = self.errors[method]
        return 100 * sum(errors[part] for part in parts or PARTS) / max(errors["total"], 1e-9)


def annotate(turns: Turns) -> Annotation:
    result = Annotation()
    for track, (start, end, speaker) in enumerate(turns):
        result[Segment(start, end), track] = speaker
    return result.support()


def peer_settings(recording: Path, args: argparse.Namespace) -> dict[str, clusterers.Settings]:
    folds = json.loads(args.peer_folds.read_text()) if args.peer_folds else {}
    return {
        peer: folds.get(peer, {}).get(replaying.origin(recording), fitted)
        for peer, fitted in clusterers.FITTED.items()
    }


def score(recording: Path, args: argparse.Namespace) -> list[Tally]:
    """One tally for each latency."""
    truth = annotate(read_rttm(recording.with_suffix(".rttm")))
    folds = json.loads(args.folds.read_text()) if args.folds else {}
    tries = [folds[name] for name in [replaying.origin(recording)] if name in folds]
    runs = [replaying.replay(recording, args, latency, tries)[0] for latency in args.latency]
    whole = Timeline([Segment(0, runs[0].seconds)])

    def errors(found: Annotation) -> Any:
        metric = DiarizationErrorRate(collar=0.0, skip_overlap=False)
        return metric(truth, found, uem=whole, detailed=True)

    tallies = []
    for run in runs:
        tally, final = Tally(), annotate(run.final)
        tally.errors["live"], tally.errors["final"] = errors(annotate(run.live)), errors(final)
        tally.counts.update(
            announced=run.announced,
            kept=len(final.labels()),
            true=len(truth.labels()),
            changed=run.changed,
            changed_twice=run.changed_twice,
            **run.cost,
        )
        tallies.append(tally)
    if args.peers:
        windows = clusterers.read_windows(replaying.replay(recording, args)[0])
        settings = peer_settings(recording, args)
        offline = annotate(next(clusterers.offline(windows, [settings["offline"]])))
        diart = clusterers.diart(windows, settings["diart"], args.latency)
        for tally, latency, turns in zip(tallies, args.latency, diart, strict=True):
            peers = {"offline": offline}
            if latency >= DIART_SOONEST:
                peers["diart"] = annotate(turns)
            for peer, found in peers.items():
                tally.errors[peer], tally.counts[peer] = errors(found), len(found.labels())
    return tallies


def row(name: str, tally: Tally) -> str:
    def der(method: str) -> str:
        if method not in tally.errors:
            return ""
        parts = " ".join(f"{tally.percent(method, part):4.1f}" for part in PARTS)
        return f"{tally.percent(method):5.1f} ({parts})"

    speakers = "/".join(f"{tally.counts[n]:.0f}" for n in ("announced", "kept", "true"))
    peers = "".join(
        f"  {der(peer):>22}{tally.counts[peer]:5.0f}"
        for peer in ("diart", "offline")
        if "offline" in tally.errors
    )
    speech = max(tally.errors["live"]["total"], 1e-9)
    changed = "/".join(
        f"{100 * tally.counts[n] / speech:.1f}" for n in ("changed", "changed_twice")
    )
    return f"{name:<24}{der('live')}  {der('final')}  {speakers:>9}  {changed:>9}{peers}"


def report(folder: Path, args: argparse.Namespace) -> list[Tally]:
    """Prints a table for each latency, and returns their pooled rows."""
    recordings = replaying.recordings(folder)
    with ProcessPoolExecutor(args.jobs) as pool:
        results = pool.map(partial(score, args=args), recordings)
        scores = {path.stem: result for path, result in zip(recordings, results, strict=True)}
    pooled = [Tally() for _ in args.latency]
    for index, (latency, total) in enumerate(zip(args.latency, pooled, strict=True)):
        print(f"\n{folder.name}, latency {latency:g} s. DER % (missed, false, confused);", end=" ")
        print("speakers announced/kept/true; % of speech whose label changed/changed twice")
        peers = f"{'diart':>24}{'kept':>5}{'offline':>24}{'kept':>5}" * args.peers
        print(f"{'live':>29}{'final':>24}{'speakers':>28}{'changed':>11}{peers}")
        for name, tallies in scores.items():
            print(row(name, tallies[index]))
            total.add(tallies[index])
        print(row("pooled", total))
        pieces, spent = (
            total.counts[n] / max(total.counts["hops"], 1) for n in ("pieces", "spent")
        )
        print(f"a hop: {pieces:.2f} pieces, {spent * 1e6:.0f} µs in the tracker")
    return pooled


def chart(path: Path, latencies: list[float], results: dict[str, list[Tally]]) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "diarized"})
    lines = {
        "diart": ("diart's clustering", "s-", "#d95f02"),
        "live": ("diarized, live", "o-", "#1f5fbf"),
        "offline": ("offline clustering", ":", "#444444"),
        "final": ("diarized, final", "--", "#1f5fbf"),
    }
    size = (max(8, 4 * len(results)), 3.8)
    figure, axes = pyplot.subplots(
        1, len(results), figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    for plot, (name, tallies) in zip(axes[0], results.items(), strict=True):
        for method, (label, style, colour) in lines.items():
            runs = zip(latencies, tallies, strict=True)
            if points := [(x, t.percent(method)) for x, t in runs if method in t.errors]:
                plot.plot(*zip(*points, strict=True), style, label=label, color=colour)
        plot.set(title=name, xlabel="latency, s", xscale="log")
        plot.set_xticks(latencies, [f"{latency:g}" for latency in latencies])
        plot.minorticks_off()
        plot.grid(alpha=0.3)
    axes[0][0].set(ylabel="DER, %", ylim=(0, None))
    figure.legend(*axes[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = replaying.parser(__doc__)
    parser.add_argument("--folds", type=Path, metavar="FILE", help="parameters from fit.py")
    parser.add_argument("--latency", nargs="+", type=float, default=[1.0], metavar="SECONDS")
    parser.add_argument("--peers", action="store_true", help="add diart's and offline clustering")
    parser.add_argument("--peer-folds", type=Path, metavar="FILE", help="from fit_peers.py")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="plot DER against latency")
    args = replaying.parse(parser)
    args.latency.sort()
    if args.peers:
        clusterers.load()
    results = {folder.name: report(folder, args) for folder in args.folders}
    if args.chart:
        chart(args.chart, args.latency, results)


if __name__ == "__main__":
    main()
