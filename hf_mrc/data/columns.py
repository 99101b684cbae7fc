"""Which of a file's columns is the question, which the context, and so on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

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
    "labelled_by": ("labelledby",),
}
_FLAGS = {"question": "--question-column", "context": "--context-column", "answers": "--answer-column"}


@dataclass(frozen=True)
class ColumnNames:
    """The names that the user gave, which come before the usual ones."""

    question: str | None = None
    context: str | None = None
    answers: str | None = None


class Columns:
    """Renames the rows of one file. The first row that has a set of names decides what they mean."""

    def __init__(self, given: ColumnNames) -> None:
        self._given = {ours: name for ours, name in vars(given).items() if name}
        self._chosen: dict[tuple[str, ...], dict[str, str]] = {}

    def candidates(self, names: Iterable[object]) -> dict[str, list[str]]:
        """The names that could stand for each of our columns, best first."""
        taken = {_plain(name): ours for ours, name in self._given.items()}
        found: dict[str, list[str]] = {}
        for ours, aliases in _ALIASES.items():
            wanted = [_plain(self._given[ours])] if ours in self._given else [a for a in aliases if a not in taken]
            if matching := [str(name) for alias in wanted for name in names if _plain(name) == alias]:
                found[ours] = matching
        return found

    def renamed(self, row: Mapping[str, Any], place: str) -> dict[str, Any]:
        names = tuple(row)
        if names not in self._chosen:
            self._chosen[names] = self._choose(row, place)
        return {ours: row[name] for ours, name in self._chosen[names].items()}

    def check_header(self, header: list[str], place: str) -> None:
        found = self.candidates(header)
        for ours, (best, *others) in found.items():
            if repeats := sum(_plain(name) == _plain(best) for name in others):
                raise ValueError(f"{place}: there are {repeats + 1} columns for the {ours}. Keep one.")
        for ours in ("question", "context", *self._given):
            if ours not in found:
                raise ValueError(f"{place}: there is no column for the {ours}: {self.advice(ours, header)}.")

    def advice(self, ours: str, names: Iterable[object]) -> str:
        """What to do about a missing column, to follow a colon or a semicolon."""
        listed = ", ".join(str(name).strip()[:40] for name in list(names)[:30] if str(name).strip())
        wrong = f"none is called {self._given[ours]!r}, and " if ours in self._given else ""
        return f"{wrong}the columns are {listed}. Name the right one with {_FLAGS[ours]}"

    def _choose(self, row: Mapping[str, Any], place: str) -> dict[str, str]:
        found = self.candidates(row)
        chosen = {ours: names[0] for ours, names in found.items()}
        context, *rivals = found.get("context", [""])
        for rival in rivals:
            is_surely_context = _plain(context).startswith("context") and _plain(rival) != "text"
            if not is_surely_context and _could_be_the_context(row[rival], row[context]):
                raise ValueError(
                    f"{place}: either {context!r} or {rival!r} could be the context. Choose with --context-column."
                )
        spare_text = next((name for name in row if _plain(name) == "text" and name not in chosen.values()), None)
        if spare_text and "answers" not in chosen and "answers" not in self._given:
            chosen["answers"] = spare_text
        return chosen


def _could_be_the_context(rival: object, first_choice: object) -> bool:
    """An answer, an id or a file's name is no rival to a longer text that holds it or has far more words."""
    if not isinstance(rival, str) or (rival in str(first_choice) and rival != first_choice):
        return False
    if len(rival) > len(str(first_choice)):
        return True
    return rival != first_choice and len(rival.split()) > 4 and 2 * len(rival) > len(str(first_choice))


@lru_cache(maxsize=4096)
def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())
