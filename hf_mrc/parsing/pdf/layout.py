"""What stands on a page. Lengths are in points, with the page turned so that text runs right and y grows downward."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hf_mrc.parsing.source_map import Segment

WIDE_GAP = 0.8
"""A gap of this many font sizes is more than a space: it may divide two cells or columns."""


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


class Direction(NamedTuple):
    """Which way a page's text runs, in the PDF's own coordinates."""

    cos: int
    sin: int

    def point(self, x: float, y: float) -> tuple[float, float]:
        return x * self.cos + y * self.sin, x * self.sin - y * self.cos

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, bottom), self.point(right, top)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


@dataclass(slots=True)
class Run:
    """Text on one baseline with no wide gap in it. It is in one font at first, and later stands for several."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool = False
    is_mono: bool = False
    starts_mono: bool = False
    follows_space: bool = False
    is_turned: bool = False
    """It runs up or down the page, as a label in the margin may."""
    start: int = -1
    """Its offset in the document's text."""

    @property
    def segment(self) -> Segment:
        return Segment(self.text, self.start, self.start + len(self.text))


@dataclass(slots=True, eq=False)
class Line:
    parts: list[Run]
    """What wide gaps divide it into."""
    text: str
    left: float
    right: float
    baseline: float
    size: float
    has_bullet: bool = False
    bullet_left: float = 0.0
    starts_note: bool = False
    is_term: bool = False
    is_aside: bool = False
    """It is no part of the running text, as a letterhead is not."""
    outline_level: int = 0
    continues_heading: bool = False

    @classmethod
    def of(cls, parts: list[Run]) -> Line:
        first = parts[0]
        if len(parts) == 1:
            return cls(parts, first.text, first.left, first.right, first.baseline, first.size)
        main = max(parts, key=lambda part: len(part.text))
        left, right = min(part.left for part in parts), max(part.right for part in parts)
        return cls(parts, " ".join(part.text for part in parts), left, right, main.baseline, main.size)

    @property
    def is_bold(self) -> bool:
        return all(part.is_bold for part in self.parts)

    @property
    def is_mono(self) -> bool:
        return all(part.is_mono for part in self.parts)


@dataclass(slots=True)
class TableCell:
    parts: list[Run] = field(default_factory=list)
    columns: int = 1
    rows: int = 1


@dataclass(slots=True, eq=False)
class Table:
    rows: list[list[TableCell]]
    left: float


@dataclass(slots=True)
class Page:
    items: list[Line | Table]
    """In reading order."""
    box: Box
    is_scan: bool

    def lines(self) -> list[Line]:
        return [item for item in self.items if isinstance(item, Line)]

    def parts(self) -> Iterator[Run]:
        for item in self.items:
            if isinstance(item, Line):
                yield from item.parts
            else:
                yield from (part for row in item.rows for cell in row for part in cell.parts)
