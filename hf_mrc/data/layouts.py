"""The shapes in which tools save questions. Each layout is one function, listed in `_LAYOUTS`.

A layout looks at a parsed object. If that is its shape, it gives the objects inside, which are looked at in turn.
Otherwise it gives None. What no layout takes is one row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hf_mrc.data.cells import BadRowError, plain, unpacked
from hf_mrc.data.columns import Columns

Row = Mapping[str, Any]
Inner = Iterable[tuple[str, object]] | None
"""The objects inside one, each after the words that say where it is."""


class Record(NamedTuple):
    place: str
    """The file, and the line or the row."""
    fields: dict[str, Any]
    """Under our column names."""
    fault: str = ""
    """Why the row could not be read, if it could not."""


def squad_nesting(row: Row, columns: Columns) -> Inner:
    """`data`, `paragraphs` and `qas`, any level of which may be absent."""
    for key, children in row.items():
        if str(key).lower() in ("data", "paragraphs", "qas") and isinstance(children, list):
            return ((f"{key}[{index}]", child) for index, child in enumerate(children))
    return None


def mrqa_header(row: Row, columns: Columns) -> Inner:
    return [] if list(row) == ["header"] else None


def mrqa_question(row: Row, columns: Columns) -> Inner:
    """`detected_answers` has the offsets, and `answers` every accepted text."""
    if not isinstance(row.get("detected_answers"), list):
        return None
    found = [
        {"text": each["text"], "start": span[0]} for each in row["detected_answers"] for span in each["char_spans"][:1]
    ]
    others = [text for text in row.get("answers") or [] if text not in [each["text"] for each in found]]
    return [("", {name: row[name] for name in row if name != "detected_answers"} | {"answers": found + others})]


def label_studio(row: Row, columns: Columns) -> Inner:
    """A task of the full export. One that nobody has finished is unlabelled."""
    if not (isinstance(row.get("data"), Mapping) and isinstance(row.get("annotations"), list)):
        return None
    done = [each for each in row["annotations"] if not each.get("was_cancelled")]
    values = [result.get("value", {}) for each in done for result in each.get("result", [])]
    labels = {"answers": [value for value in values if "text" in value]} if done else {}
    return [("", {"id": row.get("id"), **row["data"], **labels})]


def labelled_spans(row: Row, columns: Columns) -> Inner:
    """Offsets into `text` with no answer text: Prodigy's `spans`, and doccano's `label`."""
    key = next((key for key in ("spans", "label", "labels", "entities") if isinstance(row.get(key), list)), None)
    is_prodigy = "_task_hash" in row and "answer" in row
    if not isinstance(row.get("text"), str) or not (key or is_prodigy):
        return None
    if not is_prodigy and "answers" in columns.candidates(row):
        return None
    spans = row[key] if key else []
    if not all(isinstance(span, Mapping | list) for span in spans):  # the names of classes
        return None
    fields = {name: row[name] for name in row if name not in (key, "answer", "_task_hash")}
    if is_prodigy and row["answer"] != "accept":  # Prodigy's `answer` is the verdict on the spans
        raise BadRowError(f"it was not accepted in Prodigy, but marked {row['answer']!r}")
    answers = [{"text": row["text"][start:end], "start": start} for start, end in map(_span_offsets, spans)]
    return [("", fields | {"answers": answers})]


def _span_offsets(span: Any) -> tuple[int, int]:
    if isinstance(span, list):
        return span[0], span[1]
    return (span["start"], span["end"]) if "start" in span else (span["start_offset"], span["end_offset"])


def pandas_split(row: Row, columns: Columns) -> Inner:
    """`orient="split"`: the names once, then lists of cells."""
    if not (isinstance(row.get("columns"), list) and isinstance(row.get("data"), list)):
        return None
    return _numbered(dict(zip(map(str, row["columns"]), cells, strict=True)) for cells in row["data"])


def pandas_index(row: Row, columns: Columns) -> Inner:
    """`orient="index"`: a row under each key."""
    first = next(iter(row.values()), None)
    if (
        not isinstance(first, Mapping)
        or "question" in columns.candidates(row)
        or "question" not in columns.candidates(first)
    ):
        return None
    return ((f"row {key}", inner) for key, inner in row.items())


def by_columns(row: Row, columns: Columns) -> Inner:
    """A list for each column, as from `Dataset.to_dict()`, or a dict, as from `DataFrame.to_json()`."""
    cells = list(row.values())
    if cells and all(isinstance(each, Mapping) and each.keys() == cells[0].keys() for each in cells):
        return ((f"row {key}", {name: row[name][key] for name in row}) for key in cells[0]) if len(cells) > 1 else None
    if not cells or not all(isinstance(each, list) and len(each) == len(cells[0]) for each in cells):
        return None
    questions = [row[name] for name in columns.candidates(row).get("question", [])]
    if not questions or are_words(questions[0]):
        return None
    return _numbered(dict(zip(row, values, strict=True)) for values in zip(*cells, strict=True))


_LAYOUTS: tuple[Callable[[Row, Columns], Inner], ...] = (
    pandas_split,
    squad_nesting,
    mrqa_header,
    mrqa_question,
    label_studio,
    labelled_spans,
    pandas_index,
    by_columns,
)


def records_in(value: object, place: str, columns: Columns, inherited: Row | None = None) -> Iterator[Record]:
    """The records of one parsed object. A title or a context holds for all that is nested in its object."""
    if not isinstance(value, Mapping):
        yield Record(place, {}, f"it should be an object with a question and a context, but is {value!r:.40}")
        return
    for layout in _LAYOUTS:
        try:
            inner = layout(value, columns)
            parts = None if inner is None else list(inner)
        except BadRowError as fault:
            yield Record(place, {}, str(fault))
            return
        except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
            yield Record(place, {}, f"it resembles the layout {layout.__name__}, but is not quite that ({error!r:.60})")
            return
        if parts is not None:
            shared = _shared(value, place, columns, inherited) if layout is squad_nesting else inherited
            for where, part in parts:
                separator = ", " if inherited is None or where.startswith("row") else "."
                yield from records_in(part, place + separator + where if where else place, columns, shared)
            return
    yield from row_records(value, place, columns, inherited)


def row_records(row: Row, place: str, columns: Columns, inherited: Row | None = None) -> Iterator[Record]:
    """One flat row, which is one question unless its cell holds a list of them."""
    fields = {**(inherited or {}), **columns.renamed(row, place)}
    for ours in ("question", "context"):
        if ours not in fields:
            yield Record(place, fields, f"its {ours} is missing; {columns.advice(ours, row)}")
            return
    try:
        split = _one_for_each_question(fields)
    except BadRowError as fault:
        yield Record(place, fields, str(fault))
        return
    for number, each in enumerate(split, 1):
        yield Record(f"{place}, question {number}" if len(split) > 1 else place, each)


def are_words(items: list[object]) -> bool:
    """Whether this list is one text cut into words, rather than several texts."""
    texts = [plain(item).strip() for item in items]
    is_whole = (
        " " in text or (len(text) > 4 and text.endswith(("?", "？"))) or len(text.encode()) > 20 for text in texts
    )
    return len(texts) > 1 and not any(is_whole)


def _one_for_each_question(fields: dict[str, Any]) -> list[dict[str, Any]]:
    questions = unpacked(fields["question"])
    if not isinstance(questions, list) or not all(isinstance(each, str) for each in questions) or are_words(questions):
        return [fields]
    rows = [fields | {"question": question} for question in questions]
    for name in fields.keys() - {"question", "context", "title", "labelled_by"}:
        values = unpacked(fields[name], strict=name == "answers")
        if isinstance(values, Mapping) and all(isinstance(each, list) for each in values.values()):
            values = [dict(zip(values, each, strict=False)) for each in zip(*values.values(), strict=False)]
        if isinstance(values, list) and len(values) == len(rows):
            for row, value in zip(rows, values, strict=True):
                row[name] = value
        elif name == "id" and plain(values):
            for number, row in enumerate(rows, 1):
                row[name] = f"{plain(values)}-{number}"
        elif len(rows) > 1 and name in ("answers", "answer_start") and plain(values):
            raise BadRowError(f"it has {len(rows)} questions, so its {name} must be a list of {len(rows)}")
    return rows


def _shared(row: Row, place: str, columns: Columns, inherited: Row | None) -> dict[str, Any]:
    fields = {**(inherited or {}), **columns.renamed(row, place)}
    shared: dict[str, Any] = {name: fields[name] for name in ("title", "context") if name in fields}
    if not shared.get("title") and any(str(key).lower() == "paragraphs" for key in row):
        shared["title"] = place  # an article's paragraphs belong together even if it has no name
    return shared


def _numbered(rows: Iterable[object]) -> Inner:
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))
