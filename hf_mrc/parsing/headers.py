"""Telling which rows of a table are its titles and its header, and naming its columns."""

from __future__ import annotations

import re
from itertools import dropwhile, takewhile

from hf_mrc.parsing.cells import EMPTY, Row, filled, stands_alone, texts

_MOST_HEADER_ROWS = 5
LONGEST_NAME = 100  # characters. A name is repeated in every row.
_AMOUNT = re.compile(
    r"[-+−–(~<>≈ ]{0,3}(?:[A-Z]{0,3}[$£€¥₹]|[A-Z]{3} )?[-−( ]{0,2}\.?\d[\d.,:/' -]*[ %)$£€¥元kKM]{0,4}"
)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-–/](?:\d\d){1,2})?(?: ?\(\w\))?")
_ADDRESS = re.compile(r"\w@\w|://")


def _is_amount(text: str) -> bool:
    """Whether this is a number, a price or a date in figures. A year is not, since years often name columns."""
    return bool(_AMOUNT.fullmatch(text)) and not _PERIOD.fullmatch(text)


def count_titles(top: list[Row]) -> int:
    """Count the rows above the table proper: those of one cell, and notes far narrower than the rows below."""
    widest = max((len(filled(row)) for row in top), default=0)
    for number, row in enumerate(top):
        is_note = bool(row[0].text) and not row[0].is_header and len(filled(row)) == 2 and widest > 3
        if not (stands_alone(row) or (is_note and all(cell.columns == 1 for cell in row))):
            return number
    return 0


def _is_marked(row: Row) -> bool:
    return all(cell.is_header for cell in filled(row))


def may_be_header(top: list[Row]) -> bool:
    """Whether the first row could name the columns: short words that do not recur below."""
    names = texts(top[0])
    body = [row for row in top[1:] if texts(row) != names]
    for column, cell in enumerate(top[0]):
        if len(cell.text) > LONGEST_NAME or _is_amount(cell.text) or _ADDRESS.search(cell.text):
            return False
        below = [row[column].text for row in body if column < len(row) and row[column] is not cell]
        if _PERIOD.fullmatch(cell.text) and below and all(map(_PERIOD.fullmatch, below)):
            return False
        if cell.text and cell.text in below:
            return False
    return len(top) > 1


def is_surely_header(top: list[Row]) -> bool:
    """Whether the first row is marked, has an empty corner, is alone in being bold, or has words above numbers."""
    if len(top) < 2:
        return False
    first = top[0]
    is_bold = [all(cell.is_bold for cell in filled(row)) for row in top]
    if _is_marked(first) or (is_bold[0] and not all(is_bold)):
        return True
    if not may_be_header(top):
        return False
    if count_header_rows(top) > 1 or (not first[0].text and any(row[0].text for row in top)):
        return True
    body = [row for row in top[1:] if texts(row) != texts(first)]
    return any(first[column].text for column in columns_of_figures(body, len(first)))


def columns_of_figures(rows: list[Row], width: int) -> list[int]:
    """The columns that hold numbers, down to the next row of one cell, below which another table may start."""
    rows = list(takewhile(lambda row: not stands_alone(row), dropwhile(stands_alone, rows)))
    columns = []
    for column in range(width):
        values = [row[column].text for row in rows if column < len(row) and row[column].text]
        if sum(bool(_AMOUNT.fullmatch(text)) for text in values) > len(values) * (0.5 if width > 2 else 0.8):
            columns.append(column)
    return columns


def count_header_rows(top: list[Row]) -> int:
    count = 1
    while count < min(len(top) - 1, _MOST_HEADER_ROWS) and _continues_header(
        top[count - 1], top[count], top[count + 1 :]
    ):
        count += 1
    return count


def _continues_header(above: Row, row: Row, below: list[Row]) -> bool:
    if stands_alone(row):
        return False
    if _is_marked(row) or (row[0] is above[0] and row[0] is not EMPTY):
        return True
    values = [cell.text for cell in filled(row[1:])]
    if any(_is_amount(text) or len(text) > LONGEST_NAME for text in values):
        return False
    figures = [row[column].text for column in columns_of_figures(below, len(row))]
    if not row[0].text:
        are_units = set(values) <= set(figures)  # such as $ and kg
        return are_units or not above[0].text or len(filled(above)) < len(above)
    has_gaps = len(filled(above[1:])) < len(values)
    is_merged = any(cell.columns > 1 for cell in above)
    names_figures = bool(figures) and all(text and not _AMOUNT.fullmatch(text) for text in figures)
    return has_gaps and (
        is_merged or names_figures or not above[0].text or all(re.search(r"(?:19|20)\d\d", text) for text in values)
    )


def column_names(header: list[Row]) -> list[str]:
    """Join the header's rows: `Revenue` above `2019` and `2018` gives `Revenue 2019` and `Revenue 2018`."""
    width = max(map(len, header), default=0)
    lines = [texts(row) + [""] * (width - len(row)) for row in header]
    if len(header) > 1 and all(cell.columns == 1 for row in header for cell in row):
        ends_with_note = sum(map(bool, lines[-1])) == 1 and not lines[0][0]  # such as "(in thousands)"
        for line in lines if ends_with_note else lines[:-1]:
            start = 0 if line[0] and lines[-1][0] else 1  # a corner is not the name of a group of columns
            line[start:] = _widen(line[start:])
    return [" ".join(" ".join(dict.fromkeys(parts)).split())[:LONGEST_NAME] for parts in zip(*lines, strict=True)]


def _widen(names: list[str]) -> list[str]:
    """Spread names over the empty cells beside them, in a format that cannot merge cells."""
    named = [column for column, name in enumerate(names) if name]
    if named and len(names) % len(named) == 0:
        share = len(names) // len(named)
        if all(column // share == number for number, column in enumerate(named)):  # each may be centred in its share
            return [names[column] for column in named for _ in range(share)]
    widened: list[str] = []
    for name in names:
        widened.append(name or (widened[-1] if widened else ""))
    return widened


def starts_another_table(row: Row, width: int, figures: list[int], is_titled: bool) -> bool:
    """Whether a row is a new header, below a table `width` cells wide that has numbers in the columns `figures`."""
    if any(_is_amount(cell.text) or len(cell.text) > LONGEST_NAME for cell in row) or len(cells := filled(row)) < 2:
        return False
    if _is_marked(row) or (not row[0].text and all(_PERIOD.fullmatch(cell.text) for cell in cells)):
        return True
    words = {row[column].text for column in figures if column < len(row) and row[column].text[:1].isupper()}
    return len(words) > 2 or (is_titled and (len(cells) > width or len(words) == len(figures) > 0))
