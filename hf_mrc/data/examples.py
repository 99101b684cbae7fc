"""Checked examples from a file or a data set, with a count of what had to be repaired."""

from __future__ import annotations

import ast
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hf_mrc.data.locating import locate
from hf_mrc.data.records import Record, read_records

Purpose = Literal["train", "distil", "score", "predict"]
"""Training needs each answer's place and scoring its text. To distil or to predict, a row needs no answer."""

_FAULTS_SHOWN = 5
_TRUE, _FALSE = ("true", "1", "1.0", "yes", "y"), ("false", "0", "0.0", "no", "n", "", "none")


@dataclass(frozen=True)
class Example:
    id: str
    title: str
    question: str
    context: str
    answers: list[str]
    """The right answers. There are none if the question is unanswerable, or not `labelled`."""
    labelled: bool
    start: int = -1
    """Where the first answer that could be found lies in the context, or -1."""
    end: int = -1


class _BadRowError(Exception):
    pass


class ExampleReader:
    """Iterates once over the examples of a source. Bad rows raise one `ValueError` at the end, unless skipped."""

    def __init__(
        self, source: str | os.PathLike[str] | Iterable[Record], purpose: Purpose, *, skip_bad_rows: bool = False
    ) -> None:
        self.name = str(source) if isinstance(source, str | os.PathLike) else "The data set"
        self._records = read_records(Path(source)) if isinstance(source, str | os.PathLike) else source
        self.purpose, self.skip_bad_rows = purpose, skip_bad_rows
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self._ids: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Example]:
        for record in self._records:
            try:
                example = self._example(record)
            except _BadRowError as fault:
                given = record.fields.get("id")
                self.faults.append(f"{record.place}{'' if given in (None, '') else f' (id {given})'}: {fault}")
            else:
                self.counts["questions"] += 1
                yield example
        if self.faults and not (self.skip_bad_rows and self.counts["questions"]):
            more = f" And {len(self.faults) - _FAULTS_SHOWN} more." if len(self.faults) > _FAULTS_SHOWN else ""
            flag = "--skip_bad_rows" if self.purpose in ("train", "distil") else "--skip-bad-rows"
            advice = f"Correct the data, or pass {flag}." if self.counts["questions"] else "No row is usable."
            raise ValueError(f"{'. '.join(self.faults[:_FAULTS_SHOWN])}.{more} {advice}")
        if not self.counts["questions"]:
            raise ValueError(f"{self.name} holds no questions.")

    def notes(self) -> list[str]:
        """What the user should know about the reading, a line each."""
        notes = [f"{self.name}: {count:,} {what}" for what, count in self.counts.items() if what != "questions"]
        notes += [f"Skipped {fault}" for fault in self.faults[:_FAULTS_SHOWN]]
        return notes + ([f"{self.name}: {len(self.faults):,} bad rows skipped"] if self.faults else [])

    def _example(self, record: Record) -> Example:
        if record.fault:
            raise _BadRowError(record.fault)
        fields = record.fields
        question, context = _text(fields, "question").strip(), _text(fields, "context")
        answers = _answers(fields, context)
        if answers is None and self.purpose in ("train", "score"):
            teacher = ", or give a --teacher to label it" if self.purpose == "train" else ""
            raise _BadRowError(f"it has no answer column; add one{teacher}")

        places = (locate(text, offset, question, context) for text, offset in answers or [])
        place = next(filter(None, places), None)
        if self.purpose in ("train", "distil") and answers:
            if place is None:
                raise _BadRowError(f"the answer {answers[0][0]!r:.80} is not in its context")
            if place.repair:
                self.counts[place.repair] += 1
        if answers == []:
            self.counts["questions marked as unanswerable, or with an empty answer"] += 1
        start, end = place[:2] if place else (-1, -1)
        texts = [text.strip() for text, _ in answers or []]
        key, title = self._id(fields.get("id"), question, context), _plain(fields.get("title"))
        return Example(key, title, question, context, texts, answers is not None, start, end)

    def _id(self, given: Any, question: str, context: str) -> str:
        key = _plain(given).strip() or hashlib.sha256(json.dumps([question, context]).encode()).hexdigest()[:16]
        unique = key
        while unique in self._ids:
            self._ids[key] += 1
            unique = f"{key}#{self._ids[key]}"
        self._ids[unique] = 1
        if unique != key:
            self.counts["repeated ids given a suffix such as #2"] += 1
        return unique


def _plain(value: Any) -> str:
    """A cell as text. Spreadsheets and data frames turn 1857 into a number, and nothing into NaN."""
    if value is None or value != value:
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if isinstance(value, list | Mapping | bytes):
        raise _BadRowError(f"its {name} should be text, but is a {type(value).__name__}")
    if not (text := _plain(value)).strip():
        raise _BadRowError(f"its {name} is {'empty' if name in fields else 'missing'}")
    return text


def _answers(fields: dict[str, Any], context: str) -> list[tuple[str, int | None]] | None:
    """Each answer with its offset; an empty list if unanswerable; None if the row does not say."""
    flag = _plain(fields.get("is_impossible")).strip().lower()
    if flag not in _TRUE + _FALSE:
        raise _BadRowError(f"is_impossible should be true or false, but is {flag!r}")
    if flag in _TRUE or fields.get("answer_category") == "NOT_GIVEN":
        return []
    if (value := fields.get("answers")) is None:
        return None
    if isinstance(value, str) and (value.strip() == "[]" or value.strip() not in context):
        value = _structure(value)
    offsets = fields.get("answer_start")
    pairs = _pairs(value, _structure(offsets) if isinstance(offsets, str) else offsets)
    return [(text, _offset(offset)) for text, offset in pairs if text.strip() not in ("", "NOT_GIVEN")]


def _pairs(value: Any, offsets: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        inner = {str(key).lower(): item for key, item in value.items()}
        if inner.get("answer_category") == "NOT_GIVEN" or not inner:
            return []
        if "text" not in inner:
            raise _BadRowError(f"its answer has no 'text', only {', '.join(inner)}")
        return _pairs(inner["text"], inner.get("answer_start", inner.get("start")))
    offsets = offsets if isinstance(offsets, list) else [offsets]
    if isinstance(value, list):
        offsets = offsets + [None] * len(value)
        return [pair for item, offset in zip(value, offsets, strict=False) for pair in _pairs(item, offset)]
    return [(_plain(value), offsets[0] if offsets else None)]


def _structure(cell: str) -> Any:
    """A list or dict that was written into a cell as JSON or by Python, NumPy arrays included; or else the cell."""
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    try:
        return json.loads(cell)
    except ValueError:
        pass
    try:
        return ast.literal_eval(_WithoutArrays().visit(ast.parse(cell.strip(), mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return cell


class _WithoutArrays(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node.args[0] if getattr(node.func, "id", "") == "array" and node.args else node


def _offset(value: Any) -> int | None:
    text = _plain(value).strip()
    if re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", text):  # an offset has no fraction, so these mark thousands
        text = re.sub(r"\D", "", text)
    if text.lower() in ("", "nan", "none", "null", "na", "n/a", "-"):
        return None
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))).is_integer():
            return int(number) if number >= 0 else None
    raise _BadRowError(f"its answer_start should be a whole number, but is {text!r:.40}")
