"""What could be given as the answer, once its sentence is known: a span, a cell, the term above, or all of it."""

from __future__ import annotations

import math
import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hf_mrc.answering.options import Options
from hf_mrc.answering.reading import Reading
from hf_mrc.documents.cues import text_cues
from hf_mrc.documents.passage import Passage, Sentence
from hf_mrc.documents.ranker import Ranker
from hf_mrc.documents.vectors import Vectors, vocabulary
from hf_mrc.parsing.blocks import Cell, Kind
from hf_mrc.text.addresses import find_addresses
from hf_mrc.text.edges import tidy

_SPANS, _ADDRESSES, _CELLS = 6, 3, 6
_DESCRIBED, _NEAR = 200, 12  # characters
_COMMONEST = 40  # terms, such as "the" and "to"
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


def choose_answer(ranker: Ranker, reading: Reading, index: int, options: Options) -> Choice:
    """The best answer that one sentence of a shortlist has to give."""
    choices, features, sentence = find_choices(reading, index, options)
    return choices[ranker.choose(features, sentence, reading.shortlist.question_features).argmax()]


def find_choices(reading: Reading, index: int, options: Options) -> tuple[list[Choice], Vectors, Vectors]:
    """The choices for one sentence of a shortlist, the ranker's features of each, and those of the sentence."""
    passage, sentence = reading.shortlist.sentences[index]
    asked = set(reading.shortlist.query.terms.tolist())
    cells = [cell for cell in passage.cells if cell.start < sentence.end and cell.end > sentence.start]
    scores = _reader_scores(reading, index, cells, options)
    choices = [Choice(Form.SPAN, start, end, passage.text[start:end]) for start, end in scores]

    columns = {cell: _column_match(cell, asked) for cell in cells}
    for cell in sorted(cells, key=lambda cell: -sum(columns[cell]))[:_CELLS]:
        start, end = max(cell.start, sentence.start), min(cell.end, sentence.end)
        choices.append(Choice(Form.CELL, start, end, passage.text[start:end]))
    if passage.headings and sentence.kind not in (Kind.HEADING, Kind.TERM):
        choices.append(Choice(Form.HEADING, sentence.start, sentence.end, passage.headings[-1].text))
    if options.max_answer_len is not None:
        choices = [
            each for each in choices if each.form == Form.SPAN or len(each.text.split()) <= options.max_answer_len
        ]
    end = max(sentence.end, sentence.list_end)
    if options.max_answer_len is None or not choices:
        choices.append(Choice(Form.SENTENCE, sentence.start, end, passage.text[sentence.start : end]))

    features = [
        _describe_texts([choice.text for choice in choices], asked),
        _describe_places(choices, passage, sentence, scores, asked),
        [_describe_cell(choice, columns) for choice in choices],
    ]
    of_sentence = [reading.features[index], reading.shortlist.hidden[index] / 2, _describe_sentence(passage, sentence)]
    return choices, np.concatenate(features, axis=1, dtype=np.float32), np.concatenate(of_sentence, dtype=np.float32)


def _reader_scores(reading: Reading, index: int, cells: list[Cell], options: Options) -> dict[tuple[int, int], float]:
    """The reader's best spans in a sentence and any addresses there, tidied. The name of a column is no answer."""
    passage, sentence = reading.shortlist.sentences[index]
    text = passage.text
    addresses = [(0.0, *span) for span in find_addresses(text, sentence.start, sentence.end)[:_ADDRESSES]]
    scores: dict[tuple[int, int], float] = {}
    for score, start, end in reading.best_spans(index, _SPANS, options.align_to_words) + addresses:
        if start < end and (not cells or any(cell.start <= start < cell.end for cell in cells)):
            is_full_stop = end == sentence.end and end - start > 1 and text[end - 1] == "."
            start, end = tidy(text, start, end - is_full_stop)
            if any(map(str.isalnum, text[start:end])):
                scores[start, end] = scores.get((start, end), 0.0) + score
    return scores


def _column_match(cell: Cell, asked: set[int]) -> tuple[float, float]:
    """The share of a column's name that is in the question, and how many terms that is."""
    terms = set(vocabulary().terms(cell.column))
    return len(terms & asked) / (len(terms) or 1), len(terms & asked) / 2


def _describe_sentence(passage: Passage, sentence: Sentence) -> list[float]:
    return [
        math.log(sentence.end - sentence.start) - 4.5,
        sentence.list_end > 0,
        sentence.kind == Kind.ROW,
        sentence.kind == Kind.CODE,
        sentence.kind in (Kind.HEADING, Kind.TERM),
        bool(passage.headings) and passage.headings[-1].kind == Kind.TERM,
    ]


def _describe_cell(choice: Choice, columns: dict[Cell, tuple[float, float]]) -> list[float]:
    """How well the column that a choice is in matches the question, and whether that column is the best or the first."""
    if choice.form in (Form.SPAN, Form.CELL):
        for number, (cell, match) in enumerate(columns.items()):
            if cell.start <= choice.start < cell.end:
                return [*match, sum(match) == max(map(sum, columns.values())), number == 0]
    return [0, 0, 0, 0]


def _describe_texts(texts: list[str], asked: set[int]) -> Vectors:
    """What each choice holds: how many terms, how many of the question's, how rare they are, and its cues."""
    words, rows = vocabulary(), []
    for text in texts:
        terms = words.terms(text[:_DESCRIBED]) or [1]
        repeated, rarest = len(asked.intersection(terms)), min(max(terms), words.size)
        numbers = math.log(len(terms)) - 1, repeated / len(terms), repeated / len(asked), math.log(rarest) / 3 - 2
        rows.append([*numbers, terms[0] < _COMMONEST, text[0].isupper(), text[0].isdigit()])
    return np.concatenate([rows, text_cues(text[:_DESCRIBED] for text in texts)], axis=1)


def _describe_places(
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
        own = agreement = before = after = 0.0
        if form != Form.HEADING:
            own = scores.get((start, end), 0.0)
            for (other_start, other_end), score in scores.items():  # the F1 that it can expect against those spans
                if other_start < end and start < other_end:
                    shared = min(end, other_end) - max(start, other_start)
                    agreement += score * 2 * shared / (end - start + other_end - other_start)
            before = sum([_NEAR / (_NEAR + start - echo_end) for _, echo_end in echoes if echo_end <= start])
            after = sum([_NEAR / (_NEAR + echo_start - end) for echo_start, _ in echoes if echo_start >= end])
        left, right = text[start - 1 : start] or " ", text[end : end + 1] or "."
        by_reader = own, own / total, math.log(own / total + 1e-3) / 3, own == best, agreement / total
        edges = left.isspace(), not right.isspace(), right in "-/'’"
        in_list = 0 <= first_item < end, 0 <= first_item < end and names_an_item
        rows.append([*_ONE_HOT[form], *by_reader, before, after, *edges, *in_list])
    return rows
