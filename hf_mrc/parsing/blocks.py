"""What every format is read into: headings, paragraphs, lists and tables, each made of segments of the file's text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from hf_mrc.parsing.source_map import Segment

QUOTED_HEADING = "Quoted from an earlier message"
"""The heading over what an e-mail quotes."""


class Kind(IntEnum):
    PARAGRAPH = 0
    HEADING = 1
    TERM = 2
    """An option, a setting or a word that the blocks after it define. They have a greater `depth`."""
    ITEM = 3
    """The first paragraph of a list item. The item's other blocks have a greater `depth`."""
    ROW = 4
    CODE = 5
    CAPTION = 6
    """The title of the table whose rows come next."""


class Cell(NamedTuple):
    """A value in a row, at `block.text[start:end]`."""

    column: str
    start: int
    end: int


class Block(NamedTuple):
    """Text as its reader sees it: no markup, and no bullets. A line break within it does not end a sentence."""

    segments: list[Segment]
    kind: Kind = Kind.PARAGRAPH
    level: int = 0
    """A heading's level, from 1."""
    depth: int = 0
    """How many terms and list items this block stands within."""
    cells: Sequence[Cell] = ()
    """A row's values, in order."""

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments)


@dataclass
class Content:
    """A parsed file. The blocks' offsets count the characters of `text`."""

    text: str
    blocks: Iterable[Block]
    """In reading order. It may be a generator, so go through it once."""
    title: str = ""
    page_starts: list[int] = field(default_factory=list)
    """Where each page of a PDF or slide of a presentation starts."""
    page_name: str = "page"
    """Or "slide", or "line" where `page_starts` are the lines of the file that an e-mail was extracted from."""
    unread: str = ""
    """A sentence on any part that could not be read, such as scanned pages."""


def named_row(values: Sequence[tuple[str, list[Segment]]], depth: int = 0) -> Block:
    """Write a row as `Item: Parking permit, Price: £85`, since a reader sees no columns. A name may be empty."""
    separator = ": " if len(values) == 2 and not (values[0][0] or values[1][0]) else ", "
    segments: list[Segment] = []
    cells: list[Cell] = []
    end = 0
    for name, value in values:
        lead = (separator if cells else "") + (f"{name.rstrip(':：')}: " if name else "")
        if lead:
            segments.append(Segment(lead, -1, -1))
        segments += value
        start = end + len(lead)
        end = start + sum([len(segment.text) for segment in value])
        cells.append(Cell(name, start, end))
    return Block(segments, Kind.ROW, 0, depth, cells)
