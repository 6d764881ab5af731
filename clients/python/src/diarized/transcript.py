"""What the daemon makes of a transcriber's words."""

from typing import Any, TypedDict


class Line(TypedDict):
    """What one speaker says before the next does. Times are on the stream's clock."""

    speaker: str | None
    name: str | None
    start: float
    end: float
    text: str


class Transcript(TypedDict):
    """`words` are the transcriber's own, each with a `speaker` and a `name` added."""

    words: list[dict[str, Any]]
    lines: list[Line]
    seq: int
    labelled: float
    ended: bool
