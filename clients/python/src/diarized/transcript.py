"""What the daemon makes of a transcriber's words."""

from typing import Any, TypedDict


class _AnyLine(TypedDict):
    speaker: str | None
    name: str | None
    start: float
    end: float
    text: str


class Line(_AnyLine, total=False):
    """What one speaker says in a row. Times are on the stream's clock.

    `unsure` has the slices of `text` whose speaker is in doubt. A `gap` could not be transcribed.
    """

    channel: int
    unsure: list[list[int]]
    gap: bool


class Transcript(TypedDict):
    """Each of the `words` has a `speaker`, a `name` and a `speaker_confidence`."""

    words: list[dict[str, Any]]
    lines: list[Line]
    seq: int
    labelled: float
    ended: bool
