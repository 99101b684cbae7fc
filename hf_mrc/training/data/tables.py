"""Examples and their windows as memory-mapped `datasets` tables, cached under a hash of what went into them.

They hold the text of the data, so only their owner may read them.
"""

from __future__ import annotations

import hashlib
import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow
from datasets import Dataset, Features, Sequence, Value

from hf_mrc.data.examples import ExampleReader
from hf_mrc.messages import one_line
from hf_mrc.storage import cache_entry, temporary_name
from hf_mrc.text.tags import TAG_INPUTS
from hf_mrc.text.windows import Window, WindowCutter
from hf_mrc.training.teacher import Teacher
from hf_mrc.training.teacher_logits import POINT, Points, TeacherLogits

_CACHE_VERSION = 3, datasets.__version__.split(".")[0]  # one major version cannot read another's features
_ROWS_A_WRITE = 200
_FILE = "rows.arrow"
_TEXT, _INT, _BOOL = Value("string"), Value("int64"), Value("bool")
_SHARED = {"title": _TEXT, "question": _TEXT, "context": _TEXT, "answers": Sequence(_TEXT)}
_SHARED |= {"labelled": _BOOL, "model_labelled": _BOOL, "start": _INT, "end": _INT}
_EXAMPLE = Features({"id": _TEXT} | _SHARED)
_POINTS = ("teacher_starts", "teacher_ends")
_TAUGHT = dict.fromkeys(_POINTS, Value("binary"))
_TAUGHT |= {"teacher_null_start": Value("float32"), "teacher_null_end": Value("float32"), "teacher_agrees": _BOOL}
TEXT_COLUMNS = (*_SHARED, *_TAUGHT)
Columns = dict[str, list[Any]]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    rows: Dataset
    key: str
    """A hash of everything that decided the rows."""
    folder: Path

    def select(self, indices: Iterable[int]) -> Table:
        places = np.fromiter(indices, dtype=np.int64)
        if len(places) == len(self.rows):
            return self
        rows = self.rows.select(places, keep_in_memory=True)  # only the indices are kept in memory
        return Table(rows, _hash(self.key, places.tobytes().hex()), self.folder)

    @classmethod
    def joined(cls, tables: list[Table]) -> Table:
        """The rows of several tables. Ids get their table's number, since two files may use the same."""
        if len(tables) == 1:
            return tables[0]
        rows = [row | {"id": f"{number}:{row['id']}"} for number, table in enumerate(tables, 1) for row in table.rows]
        return cls(Dataset.from_list(rows, _EXAMPLE), _hash(*(table.key for table in tables)), tables[0].folder)

    def head(self, count: int | None) -> Table:
        return self if count is None else self.select(range(min(count, len(self.rows))))

    def map(
        self,
        function: Callable[[Columns], Columns],
        features: Features,
        *settings: object,
        desc: str,
        processes: int | None = None,
        afresh: bool = False,
    ) -> Table:
        key = _hash(self.key, *settings)
        entry = self.folder / key

        def make() -> None:
            entry.mkdir(0o700)
            self.rows.map(
                function,
                batched=True,
                batch_size=_ROWS_A_WRITE,
                remove_columns=self.rows.column_names,
                features=features,
                cache_file_name=str(entry / _FILE),
                new_fingerprint=key,
                desc=desc,
                num_proc=processes,
            )

        if afresh:
            shutil.rmtree(entry, ignore_errors=True)
        return _open(cache_entry(entry, make))


def _open(entry: Path) -> Table:
    shards = [Dataset.from_file(str(path)) for path in sorted(entry.glob("*.arrow"))]
    return Table(datasets.concatenate_datasets(shards) if len(shards) > 1 else shards[0], entry.name, entry.parent)


def example_table(reader: ExampleReader, folder: Path) -> tuple[Table, str]:
    """Read and check a whole source. The second result is a hash of its content, which no release changes."""
    folder.mkdir(parents=True, exist_ok=True)
    draft, examples = temporary_name(folder / _hash(reader.name)), iter(reader)
    everything, content = hashlib.sha256(), hashlib.sha256()
    try:
        draft.touch(0o600)
        with draft.open("wb") as file, pyarrow.ipc.new_stream(file, _EXAMPLE.arrow_schema) as writer:
            while rows := [vars(example) for example in islice(examples, _ROWS_A_WRITE)]:
                for row in rows:
                    content.update(json.dumps([row["question"], row["context"], row["start"], row["end"]]).encode())
                    everything.update(json.dumps([row[name] for name in _EXAMPLE if name != "context"]).encode())
                writer.write_table(pyarrow.Table.from_pylist(rows, _EXAMPLE.arrow_schema))
        entry = folder / _hash(content.hexdigest(), everything.hexdigest())
        cache_entry(entry, lambda: (entry.mkdir(0o700), draft.replace(entry / _FILE)))  # type: ignore[func-returns-value]
    finally:
        draft.unlink(missing_ok=True)
    for note in reader.notes():
        logger.warning(one_line(note))
    return _open(entry), content.hexdigest()[:16]


def with_teacher_logits(examples: Table, teacher: Teacher, *, may_abstain: bool) -> Table:
    """Add the teacher's logits to each example, and the teacher's own answer to those without a label."""

    def add(batch: Columns) -> Columns:
        columns: Columns = defaultdict(list)
        found = teacher.logits(list(zip(batch["question"], batch["context"], strict=True)))
        for row, logits in zip(_rows(batch), found, strict=True):
            start, end = logits.answer(may_abstain=may_abstain) or (-1, -1)
            if not row["labelled"]:
                row |= {"start": start, "end": end}
            row["teacher_agrees"] = (start < row["end"] and end > row["start"]) or start == row["start"]
            row |= {"teacher_starts": logits.starts.tobytes(), "teacher_ends": logits.ends.tobytes()}
            row["teacher_null_start"], row["teacher_null_end"] = _null_logits(logits) if may_abstain else (-np.inf,) * 2
            _append(columns, row)
        return columns

    return examples.map(add, Features(_EXAMPLE | _TAUGHT), teacher.identity, may_abstain, desc="Adding teacher logits")


def _null_logits(logits: TeacherLogits) -> tuple[float, float]:
    """The cache keeps their sum. This splits it so that "no answer" leads the best start and the best end equally."""
    lead = float(logits.starts["logit"][0] - logits.ends["logit"][0]) if len(logits.starts) else 0.0
    return (logits.null_logit + lead) / 2, (logits.null_logit - lead) / 2


def window_table(examples: Table, cutter: WindowCutter, length: int, stride: int | None, **options: Any) -> Table:
    """A row for each window: the model's inputs and labels, and its text, with offsets counted from its start."""
    taught = _TAUGHT if "teacher_starts" in examples.rows.column_names else {}
    features = {name: Sequence(Value("int32")) for name in input_names(cutter)}
    features |= dict.fromkeys(["start_positions", "end_positions", "cost"], _INT) | _SHARED | taught

    def cut(batch: Columns) -> Columns:
        columns: Columns = defaultdict(list)
        for example in _rows(batch):
            context, answer = example["context"], (example["start"], example["end"])
            answers = example["answers"] or ([context[slice(*answer)]] if answer[0] >= 0 else [])
            for window in cutter.cut(example["question"], context, length, stride):
                begin, finish = window.characters
                row = {name: example[name] for name in (*_SHARED, *taught)}
                row |= cutter.inputs(window, context) | labels(window, answer, cutter.whole_words)
                row |= {"cost": cutter.cost(window), "context": context[begin:finish], "answers": answers}
                inside = row["start_positions"] != window.null_at
                row["start"] = max(answer[0] - begin, 0) if inside else -1
                row["end"] = min(answer[1], finish) - begin if inside else -1
                if answer[0] < 0 and answers:  # a reference that is not in the context gives no loss
                    row |= {"start_positions": length, "end_positions": length}
                for name in _POINTS if taught else ():
                    row[name] = points_within(np.frombuffer(example[name], POINT), begin, finish).tobytes()
                _append(columns, row)
        return columns

    return examples.map(cut, Features(features), cutter.identity, length, stride, desc="Cutting windows", **options)


def _rows(batch: Columns) -> list[dict[str, Any]]:
    return [dict(zip(batch.keys(), values, strict=True)) for values in zip(*batch.values(), strict=True)]


def _append(columns: Columns, row: dict[str, Any]) -> None:
    for name, value in row.items():
        columns[name].append(value)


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


def points_within(points: Points, begin: int, finish: int) -> Points:
    """The teacher's points in a stretch of text, counted from its start."""
    kept = points[(points["character"] >= begin) & (points["character"] < finish)]
    kept["character"] -= begin
    return kept


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr((_CACHE_VERSION, *parts)).encode()).hexdigest()[:24]
