"""A text that is put together from pieces of another, and that knows where each came from."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple


class Piece(NamedTuple):
    """`text` stands for `source[start:end]`. The two may differ in length, as `&` and `&amp;` do."""

    text: str
    start: int
    end: int

    @classmethod
    def of(cls, source: str, start: int, end: int) -> Piece:
        return cls(source[start:end], start, end)

    @classmethod
    def glue(cls, text: str) -> Piece:
        """Text that is not in the source."""
        return cls(text, -1, -1)

    def part(self, begin: int, finish: int) -> Piece:
        begin, finish = max(begin, 0), min(finish, len(self.text))
        if len(self.text) != self.end - self.start:
            return self._replace(text=self.text[begin:finish])
        return Piece(self.text[begin:finish], self.start + begin, self.start + finish)


class Stitched:
    __slots__ = ("_edges", "pieces", "text")

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.pieces = [piece for piece in pieces if piece.text]
        self.text = "".join(piece.text for piece in self.pieces)
        self._edges = [0, *accumulate(len(piece.text) for piece in self.pieces)]

    def part(self, begin: int, finish: int) -> list[Piece]:
        """The pieces of `text[begin:finish]`."""
        places = range(bisect_right(self._edges, begin) - 1, min(bisect_left(self._edges, finish), len(self.pieces)))
        return [self.pieces[at].part(begin - self._edges[at], finish - self._edges[at]) for at in places]

    def in_source(self, begin: int, finish: int) -> Piece | None:
        """`text[begin:finish]` without glue at its ends, and its place in the source. None if it is all glue."""
        pieces = self.part(begin, finish)
        real = [place for place, piece in enumerate(pieces) if piece.start >= 0 and piece.text.strip()]
        if not real:
            return None
        first, last = pieces[real[0]], pieces[real[-1]]
        start = first.part(len(first.text) - len(first.text.lstrip()), len(first.text)).start
        end = last.part(0, len(last.text.rstrip())).end
        return Piece("".join(piece.text for piece in pieces[real[0] : real[-1] + 1]).strip(), start, end)
