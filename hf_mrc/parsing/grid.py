"""The tables of every format: a grid of cells becomes a block for each row, in which each value follows its column."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice

from hf_mrc.parsing.blocks import Block, Kind, named_row
from hf_mrc.parsing.source_map import Segment

_ROWS_SAMPLED = 30
_MOST_HEADER_ROWS = 5
_LONGEST_NAME = 100  # characters. A name is repeated in every row.
_WIDEST_MERGE = 200  # cells are merged within this many columns, so that a few bytes cannot ask for a huge grid
_AMOUNT = re.compile(
    r"[-+−–(~<>≈ ]{0,3}(?:[A-Z]{0,3}[$£€¥₹]|[A-Z]{3} )?[-−( ]{0,2}\.?\d[\d.,:/' -]*[ %)$£€¥元kKM]{0,4}"
)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-–/](?:\d\d){1,2})?(?: ?\(\w\))?")
_ADDRESS = re.compile(r"\w@\w|://")
_CURRENCY_SIGNS = {"$", "£", "€", "¥"}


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
_EMPTY = GridCell([])


def table_blocks(rows: Iterable[Row], depth: int = 0, usually_has_header: bool = False) -> Iterator[Block]:
    """Turn a table into a CAPTION for each title row, a TERM for each row that labels those below it, and ROWs.

    The header is the rows whose cells are marked `is_header`, or else is guessed. A table of two columns of words
    is taken for names and their values, unless its format `usually_has_header`.
    """
    grid = (row for row in _spread(rows) if any(cell.text for cell in row))
    top = list(islice(grid, _ROWS_SAMPLED))
    if margin := min((_count_empty_columns(row) for row in top), default=0):  # as in a sheet that starts at B2
        top = [row[margin:] for row in top]
        grid = ([*row[margin:], *_filled(row[:margin])] for row in grid)
    titles = _count_titles(top)
    for row in top[:titles]:
        yield Block(named_row([("", cell.segments) for cell in _filled(row)]).segments, Kind.CAPTION, depth=depth)
    top = top[titles:]
    if not top:
        return
    is_sure = _is_surely_header(top)
    has_header = is_sure or (_may_be_header(top) and (usually_has_header or len(_filled(top[0])) > 2))
    header = top[: _count_header_rows(top)] if has_header else []
    if header and not is_sure:  # it may be data after all, which must not be lost
        yield _row_block(top[0], [], depth)
    yield from _body_blocks(header, top[len(header) :], grid, depth)


def _spread(rows: Iterable[Row]) -> Iterator[Row]:
    """Put each merged cell at every position that it covers."""
    hanging: dict[int, tuple[GridCell, int]] = {}  # by column: a cell from above, and the last row that it covers
    for number, row in enumerate(rows):
        hanging = {column: entry for column, entry in hanging.items() if entry[1] >= number}
        spread: list[GridCell] = []
        for cell in row:
            while len(spread) in hanging:
                spread.append(hanging[len(spread)][0])
            if (cell.columns == 1 and cell.rows == 1) or len(spread) >= _WIDEST_MERGE:
                spread.append(cell)
                continue
            for column in range(len(spread), min(len(spread) + cell.columns, _WIDEST_MERGE)):
                spread.append(cell)
                hanging[column] = (cell, number + cell.rows - 1)
        for column in range(len(spread), max(hanging, default=-1) + 1):
            spread.append(hanging[column][0] if column in hanging else _EMPTY)
        yield spread


def _filled(row: Row) -> list[GridCell]:
    """The cells that hold text, with a merged cell once."""
    return [cell for cell in dict.fromkeys(row) if cell.text]


def _count_empty_columns(row: Row) -> int:
    return next(column for column, cell in enumerate(row) if cell.text)


def _is_amount(text: str) -> bool:
    """Whether this is a number, a price or a date in figures. A year is not, since years often name columns."""
    return bool(_AMOUNT.fullmatch(text)) and not _PERIOD.fullmatch(text)


def _stands_alone(row: Row) -> bool:
    return bool(row[0].text) and all(cell is row[0] or not cell.text for cell in row)


def _count_titles(top: list[Row]) -> int:
    """Count the rows above the table proper: those of one cell, and notes far narrower than the rows below."""
    widest = max((len(_filled(row)) for row in top), default=0)
    for number, row in enumerate(top):
        is_note = bool(row[0].text) and not row[0].is_header and len(_filled(row)) == 2 and widest > 3
        if not (_stands_alone(row) or (is_note and all(cell.columns == 1 for cell in row))):
            return number
    return 0


def _is_marked(row: Row) -> bool:
    return all(cell.is_header for cell in _filled(row))


def _may_be_header(top: list[Row]) -> bool:
    """Whether the first row could name the columns: short words that do not recur below."""
    names = _texts(top[0])
    body = [row for row in top[1:] if _texts(row) != names]
    for column, cell in enumerate(top[0]):
        if len(cell.text) > _LONGEST_NAME or _is_amount(cell.text) or _ADDRESS.search(cell.text):
            return False
        below = [row[column].text for row in body if column < len(row) and row[column] is not cell]
        if _PERIOD.fullmatch(cell.text) and below and all(map(_PERIOD.fullmatch, below)):
            return False
        if cell.text and cell.text in below:
            return False
    return len(top) > 1


def _is_surely_header(top: list[Row]) -> bool:
    """Whether the first row is marked, has an empty corner, is alone in being bold, or has words above numbers."""
    if len(top) < 2:
        return False
    first = top[0]
    is_bold = [all(cell.is_bold for cell in _filled(row)) for row in top]
    if _is_marked(first) or (is_bold[0] and not all(is_bold)):
        return True
    if not _may_be_header(top):
        return False
    if not first[0].text and any(row[0].text for row in top):
        return True
    return any(first[column].text for column in _columns_of_figures(top[1:], len(first)))


def _columns_of_figures(rows: list[Row], width: int) -> list[int]:
    columns = []
    for column in range(width):
        values = [row[column].text for row in rows if column < len(row) and row[column].text]
        if sum(bool(_AMOUNT.fullmatch(text)) for text in values) > len(values) * (0.5 if width > 2 else 0.8):
            columns.append(column)
    return columns


def _count_header_rows(top: list[Row]) -> int:
    count = 1
    while count < min(len(top) - 1, _MOST_HEADER_ROWS) and _continues_header(top[count - 1], top[count]):
        count += 1
    return count


def _continues_header(above: Row, row: Row) -> bool:
    if _stands_alone(row):
        return False
    if _is_marked(row) or (row[0] is above[0] and row[0] is not _EMPTY):
        return True
    values = [cell.text for cell in _filled(row[1:])]
    if any(_is_amount(text) or len(text) > _LONGEST_NAME for text in values):
        return False
    if not row[0].text:
        return not above[0].text or len(_filled(above)) < len(above)
    has_gaps = len(_filled(above[1:])) < len(values)
    is_merged = any(cell.columns > 1 for cell in above)
    return has_gaps and (is_merged or not above[0].text or all(re.search(r"(?:19|20)\d\d", text) for text in values))


def _texts(row: Row) -> list[str]:
    return [cell.text for cell in row]


def _column_names(header: list[Row]) -> list[str]:
    """Join the header's rows: `Revenue` above `2019` and `2018` gives `Revenue 2019` and `Revenue 2018`."""
    width = max(map(len, header), default=0)
    lines = [_texts(row) + [""] * (width - len(row)) for row in header]
    if len(header) > 1 and all(cell.columns == 1 for row in header for cell in row):
        lines = [
            line if line is lines[-1] and sum(map(bool, line)) > 1 else [line[0], *_widen(line[1:])] for line in lines
        ]
    return [" ".join(" ".join(dict.fromkeys(parts)).split())[:_LONGEST_NAME] for parts in zip(*lines, strict=True)]


def _widen(names: list[str]) -> list[str]:
    """Spread names over the empty cells beside them, in a format that cannot merge cells."""
    filled = [column for column, name in enumerate(names) if name]
    if filled and len(names) % len(filled) == 0:
        share = len(names) // len(filled)
        if all(column // share == number for number, column in enumerate(filled)):  # each may be centred in its share
            return [names[column] for column in filled for _ in range(share)]
    widened: list[str] = []
    for name in names:
        widened.append(name or (widened[-1] if widened else ""))
    return widened


def _body_blocks(header: list[Row], top: list[Row], rest: Iterator[Row], depth: int) -> Iterator[Block]:
    names = _column_names(header)
    repeats = [_texts(row) for row in header]
    has_corner = bool(names) and not names[0]
    is_indexed = has_corner and all(row[0].text == str(number) for number, row in enumerate(top))  # as pandas writes
    expects_labels = len(names) > 1 and (has_corner or _stands_alone(top[0]))
    width, figures = max(map(len, map(_filled, header)), default=0), _columns_of_figures(top[:5], len(names))
    is_labelled = is_titled = False
    for row in chain(top, rest):
        first = row[0]
        if header and _texts(row) in repeats:
            continue
        if is_indexed and first.text.isdigit():
            yield _row_block(row[1:], names[1:], depth)
        elif _stands_alone(row) and len(first.text) <= _LONGEST_NAME and (expects_labels or _looks_like_label(first)):
            is_labelled = True
            yield Block(first.segments, Kind.TERM, depth=depth)
        elif _stands_alone(row) and first.columns > 1:  # a note across the table
            yield Block(first.segments, depth=depth)
        elif header and _starts_another_table(row, width, figures, is_titled):
            names, figures, is_labelled = _column_names([row]), [], is_labelled and is_titled
        else:
            yield _row_block(row, names, depth + is_labelled)
            is_labelled = is_labelled and not first.text.lower().startswith("total")
        is_titled = _stands_alone(row)


def _looks_like_label(cell: GridCell) -> bool:
    return cell.columns > 1 or cell.is_bold or cell.is_header or cell.text.endswith((":", "："))


def _starts_another_table(row: Row, width: int, figures: list[int], is_titled: bool) -> bool:
    """Whether a row is a new header, below a table `width` cells wide that has numbers in the columns `figures`."""
    if any(_is_amount(cell.text) or len(cell.text) > _LONGEST_NAME for cell in row) or len(cells := _filled(row)) < 2:
        return False
    if _is_marked(row) or (not row[0].text and all(_PERIOD.fullmatch(cell.text) for cell in cells)):
        return True
    words = {row[column].text for column in figures if column < len(row) and row[column].text[:1].isupper()}
    return len(words) > 2 or (is_titled and (len(cells) > width or len(words) == len(figures) > 0))


def _row_block(row: Row, names: list[str], depth: int) -> Block:
    values: list[tuple[str, list[Segment]]] = []
    column, previous = 0, ""
    for cell, positions in groupby(row):
        width = len(list(positions))
        if width == 1 and column < len(names):
            name = names[column]
        else:
            name = " / ".join(filter(None, dict.fromkeys(names[column : column + width])))[:_LONGEST_NAME]
        column += width
        if not cell.text:
            continue
        # Accounts set a currency sign or a closing bracket in a cell of its own.
        is_split = previous in _CURRENCY_SIGNS or cell.text in (")", "%", ")%")
        if values and is_split and name in ("", values[-1][0]):
            values[-1] = (values[-1][0], values[-1][1] + cell.segments)
        else:
            values.append((name, cell.segments))
        previous = cell.text
    return named_row(values, depth)
