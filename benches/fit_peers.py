"""Fits the peers' settings as fit.py fits the speaker model's: by the same search and cost.

    python benches/fit_peers.py FOLDER... [--folds FILE]

It prints the fit on all recordings, for FITTED in clusterers.py. With --folds it also leaves each
recording out in turn, and writes what the others gave, for `accuracy.py --peers --peer-folds`.
Needs the peers that benches/accuracy-requirements.txt names.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import clusterers
import fit
import replaying
from common import read_rttm

RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "diart": {
        "tau_active": (0.3, 0.7),
        "rho_update": (0.02, 0.3),
        "delta_new": (0.5, 0.85),
        # Not diart's own: it stands in for the length of diart's window. See Window.embeddings.
        "fading": (0, 3),
    },
    "offline": {
        "threshold": (0.6, 0.9),
        "min_cluster_size": (2, 30),
        # Above a half, two slots of a window never go to one speaker.
        "constrained": (0, 1),
    },
}
BEST_FEW = 3


def costs(
    recording: Path, tries: list[clusterers.Settings], peer: str, args: argparse.Namespace
) -> list[float]:
    """A peer never revises, so its labels count as both live and final."""
    truth, run = read_rttm(recording.with_suffix(".rttm")), replaying.replay(recording, args)[0]
    windows = clusterers.read_windows(run)
    if peer == "diart":
        results = [clusterers.diart(windows, settings, [1.0])[0] for settings in tries]
    else:
        results = list(clusterers.offline(windows, tries))
    return [
        fit.cost(truth, turns, turns, len({speaker for _, _, speaker in turns}), run.seconds)
        for turns in results
    ]


def main() -> None:
    parser = replaying.parser(__doc__)
    parser.add_argument("--tries", type=int, default=32, help="settings for each; a power of 2")
    parser.add_argument("--folds", type=Path, metavar="FILE")
    args = replaying.parse(parser)
    clusterers.load()
    folds = {}
    for peer, ranges in RANGES.items():
        best, folds[peer] = fit.search(ranges, partial(costs, peer=peer, args=args), args, BEST_FEW)
        print(peer, best, flush=True)
    if args.folds:
        args.folds.write_text(json.dumps(folds, indent=2))


if __name__ == "__main__":
    main()
