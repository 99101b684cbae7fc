"""The records of a question file, whatever its format. The content decides the format; the extension is ignored."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from hf_mrc import limits
from hf_mrc.data.columns import Columns
from hf_mrc.data.layouts import Record, records_in
from hf_mrc.data.spreadsheets import bounded_lines, delimited_records, workbook_records
from hf_mrc.files import as_text, open_bytes, starts_with, zip_members

_ROWS_A_READ = 1000
_SPACE = re.compile(r"\s*")


def read_records(path: Path, columns: Columns, encoding: str | None = None) -> Iterator[Record]:
    """A folder stands for the JSON Lines files in it, as `hf-mrc generate` writes them."""
    if path.is_dir() and (parts := sorted(path.glob("[!.]*.jsonl"))):
        for part in parts:
            yield from read_records(part, columns, encoding)
        return
    with open_bytes(path, limits.QUESTION_FILE_BYTES) as raw:
        if starts_with(raw, b"PAR1"):
            yield from _parquet(raw, str(path), columns)
        elif starts_with(raw, b"\xd0\xcf\x11\xe0") or (starts_with(raw, b"PK\x03\x04") and zip_members(raw, str(path))):
            yield from workbook_records(raw, str(path), columns)
        else:
            yield from _text(raw, str(path), columns, encoding)


def records_of(rows: Iterable[object], source: str, columns: Columns) -> Iterator[Record]:
    """The records of rows that are already parsed, flat or nested."""
    for number, row in enumerate(rows, 1):
        yield from records_in(row, f"{source}, row {number}", columns)


def _text(raw: IO[bytes], name: str, columns: Columns, encoding: str | None) -> Iterator[Record]:
    size = raw.seek(0, os.SEEK_END)
    raw.seek(0)
    with as_text(raw, name, encoding) as text:
        start = text.read(65_536).lstrip()
        text.seek(0)
        if not start:
            raise ValueError(f"{name} is empty, or begins with a great deal of nothing. It should hold questions.")
        if not re.match(r"\{|\[\s*([{\[\]]|$)", start):
            yield from delimited_records(text, name, columns)
        elif _is_json_lines(text):
            yield from _json_lines(text, name, columns)
        elif size > limits.JSON_BYTES:
            raise ValueError(
                f"{name} is larger than the limit of {limits.JSON_BYTES // limits.MB} MB for one JSON value. "
                "Save it as JSON Lines, with a question on each line."
            )
        else:
            yield from _json(text.read(), name, columns)


def _is_json_lines(text: IO[str]) -> bool:
    lines = filter(None, (line.strip() for line in iter(lambda: text.readline(limits.LINE_CHARACTERS), "")))
    first = next(lines)
    found = first[0] + first[-1] == "{}" and len(first) < limits.LINE_CHARACTERS and next(lines, ",")[0] not in ",]}"
    text.seek(0)
    return found


def _json_lines(text: IO[str], name: str, columns: Columns) -> Iterator[Record]:
    for number, line in enumerate(bounded_lines(text, name), 1):
        place = f"{name}, line {number}"
        try:
            if line.strip():
                yield from records_in(json.loads(line, strict=False), place, columns)
        except json.JSONDecodeError as error:
            yield Record(place, {}, f"it is not valid JSON ({error.msg}, column {error.colno})")
        except RecursionError:
            yield Record(place, {}, f"it {limits.TOO_DEEP}")


def _json(text: str, name: str, columns: Columns) -> Iterator[Record]:
    """There may be several values, since Datasets writes one for each thousand rows."""
    decoder, place = json.JSONDecoder(strict=False), 0
    try:
        while (place := _SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            value, place = decoder.raw_decode(text, place)
            yield from records_of(value, name, columns) if isinstance(value, list) else records_in(value, name, columns)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{name}, line {error.lineno}, column {error.colno}: it is not valid JSON ({error.msg}). Correct it."
        ) from None
    except RecursionError:
        raise ValueError(f"{name} {limits.TOO_DEEP}. Save the questions as flat rows.") from None


def _parquet(raw: IO[bytes], name: str, columns: Columns) -> Iterator[Record]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(raw)
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        limits.check_size(f"{name}, unpacked,", size, limits.QUESTION_FILE_BYTES)
        yield from records_of(
            (row for batch in file.iter_batches(_ROWS_A_READ) for row in batch.to_pylist()), name, columns
        )
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{name} is a damaged Parquet file ({error}). Save or download it again.") from None
