"""Examples and their windows as memory-mapped `datasets` tables, cached under a hash of what went into them."""

from __future__ import annotations

import hashlib
import json
import logging
import uuid
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from datasets import Dataset, Features, Sequence, Value

from hf_mrc.data.examples import ExampleReader
from hf_mrc.text.tags import TAG_INPUTS
from hf_mrc.text.windows import Window, WindowCutter
from hf_mrc.training.teacher import POINT, Teacher

_CACHE_VERSION = 1
_ROWS_A_WRITE = 200
_TEXT, _INT = Value("string"), Value("int64")
_EXAMPLE = Features(
    {"id": _TEXT, "title": _TEXT, "question": _TEXT, "context": _TEXT, "answers": Sequence(_TEXT)}
    | {"labelled": Value("bool"), "start": _INT, "end": _INT}
)
_LESSON = {"teacher_starts": Value("binary"), "teacher_ends": Value("binary")}
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    rows: Dataset
    key: str
    """A hash of everything that decided the rows."""
    folder: Path

    def select(self, indices: Any) -> Table:
        indices = np.asarray(indices, dtype=np.int64)
        rows = self.rows.select(indices, keep_in_memory=True)  # only the indices are kept in memory
        return Table(rows, _hash(self.key, indices.tobytes().hex()), self.folder)

    def head(self, count: int | None) -> Table:
        return self if count is None or count >= len(self.rows) else self.select(np.arange(count))

    def map(self, function: Any, features: Features, *settings: Any, **options: Any) -> Table:
        key = _hash(self.key, *settings)
        rows = self.rows.map(
            function,
            batched=True,
            batch_size=_ROWS_A_WRITE,
            remove_columns=self.rows.column_names,
            features=features,
            cache_file_name=str(self.folder / f"{key}.arrow"),
            new_fingerprint=key,
            **options,
        )
        return Table(rows, key, self.folder)


def example_table(reader: ExampleReader, folder: Path) -> Table:
    """Read and check a whole source."""
    folder.mkdir(parents=True, exist_ok=True)
    draft, digest, examples = folder / f"{uuid.uuid4().hex}.partial", hashlib.sha256(), iter(reader)
    try:
        with draft.open("wb") as file, pyarrow.ipc.new_stream(file, _EXAMPLE.arrow_schema) as writer:
            while rows := [vars(example) for example in islice(examples, _ROWS_A_WRITE)]:
                digest.update(json.dumps(rows).encode())
                writer.write_table(pyarrow.Table.from_pylist(rows, _EXAMPLE.arrow_schema))
        path = folder / f"{_hash(digest.hexdigest())}.arrow"
        if not path.exists():
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    for note in reader.notes():
        logger.warning(note)
    return Table(Dataset.from_file(str(path)), path.stem, folder)


def with_lessons(examples: Table, teacher: Teacher, *, may_abstain: bool) -> Table:
    """Add the teacher's logits to each example, and the teacher's own answer to those without a label."""

    def add(batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        lessons = teacher.lessons(list(zip(batch["question"], batch["context"], strict=True)))
        batch = dict(batch)
        for row, lesson in enumerate(lessons):
            if not batch["labelled"][row] and (span := lesson.best_span(may_abstain=may_abstain)):
                batch["start"][row], batch["end"][row] = span
        starts, ends = [lesson.starts.tobytes() for lesson in lessons], [lesson.ends.tobytes() for lesson in lessons]
        return batch | {"teacher_starts": starts, "teacher_ends": ends}

    return examples.map(add, Features(_EXAMPLE | _LESSON), teacher.identity, may_abstain, desc="Adding lessons")


def window_table(examples: Table, cutter: WindowCutter, length: int, stride: int | None, **options: Any) -> Table:
    """A row for each window: the model's inputs and labels, and its text, with offsets counted from its start."""
    taught = "teacher_starts" in examples.rows.column_names
    features = {name: Sequence(Value("int32")) for name in input_names(cutter)}
    features |= dict.fromkeys(["start_positions", "end_positions", "cost"], _INT)
    features |= {
        name: _EXAMPLE[name] for name in ("title", "question", "context", "answers", "labelled", "start", "end")
    }

    def cut(batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = defaultdict(list)
        for example in (dict(zip(batch.keys(), values, strict=True)) for values in zip(*batch.values(), strict=True)):
            context, answer = example["context"], (example["start"], example["end"])
            answers = example["answers"] or ([context[slice(*answer)]] if answer[0] >= 0 else [])
            for window in cutter.cut(example["question"], context, length, stride):
                begin, finish = window.characters
                row = cutter.inputs(window, context) | labels(window, answer, cutter.whole_words)
                row["cost"] = cutter.cost(window)
                inside = row["start_positions"] != window.null_at
                row |= {name: example[name] for name in ("title", "question", "labelled")}
                row |= {"context": context[begin:finish], "answers": answers}
                row |= {"start": max(answer[0] - begin, 0) if inside else -1}
                row |= {"end": min(answer[1], finish) - begin if inside else -1}
                if answer[0] < 0 and answers:  # a reference that is not in the context gives no loss
                    row |= {"start_positions": length, "end_positions": length}
                for name in _LESSON if taught else ():
                    row[name] = points_within(np.frombuffer(example[name], POINT), begin, finish).tobytes()
                for name, value in row.items():
                    columns[name].append(value)
        return columns

    features |= _LESSON if taught else {}
    return examples.map(cut, Features(features), cutter.identity, length, stride, desc="Cutting windows", **options)


def input_names(cutter: WindowCutter) -> list[str]:
    return ["input_ids", *(["token_type_ids"] if cutter.token_types else []), *(TAG_INPUTS if cutter.tagger else [])]


def labels(window: Window, answer: tuple[int, int], whole_words: bool) -> dict[str, int]:
    """The positions of the answer's first and last token, or of "no answer" unless the window holds all of it."""
    tokens, (begin, finish) = window.context, window.characters
    if answer[0] < 0 or answer[0] < begin or answer[1] > finish:
        return {"start_positions": window.null_at, "end_positions": window.null_at}
    first = int(np.searchsorted(tokens.ends, answer[0], side="right"))
    last = max(first, int(np.searchsorted(tokens.starts, answer[1], side="left")) - 1)
    while whole_words and first > 0 and not tokens.begins_word[first]:
        first -= 1
    while whole_words and last + 1 < len(tokens) and not tokens.begins_word[last + 1]:
        last += 1
    return {"start_positions": window.context_at + first, "end_positions": window.context_at + last}


def points_within(points: Any, begin: int, finish: int) -> Any:
    """The teacher's points in a stretch of text, counted from its start."""
    kept = points[(points["character"] >= begin) & (points["character"] < finish)]
    kept["character"] -= begin
    return kept


def _hash(*parts: Any) -> str:
    return hashlib.sha256(repr((_CACHE_VERSION, *parts)).encode()).hexdigest()[:24]
