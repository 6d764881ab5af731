import json
import math
import random

import pytest
from harness import ROOT

from diarized import Timeline, Turn, timeline
from diarized.spans import Spans

CASES = json.loads((ROOT / "tests/cases/timeline.json").read_text())
LINES = json.loads((ROOT / "tests/cases/transcript.json").read_text())


def holding(*turns):
    labels = Timeline()
    labels.apply({**labels.snapshot(), "turns": [Turn(*turn)._asdict() for turn in turns]})
    return labels


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["rule"])
def test_the_protocols_rules_hold_also_from_a_snapshot_of_any_moment(case):
    for moment in range(len(case["events"]) + 1):
        first, second = Timeline(), Timeline()
        for event in case["events"][:moment]:
            first.apply(event)
        for event in [first.snapshot(), *case["events"][moment:]]:
            second.apply(event)
        assert second.turns() == [Turn(**turn) for turn in case["turns"]]
        assert (second.speaking, second.names) == (case["speaking"], case["names"])


@pytest.mark.parametrize("case", LINES, ids=lambda case: case["name"])
def test_the_rules_for_lines_hold_also_from_a_replay_of_any_moment(case):
    for moment in range(len(case["events"]) + 1):
        first, second = Timeline(), Timeline()
        for event in case["events"][:moment]:
            first.apply(event)
        for event in first.replay() + case["events"][moment:]:
            second.apply(event)
        assert second.lines == case["lines"]


def test_spans_are_the_runs_of_a_plain_set():
    dice, spans, plain = random.Random(1), Spans(), set()
    for _ in range(2000):
        start, end, low, high = (dice.randrange(30) for _ in range(4))
        if dice.random() < 0.5:
            spans.insert(start, end)
            plain |= set(range(start, end))
        else:
            spans.erase(start, end)
            plain -= set(range(start, end))
        seen = plain & set(range(low, high))
        starts = sorted(time for time in seen if time - 1 not in seen)
        ends = sorted(time + 1 for time in seen if time + 1 not in seen)
        assert list(spans.within(low, high)) == list(zip(starts, ends, strict=True))


def test_who_is_the_one_who_speaks_longest():
    labels = holding(("S1", 0, 1), ("S2", 1, 2.5), ("S1", 2, 3))
    assert labels.turns(0.5, 1.25) == [("S1", 0.5, 1), ("S2", 1, 1.25)]
    assert [labels.who(0, math.inf), labels.who(0.5, 2.6)] == ["S1", "S2"]
    assert [labels.who(1, 1), labels.who(3, 3), labels.who(3, 9)] == ["S2", None, None]


def test_past_the_limit_the_oldest_turns_go(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_TURNS", 100)
    labels = Timeline()
    for second in range(0, 600, 2):
        labels.apply({"type": "speaker_start", "speaker": "S1", "time": second})
        labels.apply({"type": "speaker_end", "speaker": "S1", "time": second + 1})
        labels.apply({"type": "progress", "labelled": second + 2})
    turns = labels.turns()
    assert 85 < len(turns) <= 100 and turns[-1] == ("S1", 598, 599)
    assert 0 <= turns[0].start - labels.snapshot()["kept_from"] <= 1
