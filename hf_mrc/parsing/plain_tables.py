"""Tables in plain text: columns that are aligned with spaces, or divided by tabs or bars."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from hf_mrc.parsing.blocks import Block
from hf_mrc.parsing.grid import GridCell, table_blocks
from hf_mrc.parsing.plain_lines import Line
from hf_mrc.parsing.source_map import Segment
from hf_mrc.parsing.typography import BULLET, ITEM_NUMBER, OPTION

RULE = re.compile(r"(?=.*[-=~_*#^─═━]{3})[-=~_*#^+|:\s\u2500-\u257f]+")
_BAR = re.compile("[|│║]")
_SPACED_CELL = re.compile(r"\S+(?:(?: |(?<=[a-z][.?!])  (?=[A-Z][a-z]* ))\S+)*")  # a sentence may end in two spaces

Row = list[Segment]


def table_at(run: Sequence[Line], first: int) -> tuple[list[Block], int]:
    """The blocks of the table that starts at this line, and how many lines it takes. No lines, if there is none."""
    for split in (_cells_between_bars, _cells_between_tabs, _aligned_cells):
        top = split(run[first])
        is_named_value = len(top) == 2 and top[0].text.endswith(":")
        if len(top) < 2 or is_named_value or not any(cell.text for cell in top):
            continue
        rows, has_header, end = [top], False, first + 1
        while end < len(run):
            if RULE.fullmatch(run[end].text):
                has_header = has_header or len(rows) == 1
            elif len(row := _under(top, run[first], run[end]) if split is _aligned_cells else split(run[end])) > 1:
                rows.append(row)
            else:
                break
            end += 1
        if len(rows) > 1 and (split is not _aligned_cells or _are_columns(rows, run[first:end])):
            grid = [[GridCell([cell], is_header=has_header and row is top) for cell in row] for row in rows]
            return list(table_blocks(grid)), end - first
    return [], 0


def _cells_between_bars(line: Line) -> Row:
    is_boxed = bool(_BAR.match(line.text))
    if not is_boxed and " | " not in line.text:
        return []
    cells = _divided(line, _BAR)[is_boxed:]
    return cells[:-1] if _BAR.match(line.text[-1]) else cells


def _cells_between_tabs(line: Line) -> Row:
    return _divided(line, re.compile("\t+")) if "\t" in line.text and not _starts_entry(line) else []


def _aligned_cells(line: Line) -> Row:
    if "  " not in line.text or _starts_entry(line):
        return []
    return [line.segment(*cell.span()) for cell in _SPACED_CELL.finditer(line.text)]


def _starts_entry(line: Line) -> bool:
    """A gap after a bullet, an item's number or an option is no column."""
    return any(pattern.match(line.text) for pattern in (BULLET, ITEM_NUMBER, OPTION))


def _divided(line: Line, divider: re.Pattern[str]) -> Row:
    edges = [0, *(edge for found in divider.finditer(line.text) for edge in found.span()), len(line.text)]
    cells = (line.segment(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [cell.part(len(cell.text) - len(cell.text.lstrip()), len(cell.text.rstrip())) for cell in cells]


def _under(top: Row, top_line: Line, line: Line) -> Row:
    """The line's cells, each under the one cell of the top row that it overlaps. Empty if they do not line up."""
    cells = _aligned_cells(line)
    shift = (line.indent - line.start) - (top_line.indent - top_line.start)
    row = [Segment.inserted("")] * len(top)
    for cell in cells:
        first = bisect_right(top, cell.start + shift, key=lambda above: above.end)
        end = bisect_left(top, cell.end + shift, key=lambda above: above.start)
        if end - first != 1 or row[first].text:
            return []
        row[first] = cell
    return row if len(cells) > 1 else []


def _are_columns(rows: list[Row], lines: Sequence[Line]) -> bool:
    """Justified prose has double spaces too, which may happen to line up in two or three lines."""
    gaps = [right.start - left.end for row in rows for left, right in pairwise(cell for cell in row if cell.text)]
    has_words = all(any(re.search(r"\w", cell.text) for cell in row) for row in rows)
    is_justified = len({line.right for line in lines}) == 1 and lines[0].right > 60
    return has_words and (max(gaps) > 3 or (len(rows) > 2 and not is_justified))
