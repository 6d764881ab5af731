"""Sets of times, in whole milliseconds so that stretches which touch compare as equal."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator


class Spans:
    """Stretches in order, none empty and no two touching."""

    def __init__(self) -> None:
        # Start, end, start, end: a time is in the set if an odd number of these are not after it.
        self._edges: list[int] = []

    def __len__(self) -> int:
        return len(self._edges) // 2

    def __deepcopy__(self, _: object) -> "Spans":
        """Much quicker than copying each number."""
        spans = Spans()
        spans._edges = self._edges.copy()
        return spans

    def insert(self, start: int, end: int) -> None:
        self._set(start, end, inside=True)

    def erase(self, start: int, end: int) -> None:
        self._set(start, end, inside=False)

    def within(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The stretches between two times, cut to fit."""
        if start < end:
            edges = self._edges
            for n in range(bisect_right(edges, start) // 2 * 2, bisect_left(edges, end), 2):
                yield max(edges[n], start), min(edges[n + 1], end)

    def _set(self, start: int, end: int, *, inside: bool) -> None:
        if start < end:
            first, last = bisect_left(self._edges, start), bisect_right(self._edges, end)
            sides = ((start, first), (end, last))
            self._edges[first:last] = [edge for edge, before in sides if before % 2 != inside]
