"""Rows under a header: CSV, TSV and workbooks."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple

from hf_mrc import limits
from hf_mrc.data.cells import plain
from hf_mrc.data.columns import Columns
from hf_mrc.data.layouts import Record, row_records
from hf_mrc.parsing.delimited import choose_delimiter, split_rows

_LINES_BEFORE_HEADER = 30
_LONGEST_HEADER = 100_000


class _Header(NamedTuple):
    line: int
    names: list[str]
    delimiter: str = ""


def bounded_lines(text: IO[str], name: str) -> Iterator[str]:
    while line := text.readline(limits.LINE_CHARACTERS + 1):
        if len(line) > limits.LINE_CHARACTERS:
            raise ValueError(
                f"{name} has a line longer than the limit of {limits.LINE_CHARACTERS:,} characters. "
                "Put each question on a line of its own."
            )
        yield line


def delimited_records(text: IO[str], name: str, columns: Columns) -> Iterator[Record]:
    csv.field_size_limit(max(limits.LINE_CHARACTERS, csv.field_size_limit()))
    top = [line[:_LONGEST_HEADER] for line in islice(bounded_lines(text, name), _LINES_BEFORE_HEADER)]
    header = _delimited_header(top, columns)
    if not _is_complete(header, columns):
        cells = [row[0] for line in top for row in split_rows(line, ",")]
        if _is_complete(_delimited_header(cells, columns), columns):
            raise ValueError(
                f"{name}: each line is quoted whole, as one cell. A spreadsheet saves a CSV so if it opened it in one "
                "column. Split that column there (Text to Columns), and save it again."
            )
    _check(header, name, columns)
    spaced = all(each.startswith(" ") for each in header.names[1:])  # typed by hand, with a space after each delimiter

    def rows(quoting: Any) -> Iterator[tuple[int, list[str]]]:
        text.seek(0)
        lines = islice(bounded_lines(text, name), header.line, None)
        reader = csv.reader(lines, delimiter=header.delimiter, quoting=quoting, strict=True, skipinitialspace=spaced)
        line = header.line + 1
        try:
            for cells in reader:
                yield line, cells
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f'{name}, line {line}: the quotes do not pair up ({error}). Write a quote inside a quoted cell as "".'
            ) from None

    def fits(quoting: Any) -> bool:
        try:
            return all(len(cells) == len(header.names) for _, cells in rows(quoting) if cells)
        except ValueError:
            return False

    # Scripts write tab-separated text without quoting it, and spreadsheets quote it.
    is_unquoted = header.delimiter == "\t" and not fits(csv.QUOTE_MINIMAL) and fits(csv.QUOTE_NONE)
    yield from _records(rows(csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL), header, f"{name}, line", columns)


def workbook_records(raw: IO[bytes], name: str, columns: Columns) -> Iterator[Record]:
    """The rows of every sheet that has a header."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(raw)
        sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in book.sheet_names}
    except CalamineError as error:
        raise ValueError(
            f"{name} is not a workbook that can be read ({error}). If it is locked, or an archive, save it as CSV."
        ) from None
    headers = {
        title: _best_header(
            (_Header(number, list(map(plain, cells))) for number, cells in enumerate(rows[:_LINES_BEFORE_HEADER], 1)),
            columns,
        )
        for title, rows in sheets.items()
    }
    for title in [title for title in sheets if _is_complete(headers[title], columns)] or list(sheets)[:1]:
        header = headers[title]
        _check(header, f"{name}, sheet {title}", columns)
        rows = enumerate(sheets[title][header.line :], header.line + 1)
        yield from _records(rows, header, f"{name}, sheet {title}, row", columns)


def _records(
    rows: Iterable[tuple[int, Sequence[Any]]], header: _Header, place: str, columns: Columns
) -> Iterator[Record]:
    names, count = header.names, len(header.names)
    for line, cells in rows:
        if _is_blank(cells) or list(cells) == names:
            continue
        if _is_blank(cells[count:]):
            yield from row_records(dict(zip(names, [*cells, *[""] * count], strict=False)), f"{place} {line}", columns)
        else:
            fault = f"it has {len(cells)} cells and the header {count}; put quotes round text with {header.delimiter!r}"
            yield Record(f"{place} {line}", {}, fault)


def _is_blank(cells: Sequence[object]) -> bool:
    return not any(plain(cell).strip() for cell in cells)


def _delimited_header(lines: list[str], columns: Columns) -> _Header:
    lines = [line.replace("\0", "").rstrip("\r\n") for line in lines]
    delimiter = choose_delimiter("\n".join(lines), lambda names: _merit(names, columns))
    rows = (next(csv.reader(line.splitlines()[:1], delimiter=delimiter), []) for line in lines)
    return _best_header((_Header(number, names, delimiter) for number, names in enumerate(rows, 1)), columns)


def _best_header(headers: Iterable[_Header], columns: Columns) -> _Header:
    """The first that names a question and a context, or else the one that comes nearest."""
    return max(headers, key=lambda header: _merit(header.names, columns), default=_Header(1, []))


def _merit(names: list[str], columns: Columns) -> tuple[int, ...]:
    found = columns.candidates(names)
    if {"question", "context"} <= found.keys():
        return (1,)
    return 0, len(found), len(names) > 1


def _is_complete(header: _Header, columns: Columns) -> bool:
    return {"question", "context"} <= columns.candidates(header.names).keys()


def _check(header: _Header, name: str, columns: Columns) -> None:
    if not columns.candidates(header.names):
        raise ValueError(
            f"{name} has no header line with the columns question and context, and does not begin as JSON does, with "
            f"{{ or [. Line {header.line} has {', '.join(header.names)[:200]!r}. Add a header such as "
            "question,context,answer, or name yours with --question-column and --context-column."
        )
    columns.check_header(header.names, f"{name}, line {header.line}")
