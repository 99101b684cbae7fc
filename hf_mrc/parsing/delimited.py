"""CSV and TSV files as documents: a block for each row. The `csv` module would not say where a cell stands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from hf_mrc.parsing.blocks import Content, table_row
from hf_mrc.parsing.source_map import Segment

Row = list[list[Segment]]
_DELIMITERS = "\t;,|"  # a tie goes to the first, since a file with semicolons has commas in its numbers
_ROWS_SAMPLED = 30


def read_delimited(text: str) -> Content:
    """The header is the first of the fullest rows at the top, so a title may stand above it."""

    def merit(delimiter: str) -> tuple[int, int]:
        """How many rows have the commonest width above one, and that width."""
        widths = [len(row) for row in islice(_rows(text, delimiter), _ROWS_SAMPLED) if len(row) > 1]
        return max(((widths.count(width), width) for width in widths), default=(0, 0))

    rows = list(_rows(text, max(_DELIMITERS, key=merit)))
    filled = [sum(map(bool, row)) for row in rows[:_ROWS_SAMPLED]]
    if max(filled[:-1], default=0) < 2:
        return Content(text, [table_row(row) for row in rows])
    header = filled.index(max(filled[:-1]))
    titles = [table_row(row) for row in rows[:header]]
    return Content(text, titles + [table_row(row, rows[header]) for row in rows[header + 1 :]])


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Those that hold anything."""
    cell = re.compile(rf'(?: *"([^"]*(?:""[^"]*)*)" *|([^{delimiter}\r\n]*))(?:([{delimiter}])|\r\n?|\n|\Z)')
    row: Row = []
    for found in cell.finditer(text):
        row.append(_pieces(text, *found.span(2 if found[1] is None else 1)))
        if not found[3]:
            if any(row):
                yield row
            row = []


def _pieces(text: str, begin: int, finish: int) -> list[Segment]:
    """Without the spaces round it, and with each doubled quote as one."""
    cell = text[begin:finish]
    begin, finish = finish - len(cell.lstrip()), begin + len(cell.rstrip())
    parts = re.compile(r'""?|[^"]+').finditer(text, begin, finish)
    return [Segment(part[0].replace('""', '"'), *part.span()) for part in parts]
