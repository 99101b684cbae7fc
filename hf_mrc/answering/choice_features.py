"""The things that could be given as an answer, as numbers for the ranker."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hf_mrc.documents.cues import text_cues
from hf_mrc.documents.passage import Passage, Sentence
from hf_mrc.documents.vectors import Vectors, vocabulary
from hf_mrc.parsing.blocks import Cell, Kind
from hf_mrc.text.addresses import find_addresses

_DESCRIBED, _NEAR = 200, 12  # characters
_COMMONEST = 40  # terms, such as "the" and "to"
_AMOUNT = re.compile(r"[$£€¥]\d[\d.,]*|\d[\d.,]*%")
_CHUNK = re.compile(r"\S+")
_ONE_HOT = np.eye(4).tolist()
_TINY = 1e-12


class Form(IntEnum):
    SPAN = 0
    CELL = 1
    HEADING = 2
    """The defined term or the heading that the sentence stands under."""
    SENTENCE = 3
    """With any list that it introduces."""


class Choice(NamedTuple):
    """The offsets are in the passage. A heading has its sentence's."""

    form: Form
    start: int
    end: int
    text: str


def cell_at(choice: Choice, cells: Iterable[Cell]) -> Cell | None:
    """The cell that a choice starts in. A heading or a whole row has none."""
    if choice.form not in (Form.SPAN, Form.CELL):
        return None
    return next((cell for cell in cells if cell.start <= choice.start < cell.end), None)


def column_match(cell: Cell, asked: set[int]) -> tuple[float, float]:
    """The share of a column's name that is in the question, and how many terms that is."""
    terms = set(vocabulary().terms(cell.column))
    return len(terms & asked) / (len(terms) or 1), len(terms & asked) / 2


def describe_sentence(passage: Passage, sentence: Sentence) -> list[float]:
    return [
        math.log(sentence.end - sentence.start) - 4.5,
        sentence.list_end > 0,
        sentence.kind == Kind.ITEM,
        sentence.kind == Kind.ROW,
        sentence.kind == Kind.CODE,
        sentence.kind in (Kind.HEADING, Kind.TERM),
        bool(passage.headings) and passage.headings[-1].kind == Kind.TERM,
    ]


def describe_cell(choice: Choice, columns: dict[Cell, tuple[float, float]]) -> list[float]:
    """How well a choice's column matches the question, and whether it is the best column or the first."""
    cell = cell_at(choice, columns)
    if cell is None:
        return [0, 0, 0, 0]
    match = columns[cell]
    return [*match, sum(match) == max(map(sum, columns.values())), cell == next(iter(columns))]


def describe_texts(texts: list[str], asked: set[int]) -> Vectors:
    """What each choice holds: how many terms, how many of the question's, how rare they are, and its cues."""
    words, rows = vocabulary(), []
    for text in texts:
        terms = words.terms(text[:_DESCRIBED]) or [1]
        repeated, rarest = len(asked.intersection(terms)), min(max(terms), words.size)
        numbers = math.log(len(terms)) - 1, repeated / len(terms), repeated / len(asked), math.log(rarest) / 3 - 2
        rows.append([*numbers, terms[0] < _COMMONEST, text[0].isupper(), text[0].isdigit(), _is_one_thing(text)])
    return np.concatenate([rows, text_cues(text[:_DESCRIBED] for text in texts)], axis=1)


def _is_one_thing(text: str) -> bool:
    """Whether a text is just an address or an amount."""
    return " " not in text and (
        _AMOUNT.fullmatch(text) is not None or find_addresses(text, 0, len(text)) == [(0, len(text))]
    )


def describe_places(
    choices: list[Choice], passage: Passage, sentence: Sentence, scores: dict[tuple[int, int], float], asked: set[int]
) -> list[list[float]]:
    """Where each choice stands: among the reader's spans, and among the words that the question has too."""
    text, words, rows = passage.text, vocabulary(), []
    chunks = _CHUNK.finditer(text, sentence.start, sentence.end)
    echoes = [chunk.span() for chunk in chunks if not asked.isdisjoint(words.chunk_terms(chunk[0]))]
    first_item = text.find("\n\n", sentence.start)
    names_an_item = bool(echoes) and echoes[-1][0] > first_item
    total, best = sum(scores.values()) + _TINY, max(scores.values(), default=-1)
    for form, start, end, _ in choices:
        own = agreement = within = before = after = 0.0
        if form != Form.HEADING:
            own = scores.get((start, end), 0.0)
            for (other_start, other_end), score in scores.items():  # the F1 that it can expect against those spans
                if other_start < end and start < other_end:
                    shared = min(end, other_end) - max(start, other_start)
                    agreement += score * 2 * shared / (end - start + other_end - other_start)
                    within += score * (other_start <= start and end <= other_end)
            before = sum([_NEAR / (_NEAR + start - echo_end) for _, echo_end in echoes if echo_end <= start])
            after = sum([_NEAR / (_NEAR + echo_start - end) for echo_start, _ in echoes if echo_start >= end])
        left, right = text[start - 1 : start] or " ", text[end : end + 1] or "."
        by_reader = own, own / total, math.log(own / total + 1e-3) / 3, own == best, agreement / total, within / total
        edges = left.isspace(), not right.isspace(), right in "-/'’"
        in_list = 0 <= first_item < end, 0 <= first_item < end and names_an_item
        rows.append(
            [
                *_ONE_HOT[form],
                *by_reader,
                before,
                after,
                *edges,
                *in_list,
                2 * within / total * _is_one_thing(text[start:end]),
            ]
        )
    return rows
