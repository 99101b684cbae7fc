"""The rows of a question-answering file, whatever its format, under our column names and with their place in it."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from hf_mrc.text.files import open_text

# Each of our columns and the names that people give it, best first, without case, spaces or punctuation.
_ALIASES = {
    "question": ("question", "questions", "questiontext", "query"),
    "context": ("context", "contexts", "passage", "paragraph", "document", "text"),
    "answers": ("answers", "answer", "answertext", "answerstext"),
    "answer_start": ("answerstart", "answersanswerstart", "answerstarts", "start"),
    "id": ("id", "qid", "questionid"),
    "title": ("title",),
    "is_impossible": ("isimpossible", "impossible"),
    "answer_category": ("answercategory",),
}
_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 30
_ROWS_A_READ = 1000


class Record(NamedTuple):
    place: str
    """The file, and the line or the row."""
    fields: dict[str, Any]
    fault: str = ""
    """Why the row could not be read, if it could not."""


def read_records(path: Path) -> Iterator[Record]:
    """The content decides the format; the extension is ignored."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) == b"PAR1":
                yield from _parquet(path)
                return
    with open_text(path) as text:
        start = text.read(4096).lstrip()
        text.seek(0)
        if not start:
            raise ValueError(f"{path} is empty. It should hold questions and contexts.")
        yield from _json(path, text) if re.match(r"\{|\[\s*([{\[\]]|$)", start) else _table(path, text)


def records_of(rows: Iterable[Any], source: str) -> Iterator[Record]:
    """The records of rows that are already parsed, flat or nested."""
    for number, row in enumerate(rows, 1):
        yield from _flatten(row, f"{source}, row {number}")


@lru_cache(maxsize=256)
def _columns(names: tuple[str, ...]) -> dict[str, list[int]]:
    """The places of the names that stand for each of our columns; several only if a name is repeated."""
    plain = [re.sub(r"[\W_]", "", str(name).lower()) for name in names]
    found = {ours: next((alias for alias in aliases if alias in plain), None) for ours, aliases in _ALIASES.items()}
    return {
        ours: [place for place, name in enumerate(plain) if name == alias] for ours, alias in found.items() if alias
    }


def _renamed(row: Mapping[str, Any]) -> dict[str, Any]:
    values = list(row.values())
    return {ours: values[places[0]] for ours, places in _columns(tuple(row)).items()}


def _flatten(row: Any, place: str, inherited: dict[str, Any] | None = None) -> Iterator[Record]:
    """Walk SQuAD's nesting of data, paragraphs and qas, any level of which may be absent."""
    if not isinstance(row, Mapping):
        yield Record(place, {}, f"it should be an object with a question and a context, but is {row!r:.40}")
        return
    fields = (inherited or {}) | _renamed(row)
    for key, children in row.items():
        level = str(key).lower()
        if level in ("data", "paragraphs", "qas") and isinstance(children, list):
            shared: dict[str, Any] = {name: fields[name] for name in ("title", "context") if name in fields}
            if level == "paragraphs" and not shared.get("title"):
                shared["title"] = place  # an article's paragraphs belong together even if it has no name
            for index, child in enumerate(children):
                yield from _flatten(child, f"{place}{'.' if inherited is not None else ', '}{key}[{index}]", shared)
            return
    yield Record(place, fields)


def _json(path: Path, text: IO[str]) -> Iterator[Record]:
    edges = [line[0] + line[-1] for line in islice(filter(None, map(str.strip, text)), 2)]
    is_lines = len(edges) == 2 and edges[0] == "{}" and edges[1][0] not in ",]}"
    text.seek(0)
    if is_lines:
        for number, line in enumerate(text, 1):
            try:
                if line.strip():
                    yield from _flatten(json.loads(line, strict=False), f"{path}, line {number}")
            except json.JSONDecodeError as error:
                yield Record(f"{path}, line {number}", {}, f"it is not valid JSON ({error.msg}, column {error.colno})")
        return
    try:
        document = json.load(text, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{path}, line {error.lineno}, column {error.colno}: it is not valid JSON ({error.msg}). Correct it."
        ) from None
    yield from records_of(document, str(path)) if isinstance(document, list) else _flatten(document, str(path))


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        batches = ParquetFile(path).iter_batches(_ROWS_A_READ)
        yield from records_of((row for batch in batches for row in batch.to_pylist()), str(path))
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{path} is a damaged Parquet file ({error}). Save or download it again.") from None


def _table(path: Path, text: IO[str]) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    skipped, delimiter, header = _find_header(path, text)
    columns = _columns(tuple(header))
    for ours, places in columns.items():
        if len(places) > 1:
            raise ValueError(f"{path}, line {skipped}: there are {len(places)} columns for the {ours}. Keep one.")

    spaced = all(name.startswith(" ") for name in header[1:])  # typed by hand, with a space after each delimiter

    def rows(quoting: Any) -> Iterator[tuple[int, list[str]]]:
        text.seek(0)
        lines = islice(text, skipped, None)
        reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=spaced)
        line = skipped + 1
        try:
            for cells in reader:
                yield line, cells
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f'{path}, line {line}: the quotes do not pair up ({error}). Write a quote inside a quoted cell as "".'
            ) from None

    quoting: Any = csv.QUOTE_MINIMAL
    if delimiter == "\t" and all(len(cells) == len(header) for _, cells in rows(csv.QUOTE_NONE) if cells):
        try:  # scripts write tab-separated text without quoting it, and spreadsheets quote it
            quoted = all(len(cells) == len(header) for _, cells in rows(quoting) if cells)
        except ValueError:
            quoted = False
        quoting = quoting if quoted else csv.QUOTE_NONE

    for line, cells in rows(quoting):
        if not "".join(cells).strip() or cells == header:
            continue
        if "".join(cells[len(header) :]).strip():
            fault = f"it has {len(cells)} cells and the header {len(header)}; put quotes round text with {delimiter!r}"
            yield Record(f"{path}, line {line}", {}, fault)
        else:
            cells += [""] * (len(header) - len(cells))
            yield Record(f"{path}, line {line}", {ours: cells[places[0]] for ours, places in columns.items()})


def _find_header(path: Path, text: IO[str]) -> tuple[int, str, list[str]]:
    """The number of the first line that names a question and a context, its delimiter, and its cells."""
    for number, line in enumerate(islice(text, _LINES_BEFORE_HEADER), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter), [])
            if {"question", "context"} <= _columns(tuple(cells)).keys():
                return number, delimiter, cells
    raise ValueError(
        f"{path} has no header line with the columns question and context, and does not begin as JSON does, with "
        "{ or [. Add a header such as question,context,answer or remove what stands before the JSON."
    )
