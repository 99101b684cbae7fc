"""What could be given as the answer, once its sentence is known: a span, a cell, the term above, or all of it."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from hf_mrc.answering.choice_features import (
    Choice,
    Form,
    column_match,
    describe_cell,
    describe_places,
    describe_sentence,
    describe_texts,
)
from hf_mrc.answering.columns import cells_of, person_instead
from hf_mrc.answering.options import Options
from hf_mrc.answering.reading import Reading
from hf_mrc.documents.ranker import Ranker
from hf_mrc.documents.vectors import Vectors, vocabulary
from hf_mrc.parsing.blocks import Cell, Kind
from hf_mrc.text.addresses import find_addresses
from hf_mrc.text.edges import tidy

_NEAR_TIE = 0.25  # logits
_SPANS, _ADDRESSES, _CELLS = 6, 3, 6


def choose_answer(ranker: Ranker, reading: Reading, index: int, options: Options) -> Choice:
    """The best answer that one sentence of a shortlist has to give."""
    choices, features, sentence = find_choices(reading, index, options)
    logits = ranker.choose(features, sentence, reading.shortlist.question_features)
    best = choices[logits.argmax()]
    if best.form == Form.SPAN:  # the sentence is shown anyway, so in a near tie the words around an answer can go
        close = [choices[at] for at in np.flatnonzero(logits >= logits.max() - _NEAR_TIE)]
        within = [each for each in close if each.form == Form.SPAN and best.start <= each.start < each.end <= best.end]
        best = min(within, key=lambda each: len(each.text))
    person = person_instead(best, *reading.shortlist.sentences[index], reading.shortlist.query)
    if person and _is_short_enough(person, options):
        return person
    whole = choices[-1]
    return whole if whole.form == Form.SENTENCE and _is_any_item(best, whole, reading, index) else best


def _is_short_enough(choice: Choice, options: Options) -> bool:
    return options.max_answer_len is None or len(choice.text.split()) <= options.max_answer_len


def _is_any_item(choice: Choice, whole: Choice, reading: Reading, index: int) -> bool:
    """Whether a choice is one item of a list, though the question says nothing that sets it apart from the others."""
    passage, sentence = reading.shortlist.sentences[index]
    items = whole.text.split("\n\n")
    introduction = items.pop(0) if sentence.kind != Kind.ITEM or items[0].endswith(":") else ""
    if choice.form != Form.SPAN or len(items) < 2 or choice.start < whole.start + len(introduction):
        return False
    words = vocabulary()
    particular = set(reading.shortlist.query.terms.tolist()) - set(words.terms(f"{passage.section} {introduction}"))
    is_an_item = any(choice.text in item and 2 * len(choice.text) >= len(item) for item in items)
    return is_an_item and particular.isdisjoint(words.terms(" ".join(items)))


def find_choices(reading: Reading, index: int, options: Options) -> tuple[list[Choice], Vectors, Vectors]:
    """The choices for one sentence of a shortlist, the ranker's features of each, and those of the sentence."""
    passage, sentence = reading.shortlist.sentences[index]
    asked = set(reading.shortlist.query.terms.tolist())
    cells = cells_of(passage, sentence)
    scores = _reader_scores(reading, index, cells, options)
    choices = [Choice(Form.SPAN, start, end, passage.text[start:end]) for start, end in scores]

    columns = {cell: column_match(cell, asked) for cell in cells}
    for cell in sorted(cells, key=lambda cell: -sum(columns[cell]))[:_CELLS]:
        start, end = max(cell.start, sentence.start), min(cell.end, sentence.end)
        choices.append(Choice(Form.CELL, start, end, passage.text[start:end]))
    if passage.headings and sentence.kind not in (Kind.HEADING, Kind.TERM):
        choices.append(Choice(Form.HEADING, sentence.start, sentence.end, passage.headings[-1].text))
    choices = [each for each in choices if each.form == Form.SPAN or _is_short_enough(each, options)]
    end = max(sentence.end, sentence.list_end)
    if options.max_answer_len is None or not choices:
        choices.append(Choice(Form.SENTENCE, sentence.start, end, passage.text[sentence.start : end]))

    features: list[ArrayLike] = [
        describe_texts([choice.text for choice in choices], asked),
        describe_places(choices, passage, sentence, scores, asked),
        [describe_cell(choice, columns) for choice in choices],
    ]
    of_sentence: list[ArrayLike] = [
        reading.features[index],
        reading.shortlist.hidden[index] / 2,
        describe_sentence(passage, sentence),
    ]
    return choices, np.concatenate(features, axis=1, dtype=np.float32), np.concatenate(of_sentence, dtype=np.float32)


def _reader_scores(reading: Reading, index: int, cells: list[Cell], options: Options) -> dict[tuple[int, int], float]:
    """The reader's best spans in a sentence and any addresses there, tidied. The name of a column is no answer."""
    passage, sentence = reading.shortlist.sentences[index]
    text = passage.text
    addresses = [(0.0, *span) for span in find_addresses(text, sentence.start, sentence.end)[:_ADDRESSES]]
    scores: dict[tuple[int, int], float] = {}
    for score, start, end in reading.best_spans(index, _SPANS, options.align_to_words) + addresses:
        if text[start:end].strip() and (not cells or any(cell.start <= start < cell.end for cell in cells)):
            end = start + len(text[start:end].rstrip())
            is_full_stop = end == sentence.end and end - start > 1 and text[end - 1] == "."
            start, end = tidy(text, start, end - is_full_stop)
            if any(map(str.isalnum, text[start:end])):
                scores.setdefault((start, end), score)
    return scores
