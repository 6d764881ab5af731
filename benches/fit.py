"""Fits the speaker model's parameters for one embedder, on folders of labelled recordings.

    python benches/fit.py FOLDER... [--embedder NAME] [--folds FILE]

It tries random sets of parameters on every recording, and takes the mean of the best few. That goes
into daemon/diarize/parameters.json. With --folds it also leaves each recording out in turn, and
writes what the others gave, for `accuracy.py --folds`. Needs numpy and scipy.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
import replaying
from common import read_rttm
from numpy.typing import NDArray
from scipy.stats import qmc
from scoring import Turns, errors

FITTED = replaying.ROOT / "daemon/diarize/parameters.json"
# daemon/diarize/parameters.rs says what each one means.
RANGES: dict[str, tuple[float, float]] = {
    "noise_seconds": (0.7, 1.7),
    "coherence": (0.3, 0.5),
    "same_person": (0.68, 0.84),
    "sharpness": (10, 22),
    "newcomer": (-2, 1.5),
    "segmentation": (2, 20),
}
# One decision about one speaker can make a try the best, so several are averaged.
BEST_FEW = 16
# An id that is announced for nobody, and one too many or too few in the end, count as much as
# these seconds of wrong labels.
EXTRA_ID = 3.0
WRONG_COUNT = 4.0


Parameters = dict[str, float]


def cost(truth: Turns, live: Turns, final: Turns, announced: int, seconds: float) -> float:
    """The seconds of live and final error, and what the count of speakers adds to them."""
    people, kept = (len({speaker for _, _, speaker in turns}) for turns in (truth, final))
    wrong = sum(errors(truth, turns, seconds) for turns in (live, final))
    return wrong + EXTRA_ID * max(announced - people, 0) + WRONG_COUNT * abs(kept - people)


def search(
    ranges: dict[str, tuple[float, float]],
    costs: Callable[[Path, list[Parameters]], list[float]],
    args: argparse.Namespace,
    best_few: int = BEST_FEW,
) -> tuple[Parameters, dict[str, Parameters]]:
    """The fit on all recordings, and for each origin the fit on all the others."""
    points = qmc.Sobol(len(ranges), seed=1).random(args.tries)
    points = qmc.scale(points, *zip(*ranges.values(), strict=True))

    def parameters(point: NDArray[np.float64]) -> Parameters:
        return dict(zip(ranges, point.round(3).tolist(), strict=True))

    paths = [path for folder in args.folders for path in replaying.recordings(folder)]
    with ProcessPoolExecutor(args.jobs) as pool:
        tries = [parameters(point) for point in points]
        results = dict(zip(paths, pool.map(costs, paths, repeat(tries)), strict=True))
    truths = {path: read_rttm(path.with_suffix(".rttm")) for path in paths}

    def fit(used: list[Path]) -> Parameters:
        """Each folder counts the same, however much speech it has."""
        speech: Counter[Path] = Counter()
        for path in used:
            speech[path.parent] += round(sum(end - start for start, end, _ in truths[path]))
        total = np.sum([np.divide(results[path], speech[path.parent]) for path in used], axis=0)
        return parameters(points[np.argsort(total)[:best_few]].mean(axis=0))

    names = sorted({replaying.origin(path) for path in paths}) if args.folds else []
    return fit(paths), {n: fit([p for p in paths if replaying.origin(p) != n]) for n in names}


def costs(
    recording: Path, tries: list[Parameters], fixed: Parameters, args: argparse.Namespace
) -> list[float]:
    truth = read_rttm(recording.with_suffix(".rttm"))
    runs = replaying.replay(recording, args, tries=[fixed | tried for tried in tries])
    return [cost(truth, run.live, run.final, run.announced, run.seconds) for run in runs]


def main() -> None:
    parser = replaying.parser(__doc__)
    parser.add_argument("--tries", type=int, default=256, help="sets of parameters; a power of 2")
    parser.add_argument("--folds", type=Path, metavar="FILE")
    args = replaying.parse(parser)
    fitted = json.loads(FITTED.read_text())
    fixed = fitted.get(args.embedder, fitted["campplus"])
    best, folds = search(RANGES, partial(costs, fixed=fixed, args=args), args)
    FITTED.write_text(json.dumps({**fitted, args.embedder: fixed | best}, indent=2) + "\n")
    print(fixed | best)
    if args.folds:
        args.folds.write_text(json.dumps({n: fixed | fold for n, fold in folds.items()}, indent=2))


if __name__ == "__main__":
    main()
