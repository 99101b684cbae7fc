"""Collecting the cells of a table in markup, and telling a table of data from one that lays out a page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from hf_mrc.parsing.blocks import Kind
from hf_mrc.parsing.drafts import BOLD, LINK, Draft
from hf_mrc.parsing.grid import GridCell, table_blocks
from hf_mrc.parsing.source_map import Segment

_LONGEST_CELL = 500  # characters, in a table without a header
_LONGEST_NAME = 60


@dataclass(slots=True)
class _Cell:
    """A cell, whose content is `drafts[start:end]`."""

    start: int
    end: int
    span: tuple[int, int]
    is_header: bool
    picture: Segment | None = None


class OpenTable:
    """A table that is being read. Its cells' content goes among the document's drafts, from index `start` on.

    `count` is told the size of each row, which merged cells can make far larger than its markup.
    """

    def __init__(self, start: int, depth: int, count: Callable[[int], None]) -> None:
        self._start, self._depth, self._count = start, depth, count
        self._rows: list[list[_Cell]] = [[]]
        self._is_in_cell = False
        self._nesting = 0

    def start_row(self) -> None:
        if self._rows != [[]]:
            self._rows.append([])

    def start_cell(self, start: int, span: tuple[int, int], is_header: bool) -> None:
        self._rows[-1].append(_Cell(start, start, span, is_header))
        self._is_in_cell = True

    def add_picture(self, description: Segment) -> None:
        """Keep a description for the open cell. In a first row or a merged cell, a picture is a logo or an icon."""
        if self._is_in_cell and len(self._rows) > 1 and self._rows[-1] and self._rows[-1][-1].span == (1, 1):
            self._rows[-1][-1].picture = description

    def end_cell(self, end: int) -> None:
        if self._is_in_cell and self._rows[-1]:
            self._rows[-1][-1].end = end
        self._is_in_cell = False

    def finish(self, drafts: list[Draft], outer: OpenTable | None) -> None:
        """Replace the cells' drafts with rows, unless the table only lays out what it holds."""
        if outer:
            outer._nesting = max(outer._nesting, self._nesting + 1)
        if self._nesting > 1 or max(map(len, self._rows)) < 2:
            return
        grid = [[_grid_cell(drafts[cell.start : cell.end], cell) for cell in row] for row in self._rows]
        content = drafts[self._start :]
        holds_page = (
            self._nesting > 0
            or any(draft.block.kind == Kind.HEADING for draft in content)
            or any(len(cell.text) > _LONGEST_CELL for row in grid for cell in row)
        )
        if holds_page and not _has_column_names(grid):
            return
        if all(draft.is_all(LINK) for draft in content):  # a menu
            del drafts[self._start :]
            return
        in_cells = {index for row in self._rows for cell in row for index in range(cell.start, cell.end)}
        captions = [draft for index, draft in enumerate(content, self._start) if index not in in_cells]
        drafts[self._start :] = captions
        for block in table_blocks(grid, self._depth):
            self._count(len(block.segments) // 2 + len(block.text) // 100)
            drafts.append(Draft(block, []))


def _has_column_names(grid: list[list[GridCell]]) -> bool:
    for row in grid[:-1][:3]:
        names = [cell for cell in row if cell.text]
        if len(names) > 1:
            return all(cell.is_header or len(cell.text) <= _LONGEST_NAME for cell in names)
    return False


def _grid_cell(drafts: list[Draft], cell: _Cell) -> GridCell:
    segments: list[Segment] = []
    for draft in drafts:
        if segments:
            is_listed = draft.block.kind in (Kind.ITEM, Kind.ROW) and segments[-1].text[-1:] not in ".:;,"
            segments.append(Segment.inserted("; " if is_listed else "\n"))
        segments += draft.block.segments
    if cell.picture and not segments:
        segments = [cell.picture]
    is_bold = bool(drafts) and all(draft.is_all(BOLD) for draft in drafts)
    return GridCell(segments, *cell.span, cell.is_header, is_bold)
