"""A stream's labels, kept equal to the daemon's by applying its events."""

from bisect import bisect_left
from collections import Counter, defaultdict
from operator import itemgetter
from typing import Any, NamedTuple

from .spans import Spans
from .transcript import Line

Event = dict[str, Any]
"""One of the protocol's events, as its JSON."""

# As many as a daemon keeps by default. Past it the oldest go, so that months take little memory.
MAX_TURNS = 100_000
FOREVER = 2**63


class Turn(NamedTuple):
    """A stretch in which one speaker talks, in seconds since the stream began."""

    speaker: str
    start: float
    end: float


class Timeline:
    """The best labels so far: revisions, merges and names are all applied."""

    def __init__(self) -> None:
        self.seq = 0
        """The number of the last numbered event."""
        self.names: dict[str, str] = {}
        """The names of those speakers who have one."""
        self.lines: list[Line] = []
        """The transcript, by start, if the stream was opened with `transcript=True`."""
        self._turns: defaultdict[str, Spans] = defaultdict(Spans)
        # Who speaks now. Their open turns are in `_turns` too, up to `_labelled`.
        self._open: set[str] = set()
        self._labelled = 0
        self._kept_from = 0

    @property
    def labelled(self) -> float:
        """How far the labels reach."""
        return self._labelled / 1000

    @property
    def speaking(self) -> list[str]:
        """Who speaks at `labelled`."""
        return sorted(self._open, key=_order)

    def turns(self, start: float = 0, end: float | None = None) -> list[Turn]:
        """The turns between two times, cut to fit, by start. An open one ends at `labelled`."""
        limits = _millis(start), FOREVER if end is None else _millis(end)
        turns = [
            Turn(speaker, begins / 1000, ends / 1000)
            for speaker, spans in self._turns.items()
            for begins, ends in spans.within(*limits)
        ]
        return sorted(turns, key=lambda turn: (turn.start, _order(turn.speaker)))

    def who(self, start: float, end: float) -> str | None:
        """Who speaks longest between two times, or at an instant. `None` if nobody does."""
        talk: Counter[str] = Counter()
        for turn in self.turns(start, max(end, (_millis(start) + 1) / 1000)):
            talk[turn.speaker] += _millis(turn.end - turn.start)
        return max(talk, key=talk.__getitem__, default=None)

    def snapshot(self) -> Event:
        """The event that brings any timeline to these turns and names."""
        return {
            "type": "snapshot",
            "seq": self.seq,
            "labelled": self.labelled,
            "kept_from": self._kept_from / 1000,
            "turns": [turn._asdict() for turn in self.turns()],
            "speaking": self.speaking,
            "names": dict(self.names),
        }

    def replay(self) -> list[Event]:
        """The snapshot, and then the lines if there are any."""
        if not self.lines:
            return [self.snapshot()]
        end = self.lines[-1]["start"] + 0.001
        return [
            self.snapshot(),
            {"type": "transcript", "start": 0, "end": end, "lines": self.lines[:]},
        ]

    def apply(self, event: Event) -> None:
        """Events that say nothing of the labels are ignored, as are those of later releases."""
        match event["type"]:
            case "snapshot":
                self._turns.clear()
                self.lines = []
                self._labelled = _millis(event["labelled"])
                self._kept_from = _millis(event["kept_from"])
                self._open = set(event["speaking"])
                self.names = dict(event["names"])
                self._insert(event["turns"])
            case "speaker_start":
                self._advance(event["time"])
                self._open.add(event["speaker"])
            case "speaker_end":
                self._advance(event["time"])
                self._open.discard(event["speaker"])
            case "revision":
                self._advance(event["end"])
                for spans in self._turns.values():
                    spans.erase(_millis(event["start"]), _millis(event["end"]))
                self._insert(event["turns"])
            case "merge":
                for start, end in self._turns.pop(event["from"], Spans()).within(0, FOREVER):
                    self._turns[event["into"]].insert(start, end)
                if event["from"] in self.names:
                    self.names.setdefault(event["into"], self.names.pop(event["from"]))
            case "name" if event["name"] is None:
                self.names.pop(event["speaker"], None)
            case "name":
                self.names[event["speaker"]] = event["name"]
            case "transcript":
                first, last = (
                    bisect_left(self.lines, event[edge], key=itemgetter("start"))
                    for edge in ("start", "end")
                )
                self.lines[first:last] = event["lines"]
            case "progress":
                self._advance(event["labelled"])
            case "ended":
                self._advance(event["time"])
                self._open.clear()
        self.seq = event.get("seq", self.seq)
        self._keep_to_limit()

    def _insert(self, turns: list[dict[str, Any]]) -> None:
        for turn in turns:
            self._turns[turn["speaker"]].insert(_millis(turn["start"]), _millis(turn["end"]))

    def _advance(self, seconds: float) -> None:
        """Events come in time order, so the labels reach as far as any of them has."""
        since, self._labelled = self._labelled, max(self._labelled, _millis(seconds))
        for speaker in self._open:
            self._turns[speaker].insert(since, self._labelled)

    def _keep_to_limit(self) -> None:
        """Drops a tenth of the time at a go."""
        while sum(map(len, self._turns.values())) > MAX_TURNS:
            self._kept_from += max(1000, (self._labelled - self._kept_from) // 10)
            for spans in self._turns.values():
                spans.erase(0, self._kept_from)


def _millis(seconds: float) -> int:
    return round(min(seconds * 1000, FOREVER))


def _order(speaker: str) -> tuple[int, str]:
    """Puts S2 before S10."""
    return len(speaker), speaker
