"""CSV and TSV files: their delimiter, and a block for each row. The `csv` module would not say where a cell stands."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from hf_mrc import limits
from hf_mrc.parsing.blocks import Block, Content
from hf_mrc.parsing.grid import GridCell, table_blocks
from hf_mrc.parsing.inline import visible_parts
from hf_mrc.parsing.source_map import Segment
from hf_mrc.parsing.typography import BULLET, ITEM_NUMBER, OPTION, ends_sentence

_DELIMITERS = "\t;,|"  # a tie goes to the first, since a file with semicolons has commas in its numbers
_ROWS_SAMPLED = 30
_CHARACTERS_SAMPLED = 200_000
_DECLARATION = re.compile(r'"?sep=([\t;,|])"?[\t;,|]*(?:\r\n?|\n)')  # a first line that tells Excel the delimiter
_QUOTE_OR_OTHER = re.compile(r'""?|[^"]+')
_THOUSANDS = re.compile(r"\d{3}(?:\.\d+)?(?!\d)")
_FIGURE = re.compile(r"[-$£€¥]?\d[\d.]*%?")
_EVEN_SHARE = 0.8  # of the rows, which leaves room for a title or a note


def is_delimited(text: str) -> bool:
    """Whether a text that has no extension is a table: its rows are even, and its commas are not those of prose."""
    if _DECLARATION.match(text):
        return True
    sample = text[: limits.TABLE_COLUMNS]  # too short to hold more columns than are allowed
    delimiter = choose_delimiter(sample)
    rows = split_rows(sample, delimiter)
    if len(sample) < len(text):
        rows = rows[:-1]
    count, width = _commonest_width(rows)
    if count < max(2, _EVEN_SHARE * len(rows)) or any("---" in row[0] for row in rows):
        return False
    first, *body = (row for row in rows if len(row) == width)
    line = re.sub(r'"[^"]*"', '""', next(line for line in re.split(r"[\r\n]", sample) if delimiter in line))
    if sum(map(bool, first)) < 2 or any(marker.match(line) for marker in (BULLET, ITEM_NUMBER, OPTION)):
        return False
    if min(count, width) < 3 and (any(map(ends_sentence, first)) or re.search(r"\d,\d{3}(?!\d)", line)):
        return False
    if not re.search(rf'[{delimiter}] [^"]', line):
        return True
    # Prose puts a space after a comma too, so such a table must have a name above a column of figures.
    columns = zip(first, *body, strict=True)
    return any(name[:1].isalpha() and all(map(_FIGURE.fullmatch, values)) for name, *values in columns) and count > 2


def read_delimited(text: str) -> Content:
    declared = _DECLARATION.match(text)
    start = declared.end() if declared else 0
    sample = text[start : start + _CHARACTERS_SAMPLED]
    delimiter = declared[1] if declared else choose_delimiter(sample)
    _, width = _commonest_width(split_rows(sample, delimiter))
    written = sum(len(block.text) for block in table_blocks(_rows(sample, delimiter), usually_has_header=True))
    _check_written(written * len(text) // max(len(sample), 1))  # an estimate, so as to refuse at once
    rows = _rows(text, delimiter, start)
    if delimiter == ",":
        rows = (_rejoined(row, width) if len(row) > width else row for row in rows)
    return Content(text, _within_limit(table_blocks(rows, usually_has_header=True)))


def _within_limit(blocks: Iterator[Block]) -> Iterator[Block]:
    written = 0
    for block in blocks:
        written += len(block.text)
        _check_written(written)
        yield block


def _check_written(characters: int) -> None:
    if characters > limits.TABLE_CHARACTERS:
        raise limits.TooLargeError(f"{limits.TABLE_CHARACTERS:,} characters, with each value's column name")


def choose_delimiter(sample: str, header_merit: Callable[[list[str]], tuple[int, ...]] = lambda names: ()) -> str:
    """Choose the delimiter that gives the best header, if the caller can judge one, and then the most even rows."""

    def merit(delimiter: str) -> tuple[tuple[int, ...], tuple[int, int]]:
        rows = split_rows(sample, delimiter)
        return max(map(header_merit, rows), default=()), _commonest_width(rows)

    return max(_DELIMITERS, key=merit)


def split_rows(sample: str, delimiter: str) -> list[list[str]]:
    """The cells of the first rows that hold anything."""
    return [[cell.text for cell in row] for row in islice(_rows(sample, delimiter), _ROWS_SAMPLED)]


def _commonest_width(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width. Of two as common, the earlier."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return count, width


def _rows(text: str, delimiter: str, start: int = 0) -> Iterator[list[GridCell]]:
    pattern = re.compile(rf'(?: *"([^"]*(?:""[^"]*)*)" *|([^{delimiter}\r\n]*))(?:([{delimiter}])|\r\n?|\n|\Z)')
    row: list[GridCell] = []
    for found in pattern.finditer(text, start):
        group = 2 if found[1] is None else 1
        row.append(GridCell(_segments(found[group], found.start(group))))
        if not found[3]:
            if any(cell.text for cell in row):
                yield row
            row = []
        elif len(row) > limits.TABLE_COLUMNS:
            raise limits.TooLargeError(f"{limits.TABLE_COLUMNS:,} columns")


def _segments(cell: str, start: int) -> list[Segment]:
    """A cell without the spaces round it, and with each doubled quote as one."""
    text = cell.lstrip()
    start += len(cell) - len(text)
    text = text.rstrip()
    if '""' not in text:
        return visible_parts(Segment(text, start, start + len(text)))
    parts = _QUOTE_OR_OTHER.finditer(text)
    return [Segment(part[0].replace('""', '"'), start + part.start(), start + part.end()) for part in parts]


def _rejoined(row: list[GridCell], width: int) -> list[GridCell]:
    """Mend a row that is too wide because a number such as £1,200 was typed without quotes."""
    mended = row[:1]
    excess = len(row) - width
    for cell in row[1:]:
        last = mended[-1].segments[-1] if mended[-1].text[-1:].isdigit() else None
        if excess and last and _THOUSANDS.match(cell.text) and cell.segments[0].start == last.end + 1:
            mended[-1] = GridCell([*mended[-1].segments, Segment(",", last.end, last.end + 1), *cell.segments])
            excess -= 1
        else:
            mended.append(cell)
    return mended
