"""A table's cells and rows, before they become blocks."""

from __future__ import annotations

from collections.abc import Sequence

from hf_mrc.parsing.source_map import Segment


class GridCell:
    """A cell as its file has it. A merged cell is given once, at its top left, as in HTML."""

    __slots__ = ("columns", "is_bold", "is_header", "rows", "segments", "text")

    def __init__(
        self, segments: list[Segment], columns: int = 1, rows: int = 1, is_header: bool = False, is_bold: bool = False
    ) -> None:
        self.segments, self.columns, self.rows = segments, columns, rows
        self.is_header, self.is_bold = is_header, is_bold
        self.text = "".join([segment.text for segment in segments]).strip()


Row = Sequence[GridCell]
EMPTY = GridCell([])


def filled(row: Row) -> list[GridCell]:
    """The cells that hold text, with a merged cell once."""
    return [cell for cell in dict.fromkeys(row) if cell.text]


def stands_alone(row: Row) -> bool:
    """Whether the first cell is the only one with text."""
    return bool(row[0].text) and all(cell is row[0] or not cell.text for cell in row)


def texts(row: Row) -> list[str]:
    return [cell.text for cell in row]
