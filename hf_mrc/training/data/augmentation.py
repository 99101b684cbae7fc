"""Edits of a training example that keep its answer and its teacher's logits on the right characters."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.random import Generator

from hf_mrc.text.sentences import overlap, sentences, words
from hf_mrc.training.data.tables import points_within
from hf_mrc.training.teacher_logits import POINT, Points

_NO_POINTS = np.zeros(0, POINT)


@dataclass(frozen=True)
class Sample:
    """A question and some text. `answer` is a span of that text, or None where it does not hold the answer."""

    question: str
    text: str
    answer: tuple[int, int] | None = None
    teacher: tuple[Points, Points] = (_NO_POINTS, _NO_POINTS)

    @classmethod
    def of(cls, row: dict[str, Any]) -> Sample:
        """A row of the window table."""
        starts, ends = (np.frombuffer(row.get(name, b""), POINT) for name in ("teacher_starts", "teacher_ends"))
        return cls(
            row["question"], row["context"], (row["start"], row["end"]) if row["start"] >= 0 else None, (starts, ends)
        )

    def part(self, begin: int, finish: int) -> Sample:
        answer = self.answer and (self.answer[0] - begin, self.answer[1] - begin)
        inside = answer is not None and answer[0] >= 0 and answer[1] <= finish - begin
        starts, ends = (points_within(points, begin, finish) for points in self.teacher)
        return Sample(self.question, self.text[begin:finish], answer if inside else None, (starts, ends))

    def then(self, other: Sample, separator: str = "") -> Sample:
        shift = len(self.text) + len(separator)
        moved = [points.copy() for points in other.teacher]
        for points in moved:
            points["character"] += shift
        starts, ends = (np.concatenate(pair) for pair in zip(self.teacher, moved, strict=True))
        answer = self.answer or (other.answer and (other.answer[0] + shift, other.answer[1] + shift))
        return Sample(self.question, self.text + separator + other.text, answer, (starts, ends))


def crop(sample: Sample, least_words: int, random: Generator) -> Sample:
    """The answer's sentence, the other sentence most like the question, and neighbours up to `least_words`."""
    spans = sentences(sample.text)
    likeness = [overlap(sample.question, sample.text[begin:finish]) + 4 * random.random() for begin, finish in spans]
    by_likeness = sorted(range(len(spans)), key=lambda place: -likeness[place])
    core = _holding(spans, sample.answer) if sample.answer else by_likeness[:1]
    low, high = core[0], core[-1]
    kept = {*core, *[place for place in by_likeness if place not in core][:1]}
    sizes = [len(words(sample.text[begin:finish])) for begin, finish in spans]
    while len(kept) < len(spans) and sum(sizes[place] for place in kept) < least_words:
        # The sentence before is likelier to help, since it says what "he" or "it" is.
        if low > 0 and (high == len(spans) - 1 or random.random() < 0.65):
            low -= 1
        else:
            high += 1
        kept |= {low, high}
    return _keep(sample, spans, sorted(kept))


def without_answer(sample: Sample) -> Sample:
    """The text less the sentences that hold the answer."""
    spans = sentences(sample.text)
    holding = _holding(spans, sample.answer) if sample.answer else []
    return _keep(sample, spans, [place for place in range(len(spans)) if place not in holding])


def restyle(sample: Sample, random: Generator) -> Sample:
    """The question as people type it: in lower case, without its mark, or both."""
    choice = random.random()
    question = sample.question.lower() if choice < 0.85 else sample.question
    return replace(sample, question=(question.rstrip("?？ ") or question) if choice > 0.2 else question)


def capitalize(sample: Sample, random: Generator) -> Sample:
    """The question, the text or both in capitals."""
    choice = random.random()
    text = "".join(upper if len(upper := letter.upper()) == 1 else letter for letter in sample.text)  # not ß to SS
    question = sample.question.upper() if choice < 0.75 else sample.question
    return replace(sample, question=question, text=text if choice > 0.2 else sample.text)


def _holding(spans: list[tuple[int, int]], answer: tuple[int, int]) -> list[int]:
    return [place for place, (begin, finish) in enumerate(spans) if begin < answer[1] and finish > answer[0]]


def _keep(sample: Sample, spans: list[tuple[int, int]], places: list[int]) -> Sample:
    runs: list[list[int]] = []
    for begin, finish in (spans[place] for place in places):
        if runs and runs[-1][1] == begin:
            runs[-1][1] = finish
        else:
            runs.append([begin, finish])
    return reduce(Sample.then, [sample.part(begin, finish) for begin, finish in runs or [[0, 0]]])
