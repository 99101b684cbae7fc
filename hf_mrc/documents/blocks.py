"""What every format is read into: headings, paragraphs and table rows, each made of pieces of the file's text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hf_mrc.text.stitching import Piece


class Block(NamedTuple):
    pieces: list[Piece]
    level: int = 0
    """A heading's depth, from 1. Other blocks have 0."""

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


@dataclass
class Content:
    """A file as its format's reader gives it. Offsets count the characters of `text`."""

    text: str
    blocks: list[Block]
    title: str = ""
    page_starts: list[int] = field(default_factory=list)


class Places:
    """The page of each character of a file or, if it has no pages, the line."""

    def __init__(self, content: Content) -> None:
        self._paged = bool(content.page_starts)
        self._starts = content.page_starts or [0, *(end.end() for end in re.finditer(r"\r\n?|\n", content.text))]

    def page(self, offset: int) -> int | None:
        return bisect_right(self._starts, offset) if self._paged else None

    def line(self, offset: int) -> int | None:
        return None if self._paged else bisect_right(self._starts, offset)


def table_row(cells: Sequence[list[Piece]], header: Sequence[list[Piece]] = ()) -> Block:
    """`Item: Parking permit, Price: £85`. A cell follows the name of its column, since a reader sees no columns."""
    names = [" ".join(Block(cell).text.split()) for cell in header] if len(header) == len(cells) else [""] * len(cells)
    filled = [(name, cell) for name, cell in zip(names, cells, strict=True) if Block(cell).text.strip()]
    separator = ":\t" if len(filled) == 2 and not any(names) else ",\t"
    pieces: list[Piece] = []
    for name, cell in filled:
        if pieces:
            pieces.append(Piece.glue("\t" if pieces[-1].text.rstrip().endswith(":") else separator))
        pieces += [Piece.glue(f"{name}: " if name else ""), *cell]
    return Block(pieces)
