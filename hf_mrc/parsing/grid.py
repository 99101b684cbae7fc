"""The tables of every format: a grid of cells becomes a block for each row, in which each value follows its column."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

from hf_mrc.parsing.blocks import Block, Kind, named_row
from hf_mrc.parsing.cells import EMPTY, GridCell, Row, filled, stands_alone, texts
from hf_mrc.parsing.headers import (
    LONGEST_NAME,
    column_names,
    columns_of_figures,
    count_header_rows,
    count_titles,
    is_surely_header,
    may_be_header,
    starts_another_table,
)
from hf_mrc.parsing.source_map import Segment

_ROWS_SAMPLED = 30
_WIDEST_MERGE = 200  # cells are merged within this many columns, so that a few bytes cannot ask for a huge grid
_CURRENCY_SIGNS = {"$", "£", "€", "¥"}


def table_blocks(rows: Iterable[Row], depth: int = 0, usually_has_header: bool = False) -> Iterator[Block]:
    """Turn a table into a CAPTION for each title row, a TERM for each row that labels those below it, and ROWs.

    The header is the rows whose cells are marked `is_header`, or else is guessed. A table of two columns of words
    is taken for names and their values, unless its format `usually_has_header`.
    """
    grid = (row for row in _spread(rows) if any(cell.text for cell in row))
    top = list(islice(grid, _ROWS_SAMPLED))
    if margin := min((_count_empty_columns(row) for row in top), default=0):  # as in a sheet that starts at B2
        top = [row[margin:] for row in top]
        grid = ([*row[margin:], *filled(row[:margin])] for row in grid)
    titles = count_titles(top)
    for row in top[:titles]:
        yield Block(named_row([("", cell.segments) for cell in filled(row)]).segments, Kind.CAPTION, depth=depth)
    top = top[titles:]
    if not top:
        return
    is_sure = is_surely_header(top)
    has_header = is_sure or (may_be_header(top) and (usually_has_header or len(filled(top[0])) > 2))
    header = top[: count_header_rows(top)] if has_header else []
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
            spread.append(hanging[column][0] if column in hanging else EMPTY)
        yield spread


def _count_empty_columns(row: Row) -> int:
    return next(column for column, cell in enumerate(row) if cell.text)


def _body_blocks(header: list[Row], top: list[Row], rest: Iterator[Row], depth: int) -> Iterator[Block]:
    names = column_names(header)
    repeats = [texts(row) for row in header]
    has_corner = bool(names) and not names[0]
    is_indexed = has_corner and all(row[0].text == str(number) for number, row in enumerate(top))  # as pandas writes
    alone = sum(map(stands_alone, top))  # where most rows have only a first cell, they are rows with gaps
    expects_labels = len(names) > 1 and (
        alone < len(top) if has_corner else stands_alone(top[0]) and 2 * alone < len(top)
    )
    width, figures = max(map(len, map(filled, header)), default=0), columns_of_figures(top, len(names))
    is_labelled = is_titled = False
    for row in chain(top, rest):
        first = row[0]
        if header and texts(row) in repeats:
            continue
        if is_indexed and first.text.isdigit():
            yield _row_block(row[1:], names[1:], depth)
        elif stands_alone(row) and len(first.text) <= LONGEST_NAME and (expects_labels or _looks_like_label(first)):
            is_labelled = True
            yield Block(first.segments, Kind.TERM, depth=depth)
        elif stands_alone(row) and first.columns > 1:  # a note across the table
            yield Block(first.segments, depth=depth)
        elif header and starts_another_table(row, width, figures, is_titled):
            names, figures, is_labelled = column_names([row]), [], is_labelled and is_titled
        else:
            yield _row_block(row, names, depth + is_labelled)
            is_labelled = is_labelled and not first.text.lower().startswith("total")
        is_titled = stands_alone(row)


def _looks_like_label(cell: GridCell) -> bool:
    return cell.columns > 1 or cell.is_bold or cell.is_header or cell.text.endswith((":", "："))


def _row_block(row: Row, names: list[str], depth: int) -> Block:
    values: list[tuple[str, list[Segment]]] = []
    column, previous = 0, ""
    for cell, positions in groupby(row):
        width = len(list(positions))
        if width == 1 and column < len(names):
            name = names[column]
        else:
            name = " / ".join(filter(None, dict.fromkeys(names[column : column + width])))[:LONGEST_NAME]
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
