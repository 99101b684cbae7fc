"""Other rows of a training set to put beside a question's own: paragraphs that lack its answer, and other answers."""

from __future__ import annotations

from typing import Any

import numpy as np
from datasets import Dataset
from numpy.random import Generator

from hf_mrc.text.sentences import overlap, words

Row = dict[str, Any]
_CANDIDATES = 4
_ROW_CANDIDATES, _LONGEST_VALUE = 40, 8


class Articles:
    def __init__(self, windows: Dataset) -> None:
        self._contexts = windows.select_columns(["context"])
        self._questions = windows.select_columns(["question", "answers"])
        self._titles = windows.data.column("title").combine_chunks().dictionary_encode().indices.to_numpy()
        self._by_article = np.argsort(self._titles, kind="stable")
        self._edges = np.concatenate([[0], np.bincount(self._titles).cumsum()])

    def other_paragraph(self, index: int, row: Row, random: Generator, *, anywhere: bool = False) -> str | None:
        """Of a few paragraphs of the row's article that lack its answer, the one most like its question."""
        low, high = (0, len(self._titles)) if anywhere else self._edges[self._titles[index] :][:2]
        picks = self._by_article[random.integers(low, high, size=1 if anywhere else _CANDIDATES)]
        texts = [
            text for text in self._contexts[picks.tolist()]["context"] if text != row["context"] and lacks(text, row)
        ]
        return max(texts, key=lambda text: overlap(row["question"], text), default=None)

    def other_answers(self, row: Row, count: int, random: Generator) -> list[tuple[str, str]]:
        """Questions on other subjects with short answers. Those that begin as this one does come first."""
        opening, pairs = words(row["question"])[:2], self._short_answers(row, random)
        pairs.sort(key=lambda pair: (words(pair[0])[:2] != opening, words(pair[0])[:1] != opening[:1]))
        return [pairs[place] for place in random.permutation(min(count, len(pairs)))]

    def wrong_kind_of_answer(self, row: Row, random: Generator) -> str | None:
        """Words where the row's answer is a figure, or the reverse, from a question that begins otherwise."""
        opening, is_figure = words(row["question"])[:1], _has_digit(row["answers"][0])
        for question, answer in self._short_answers(row, random):
            if words(question)[:1] != opening and _has_digit(answer) != is_figure:
                return answer
        return None

    def _short_answers(self, row: Row, random: Generator) -> list[tuple[str, str]]:
        found = self._questions[random.integers(len(self._titles), size=_ROW_CANDIDATES).tolist()]
        return [
            (question, answers[0])
            for question, answers in zip(found["question"], found["answers"], strict=True)
            if answers and is_short(answers[0]) and lacks(answers[0], row) and question != row["question"]
        ]


def lacks(text: str, row: Row) -> bool:
    return bool(text.strip()) and not any(answer.lower() in text.lower() for answer in row["answers"])


def is_short(answer: str) -> bool:
    return len(words(answer)) <= _LONGEST_VALUE


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
