"""Scores against reference labels.

The quick diarization error is on a grid of 10 ms: with overlap, and without a collar.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Turns = list[tuple[float, float, str]]
STEPS_A_SECOND = 100


def speech(turns: Turns, seconds: float) -> NDArray[np.float32]:
    """[speaker, step]"""
    speakers = sorted({who for _, _, who in turns})
    talks = np.zeros((len(speakers), int(seconds * STEPS_A_SECOND)), np.float32)
    for start, end, who in turns:
        talks[speakers.index(who), round(start * STEPS_A_SECOND) : round(end * STEPS_A_SECOND)] = 1
    return talks


def errors(truth: Turns, turns: Turns, seconds: float) -> float:
    """The seconds that are missed, false or confused, in a recording of that length."""
    real, found = speech(truth, seconds), speech(turns, seconds)
    together = real @ found.T
    right = together[linear_sum_assignment(together, maximize=True)].sum()
    return float(np.maximum(real.sum(0), found.sum(0)).sum() - right) / STEPS_A_SECOND


def people_of(words: Counter[tuple[str, str]]) -> dict[str, str]:
    """Matches ids to people one to one, so that most words, counted by id and person, are right."""
    ids, people = (sorted({pair[side] for pair in words if pair[0]}) for side in (0, 1))
    counts = [[words[speaker, person] for person in people] for speaker in ids] or [[]]
    rows, columns = linear_sum_assignment(counts, maximize=True)
    return {ids[row]: people[column] for row, column in zip(rows, columns, strict=True)}
