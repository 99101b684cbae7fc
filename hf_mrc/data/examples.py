"""Checked examples from a file or a data set, with a count of what had to be repaired."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from hf_mrc import limits
from hf_mrc.data.answers import MARKERS, is_left_blank, references
from hf_mrc.data.cells import BadRowError, plain, unpacked
from hf_mrc.data.columns import ColumnNames, Columns
from hf_mrc.data.layouts import Record, are_words
from hf_mrc.data.locating import locate
from hf_mrc.data.records import read_records, records_of

Purpose = Literal["train", "distil", "score", "predict"]
"""Training needs each answer's place and scoring its text. To distil or to predict, a row needs no answer."""

_FAULTS_SHOWN = 5
_UNANSWERABLE = "questions marked as unanswerable, or with an empty answer"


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
    model_labelled: bool = False
    """A model gave the answer, as in the files of `hf-mrc generate`."""


class ExampleReader:
    """Iterates once over the examples of a source. Bad rows raise one `ValueError` at the end, unless skipped.

    Args:
        source: A file, or rows that are already parsed.
        purpose: What the examples are for.
        skip_bad_rows: Leave out rows that cannot be used.
        encoding: A text file's encoding. By default it is detected.
        columns: The names of the columns, where they are not the usual ones.
        name: What to call parsed rows in messages.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | Iterable[object],
        purpose: Purpose,
        *,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        columns: ColumnNames | None = None,
        name: str = "The data set",
    ) -> None:
        renaming = Columns(columns or ColumnNames())
        if isinstance(source, str | os.PathLike):
            self.name, self._records = str(source), read_records(Path(source), renaming, encoding)
        else:
            self.name, self._records = name, records_of(source, name, renaming)
        self.purpose, self.skip_bad_rows = purpose, skip_bad_rows
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self._ids: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Example]:
        # An answer column that is empty throughout is waiting to be filled, so blank rows wait until one is not.
        may_be_waiting = self.purpose in ("predict", "distil")
        blanks: list[Example] = []
        for record, example in self._usable():
            may_be_waiting = may_be_waiting and is_left_blank(record.fields)
            if may_be_waiting and (example.labelled or blanks):
                blanks.append(example)
            else:
                yield from (*blanks, example)
                blanks.clear()
        if blanks:
            del self.counts[_UNANSWERABLE]
            yield from (replace(example, labelled=False) for example in blanks)

        if self.faults and not (self.skip_bad_rows and self.counts["questions"]):
            shown = self.faults[: _FAULTS_SHOWN if self.counts["questions"] else 2]
            more = f" And {len(self.faults) - len(shown)} more." if len(self.faults) > len(shown) else ""
            flag = "--skip_bad_rows" if self.purpose in ("train", "distil") else "--skip-bad-rows"
            advice = f"Correct the data, or pass {flag}." if self.counts["questions"] else "No row is usable."
            raise ValueError(f"{'. '.join(shown)}.{more} {advice}")
        if not self.counts["questions"]:
            raise ValueError(f"{self.name} holds no questions.")

    def notes(self) -> list[str]:
        """What the user should know about the reading, a line each."""
        notes = [f"{self.name}: {count:,} {what}" for what, count in self.counts.items() if what != "questions"]
        notes += [f"Skipped {fault}" for fault in self.faults[:_FAULTS_SHOWN]]
        return notes + ([f"{self.name}: {len(self.faults):,} bad rows skipped"] if self.faults else [])

    def _usable(self) -> Iterator[tuple[Record, Example]]:
        for record in self._records:
            try:
                example = self._example(record)
            except (BadRowError, RecursionError) as error:
                fault, given = (
                    error if isinstance(error, BadRowError) else f"it {limits.TOO_DEEP}",
                    record.fields.get("id"),
                )
                self.faults.append(f"{record.place}{'' if given in (None, '') else f' (id {given})'}: {fault}")
            else:
                self.counts["questions"] += 1
                yield record, example

    def _example(self, record: Record) -> Example:
        if record.fault:
            raise BadRowError(record.fault)
        fields = record.fields
        question, context = _text(fields, "question").strip(), _text(fields, "context")
        for marker in MARKERS:
            context = context.removesuffix(f" {marker}")
        answers = references(fields, context)
        if answers is None and self.purpose in ("train", "score"):
            teacher = ", or give a --teacher to label it" if self.purpose == "train" else ""
            raise BadRowError(f"it has no answer column; add one, name it with --answer-column{teacher}")

        places = (locate(text, offset, question, context) for text, offset in answers or [])
        place = next(filter(None, places), None)
        if answers and self.purpose in ("train", "distil"):
            if place is None:
                text = answers[0].text
                hint = " except inside a longer word, which needs an answer_start" if text.strip() in context else ""
                raise BadRowError(f"the answer {text!r:.80} is not in its context{hint}")
            if place.repair:
                self.counts[place.repair] += 1
        elif answers and place is None and self.purpose == "score":
            self.counts["answers not in their context, which no span can match exactly"] += 1
        elif answers == []:
            self.counts[_UNANSWERABLE] += 1
        return Example(
            self._id(fields.get("id"), question, context),
            plain(fields.get("title")),
            question,
            context,
            [answer.text.strip() for answer in answers or []],
            answers is not None,
            *(place[:2] if place else (-1, -1)),
            model_labelled=bool(plain(fields.get("labelled_by"))),
        )

    def _id(self, given: object, question: str, context: str) -> str:
        key = plain(given).strip() or hashlib.sha256(json.dumps([question, context]).encode()).hexdigest()[:16]
        unique = key
        while unique in self._ids:
            self._ids[key] += 1
            unique = f"{key}#{self._ids[key]}"
        self._ids[unique] = 1
        if unique != key:
            self.counts["repeated ids given a suffix such as #2"] += 1
        return unique


def _text(fields: dict[str, Any], name: str) -> str:
    value = unpacked(fields[name])
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        raise BadRowError(
            f"its {name} is a list of {'words' if are_words(value) else 'texts'}; join them into one text"
        )
    if isinstance(fields[name], list | Mapping | bytes):
        raise BadRowError(f"its {name} should be text, but is a {type(fields[name]).__name__}")
    if not (text := plain(fields[name])).strip():
        raise BadRowError(f"its {name} is empty")
    return text
