"""`Passage`, the one kind of thing that a model reads."""

from __future__ import annotations

import marshal
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hf_mrc.parsing.blocks import Cell, Kind
from hf_mrc.parsing.source_map import Segment

DEFAULT_PASSAGES = 16
"""How many passages the search hands to the sentence ranker."""


class Heading(NamedTuple):
    """A heading or a defined term above a passage, with its offsets and its line or page in the source."""

    text: str
    kind: int
    start: int
    end: int
    number: int


class Sentence(NamedTuple):
    """What the search ranks: a sentence, a table's row, some lines of code, or a short list with its introduction."""

    start: int
    end: int
    kind: int = Kind.PARAGRAPH.value
    block: int = 0
    """Which of the passage's blocks it starts in."""
    introduction: int = -1
    """Which of the passage's sentences introduces its list or table, if any."""
    list_end: int = 0
    """Where the list or the code that it introduces ends, if it introduces any."""
    cut_before: bool = False
    """It is the rest of a sentence that was too long."""
    cut_after: bool = False
    """It, or the list that it introduces, was too long and goes on."""


class Location(NamedTuple):
    """Offsets in the source, and the line or page on which they start."""

    start: int
    end: int
    number: int


@dataclass(frozen=True)
class Passage:
    """A text with what is known of its structure. A plain string is a passage of which nothing is known.

    Attributes:
        text: The text, without markup. A blank line stands between two paragraphs, list items or rows.
        source: The file, or the name that the text was given.
    """

    text: str
    boundaries: Sequence[int] = ()
    """The offsets that no answer crosses, in order."""
    source: str = ""
    headings: Sequence[Heading] = ()
    """From the outermost to the nearest."""
    context: str = ""
    """The introduction of a list or a table that began in an earlier passage."""
    sentences: Sequence[Sentence] = ()
    cells: Sequence[Cell] = ()
    source_map: Sequence[int] = ()
    """Four numbers for each segment of the text: its length, its start and end in the source, and its line or page."""
    numbering: str = "line"
    """What the source is counted in: "line", "page" or "slide"."""

    @property
    def section(self) -> str:
        """The path of headings, as in "Settings › Connections › max_retries"."""
        return " › ".join(heading.text for heading in self.headings)

    def locate(self, start: int, end: int) -> Location:
        """Find `text[start:end]` in the source. Inserted text, such as a list's number, is placed beside it."""
        offset, nearest, found = 0, Location(0, 0, 1), []
        for index in range(0, len(self.source_map), 4):
            length, source_start, source_end, number = self.source_map[index : index + 4]
            if source_start >= 0:
                part = Segment(self.text[offset : offset + length], source_start, source_end)
                if offset < end and offset + length > start:
                    part = part.part(start - offset, end - offset)
                    found.append(Location(part.start, part.end, number))
                elif offset >= end:
                    nearest = Location(source_start, source_start, number)
                    break
                else:
                    nearest = Location(source_end, source_end, number)
            offset += length
        return found[0]._replace(end=found[-1].end) if found else nearest

    def to_bytes(self) -> bytes:
        """All but the source, whose name depends on where the user stands."""
        records = [list(map(tuple, each)) for each in (self.headings, self.sentences, self.cells)]
        fields = self.text, list(self.boundaries), self.context, self.numbering, array("i", self.source_map).tobytes()
        return marshal.dumps((*fields, *records), 2)  # a later version would not give equal passages equal bytes

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> Passage:
        text, boundaries, context, numbering, source_map, headings, sentences, cells = marshal.loads(data)
        return cls(
            text,
            boundaries,
            source,
            list(map(Heading._make, headings)),
            context,
            list(map(Sentence._make, sentences)),
            list(map(Cell._make, cells)),
            array("i", source_map),
            numbering,
        )
