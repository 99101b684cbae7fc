"""Text that is put together from segments of a source, with a map from its offsets back to the source's."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple


class Segment(NamedTuple):
    """`text` stands for `source[start:end]`. The two may differ in length, as `&` and `&amp;` do."""

    text: str
    start: int
    end: int

    @classmethod
    def of(cls, source: str, start: int, end: int) -> Segment:
        return cls(source[start:end], start, end)

    @classmethod
    def inserted(cls, text: str) -> Segment:
        """Text that is not in the source, such as the name of a column before a cell."""
        return cls(text, -1, -1)

    def part(self, start: int, end: int) -> Segment:
        """The segment for `text[start:end]`."""
        start, end = max(start, 0), min(end, len(self.text))
        if len(self.text) != self.end - self.start:
            return self._replace(text=self.text[start:end])
        return Segment(self.text[start:end], self.start + start, self.start + end)


class MappedText:
    """Segments joined into one text."""

    __slots__ = ("_edges", "segments", "text")

    def __init__(self, segments: Iterable[Segment]) -> None:
        self.segments = [segment for segment in segments if segment.text]
        self.text = "".join(segment.text for segment in self.segments)
        self._edges = [0, *accumulate(len(segment.text) for segment in self.segments)]

    def part(self, start: int, end: int) -> list[Segment]:
        """The segments of `text[start:end]`."""
        edges = self._edges
        indices = range(bisect_right(edges, start) - 1, min(bisect_left(edges, end), len(self.segments)))
        return [self.segments[index].part(start - edges[index], end - edges[index]) for index in indices]

    def in_source(self, start: int, end: int) -> Segment | None:
        """`text[start:end]` less inserted text at its ends, with its source offsets. None if all of it was inserted."""
        segments = self.part(start, end)
        real = [index for index, segment in enumerate(segments) if segment.start >= 0 and segment.text.strip()]
        if not real:
            return None
        # A row's merged cell stands earlier in the source than the cells before it.
        first = min((segments[index] for index in real), key=lambda segment: segment.start)
        last = max((segments[index] for index in real), key=lambda segment: segment.end)
        return Segment(
            "".join(segment.text for segment in segments[real[0] : real[-1] + 1]).strip(),
            first.part(len(first.text) - len(first.text.lstrip()), len(first.text)).start,
            last.part(0, len(last.text.rstrip())).end,
        )
