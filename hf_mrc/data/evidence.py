"""Questions about a folder of documents, labelled with the sentences that answer them, and judging a result."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hf_mrc.data.scoring import score
from hf_mrc.text.scripts import HAN, character_class

_WORDS_JUDGED = 100
_WORD = re.compile(rf"[{character_class(HAN)}]|[^\W_{character_class(HAN)}]+")
_LINK_TARGET = re.compile(r"\]\([^)]*\)")


class Question(NamedTuple):
    question: str
    answers: list[str]
    """The short ones, if there are any."""
    evidence: list[str]
    """The sentences or rows that answer it. Empty if nothing does."""
    file: str | None
    scope: str
    """Whether it is asked of the whole "collection", or only of its "file"."""
    kind: str


def read_questions(path: Path) -> list[Question]:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    return [
        Question(
            row["question"],
            row["answers"],
            row["evidence"],
            row.get("file"),
            row.get("scope", "collection"),
            row["kind"],
        )
        for row in rows
    ]


def answer_f1(answer: str, references: Sequence[str], by_character: bool = False) -> float:
    """SQuAD's F1 of one answer, from 0 to 1. A short answer is right from 0.5 up."""
    return score({"": answer}, {"": references}, by_character=by_character)["f1"] / 100 if references else 0.0


def is_evidence(sentence: str, evidence: Sequence[str]) -> bool:
    """Whether the first 100 words of a sentence are much the same as a piece of evidence, or hold it."""
    count, ours, our_pairs = _words_and_pairs(sentence, _WORDS_JUDGED)
    for their_count, theirs, their_pairs in map(_words_and_pairs, evidence):
        shared = len(our_pairs & their_pairs)
        if (
            (their_pairs and shared >= 0.7 * len(their_pairs))
            or (count >= 5 and shared >= 0.7 * len(our_pairs))
            or (0 < their_count <= 25 and len(theirs & ours) >= 0.9 * len(theirs))
        ):
            return True
    return False


@lru_cache(maxsize=1 << 16)
def _words_and_pairs(text: str, most: int | None = None) -> tuple[int, set[str], set[tuple[str, str]]]:
    words = _WORD.findall(_LINK_TARGET.sub("]", text).lower())[:most]
    return len(words), set(words), set(pairwise(words))
