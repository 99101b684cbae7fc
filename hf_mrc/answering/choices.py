"""What could be given as the answer, once its sentence is known: a span, a cell, the term above, or all of it."""

from __future__ import annotations

import math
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
from hf_mrc.text.edges import tidy

_SPANS, _CELLS = 8, 6
_TINY = 1e-6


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

    shared = np.concatenate(
        [reading.features[index], reading.shortlist.hidden[index] / 2, _sentence_features(passage, sentence)],
        dtype=np.float32,
    )
    best_column = max(map(sum, columns.values()), default=0)
    rows = []
    for choice in choices:
        cell = next((cell for cell in cells if cell.start <= choice.start < cell.end), None)
        cell = cell if choice.form in (Form.SPAN, Form.CELL) else None
        in_cell = [*columns[cell], sum(columns[cell]) == best_column, cell is cells[0]] if cell else [0] * 4
        rows.append([*_choice_features(choice, passage, scores, asked), *in_cell])
    return choices, np.array(rows, np.float32), shared


def _reader_scores(reading: Reading, index: int, cells: list[Cell], options: Options) -> dict[tuple[int, int], float]:
    """The reader's best spans in a sentence, tidied. The name of a column is no answer."""
    passage, sentence = reading.shortlist.sentences[index]
    text = passage.text
    scores: dict[tuple[int, int], float] = {}
    for score, start, end in reading.best_spans(index, _SPANS, options.align_to_words):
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


def _sentence_features(passage: Passage, sentence: Sentence) -> list[float]:
    return [
        math.log(sentence.end - sentence.start) - 4.5,
        sentence.list_end > 0,
        sentence.kind == Kind.ROW,
        sentence.kind == Kind.CODE,
        sentence.kind in (Kind.HEADING, Kind.TERM),
        bool(passage.headings) and passage.headings[-1].kind == Kind.TERM,
    ]


def _choice_features(
    choice: Choice, passage: Passage, scores: dict[tuple[int, int], float], asked: set[int]
) -> list[float]:
    form, start, end, text = choice
    own = agreement = 0.0
    if form != Form.HEADING:
        own = scores.get((start, end), 0.0)
        for (other_start, other_end), score in scores.items():  # the F1 that it may expect against the reader's spans
            shared = max(0, min(end, other_end) - max(start, other_start))
            agreement += score * 2 * shared / (end - start + other_end - other_start)
    total = sum(scores.values()) + _TINY**2
    words = vocabulary()
    terms = words.terms(text[:200])
    contexts = (passage.text[max(0, start - reach) : start] for reach in (15, 50))
    contexts = *contexts, *(passage.text[end : end + reach] for reach in (15, 50))
    near = [len(asked.intersection(words.terms(each))) / len(asked) ** 0.5 for each in contexts]
    repeated = sum(term in asked for term in terms)
    before, after = passage.text[start - 1 : start] or " ", passage.text[end : end + 1] or "."
    return [
        *(form == each for each in Form),
        own,
        own / total,
        math.log(own / total + 1e-3) / 3,
        own == max(scores.values(), default=-1),
        agreement / total,
        math.log(len(terms) + 1) - 1.5,
        repeated / (len(terms) or 1),
        repeated / len(asked),
        *(near if form in (Form.SPAN, Form.CELL) else [0] * 4),
        sum(math.log(min(term, words.size)) for term in terms) / (len(terms) or 1) / 3 - 2,  # how rare its words are
        bool(terms) and terms[0] < 40,
        before.isspace(),
        not after.isspace(),
        after in "-/'’",
        text[0].isupper(),
        text[0].isdigit(),
        *text_cues(text[:200]),
    ]
