"""How often words get the right speaker, and whether `speaker_confidence` knows when.

    python benches/words.py FOLDER...    # recordings, each with its RTTM file

No transcriber runs. Each reference turn is cut into words of about a third of a second, overlap
included, and each word is moved by a random error such as a transcriber's times have. They have no
punctuation to go by. The daemon's own code then gives them speakers, once by the live labels and
once by the final ones. Ids are matched to people one to one, in the way that gets most words right.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import replaying
from common import read_rttm
from scoring import people_of

WORD_SECONDS = 1 / 3
SURE = 0.9
BANDS = (0, 0.5, 0.7, 0.8, SURE, 0.95, 1.01)

Word = dict[str, Any]
# A word's confidence, and whether its speaker is right.
Verdict = tuple[float, bool]


def made_up_words(recording: Path, error: float) -> list[Word]:
    dice, words = random.Random(recording.name), []
    for start, end, person in read_rttm(recording.with_suffix(".rttm")):
        count = max(1, round((end - start) / WORD_SECONDS))
        length = (end - start) / count
        for index in range(count):
            begins = max(0.0, start + index * length + dice.gauss(0, error))
            words.append((begins, length, person))
    return [
        {"word": "word", "start": begins, "end": begins + length, "person": person}
        for begins, length, person in sorted(words)
    ]


def verdicts(words: list[Word]) -> list[Verdict]:
    matched = people_of(Counter((word["speaker"], word["person"]) for word in words))
    return [(w["speaker_confidence"], matched.get(w["speaker"]) == w["person"]) for w in words]


def measure(recording: Path, args: argparse.Namespace) -> list[list[Verdict]]:
    """By the live labels, and by the final ones."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(made_up_words(recording, args.error), file)
        file.flush()
        (run,) = replaying.replay(recording, args, words=Path(file.name))
    return [verdicts(words) for words in run.words or []]


def right(some: list[Verdict]) -> str:
    return f"{100 * sum(is_right for _, is_right in some) / len(some):.1f} %" if some else "-"


def main() -> None:
    parser = replaying.parser(__doc__)
    parser.add_argument("--error", type=float, default=0.15, help="of times, as a deviation in s")
    args = replaying.parse(parser)

    print(f"| Recordings | Labels | Words | Right | At {SURE} or more | Of those, right |")
    print("|---|---|--:|--:|--:|--:|")
    finals: list[Verdict] = []
    for folder in args.folders:
        runs = [measure(recording, args) for recording in replaying.recordings(folder)]
        for index, labels in enumerate(("live", "final")):
            words = [verdict for run in runs for verdict in run[index]]
            sure = [verdict for verdict in words if verdict[0] >= SURE]
            cells = f"{len(words):,}", right(words), f"{100 * len(sure) / len(words):.0f} %"
            print(f"| {folder.name} | {labels} | {' | '.join(cells)} | {right(sure)} |")
        finals += words

    print("\n| Confidence, by the final labels | Words | Right |\n|---|--:|--:|")
    for low, high in pairwise(BANDS):
        band = [verdict for verdict in finals if low <= verdict[0] < high]
        print(f"| from {low} | {len(band):,} | {right(band)} |")


if __name__ == "__main__":
    main()
