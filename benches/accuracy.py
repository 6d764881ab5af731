"""Scores the tracker on folders of recordings, each with its labels beside it as NAME.rttm.

    python benches/accuracy.py FOLDER... [--latency SECONDS...] [--peers] [--chart FILE.svg]

The diarization error rate (DER) is pyannote.metrics's: no collar, overlap scored. The first run
over a recording puts it through the networks on the CPU; later runs take seconds.
docs/accuracy.md explains the columns. Needs the packages of benches/accuracy-requirements.txt.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import clusterers
from common import read_rttm
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate

ROOT = Path(__file__).resolve().parents[1]
AUDIO = {".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav", ".webm"}
PARTS = ("missed detection", "false alarm", "confusion")
# diart cannot answer sooner than its step.
DIART_SOONEST = 0.5

Change = dict[str, Any]
Turn = tuple[float, float, str]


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


def annotate(turns: list[Turn]) -> Annotation:
    result = Annotation()
    for track, (start, end, speaker) in enumerate(turns):
        result[Segment(start, end), track] = speaker
    return result.support()


def apply(changes: list[Change], kinds: set[str]) -> Annotation:
    """What a client holds in the end, if it reads starts, ends and those other kinds of event."""
    closed: list[Turn] = []
    since: dict[str, float] = {}
    for change in changes:
        if change["type"] == "speaker_start":
            since[change["speaker"]] = change["time"]
        elif change["type"] == "speaker_end":
            closed.append((since.pop(change["speaker"]), change["time"], change["speaker"]))
        elif change["type"] == "merge" and "merge" in kinds:
            closed = [(a, b, change["into"] if s == change["from"] else s) for a, b, s in closed]
        elif change["type"] == "revision" and "revision" in kinds:
            start, end = change["start"], change["end"]
            closed += [(began, end, speaker) for speaker, began in since.items() if began < end]
            since = {speaker: max(began, end) for speaker, began in since.items()}
            before = [(a, min(b, start), s) for a, b, s in closed if a < start]
            after = [(max(a, end), b, s) for a, b, s in closed if b > end]
            closed = (
                before + after + [(t["start"], t["end"], t["speaker"]) for t in change["turns"]]
            )
    return annotate(closed)


def score(recording: Path, args: argparse.Namespace) -> list[Tally]:
    """One tally for each latency."""
    truth = annotate(read_rttm(recording.with_suffix(".rttm")))
    command = [args.replay, recording, "--kept", args.kept, f"--separation={args.separation}"]
    command += [f"--latency={latency}" for latency in args.latency]
    command += ["--models", args.models] if args.models else []
    if (replay := subprocess.run(command, stdout=subprocess.PIPE)).returncode:
        sys.exit(f"cannot replay {recording}")
    replayed = json.loads(replay.stdout)
    whole = Timeline([Segment(0, replayed["seconds"])])

    def errors(reference: Annotation, found: Annotation, metric: Any = DiarizationErrorRate) -> Any:
        return metric(collar=0.0, skip_overlap=False)(reference, found, uem=whole, detailed=True)

    tallies = []
    for run in replayed["runs"]:
        changes, tally = run["changes"], Tally()
        live, final = apply(changes, set()), apply(changes, {"merge", "revision"})
        tally.errors["live"], tally.errors["final"] = errors(truth, live), errors(truth, final)
        tally.errors["revised"] = errors(live, final, IdentificationErrorRate)
        named = [turn for change in changes for turn in change.get("turns", [change])]
        tally.counts.update(
            announced=len({turn["speaker"] for turn in named if "speaker" in turn}),
            kept=len(final.labels()),
            true=len(truth.labels()),
            **{name: run[name] for name in ("hops", "pieces", "spent")},
        )
        tallies.append(tally)
    if args.peers:
        windows = clusterers.read_windows(Path(replayed["kept"]), replayed["seconds"])
        offline = errors(truth, clusterers.offline(windows))
        diart = clusterers.diart(windows, args.latency)
        for tally, latency, found in zip(tallies, args.latency, diart, strict=True):
            tally.errors["offline"] = offline
            if latency >= DIART_SOONEST:
                tally.errors["diart"] = errors(truth, found)
    return tallies


def row(name: str, tally: Tally) -> str:
    def der(method: str) -> str:
        if method not in tally.errors:
            return ""
        parts = " ".join(f"{tally.percent(method, part):4.1f}" for part in PARTS)
        return f"{tally.percent(method):5.1f} ({parts})"

    speakers = "/".join(f"{tally.counts[n]:.0f}" for n in ("announced", "kept", "true"))
    peers = "".join(
        f"  {der(peer):>22}" for peer in ("diart", "offline") if "offline" in tally.errors
    )
    revised = tally.percent("revised")
    return f"{name:<24}{der('live')}  {der('final')}  {speakers:>9}  {revised:7.1f}{peers}"


def report(folder: Path, args: argparse.Namespace) -> list[Tally]:
    """Prints a table for each latency, and returns their pooled rows."""
    recordings = [p for p in sorted(folder.glob("*")) if p.suffix.lower() in AUDIO]
    for path in recordings:
        if not path.with_suffix(".rttm").exists():
            sys.exit(f"{path} has no labels: put {path.stem}.rttm beside it")
    if not recordings:
        sys.exit(f"{folder} holds no recording ({', '.join(sorted(AUDIO))})")
    with ProcessPoolExecutor(args.jobs) as pool:
        results = pool.map(partial(score, args=args), recordings)
        scores = {path.stem: result for path, result in zip(recordings, results, strict=True)}
    pooled = [Tally() for _ in args.latency]
    for index, (latency, total) in enumerate(zip(args.latency, pooled, strict=True)):
        print(f"\n{folder.name}, latency {latency:g} s. DER % (missed, false, confused);", end=" ")
        print("speakers announced/kept/true; % of live labels revised")
        peers = f"{'diart':>24}{'offline':>24}" * args.peers
        print(f"{'live':>29}{'final':>24}{'speakers':>28}{'revised':>9}{peers}")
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
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--latency", nargs="+", type=float, default=[1.0], metavar="SECONDS")
    parser.add_argument("--separation", type=float, default=0.5, help="from 0 to 1")
    parser.add_argument("--peers", action="store_true", help="add diart's and offline clustering")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="plot DER against latency")
    parser.add_argument("--models", type=Path, metavar="DIR", help="as for diarized")
    parser.add_argument("--kept", type=Path, default=ROOT / ".cache/kept", metavar="DIR")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="use this build of replay")
    parser.add_argument("--jobs", type=int, help="recordings at a time; by default, one a core")
    args = parser.parse_args()
    args.latency.sort()
    if not args.replay:
        subprocess.run(["cargo", "build", "--release", "--example=replay"], cwd=ROOT, check=True)
        args.replay = ROOT / "target/release/examples/replay"
    if args.peers:
        clusterers.load()
    results = {folder.name: report(folder, args) for folder in args.folders}
    if args.chart:
        chart(args.chart, args.latency, results)


if __name__ == "__main__":
    main()
