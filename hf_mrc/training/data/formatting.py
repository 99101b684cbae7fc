"""Prose laid out as people keep it: under headings, as list items, hard-wrapped, or as rows of names and values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import TypeVar

from numpy.random import Generator

from hf_mrc.text.sentences import sentences
from hf_mrc.training.data.augmentation import Sample

_T = TypeVar("_T")
_HEADINGS = ("{}\n\n", "{}.\n\n", "## {}\n\n", "{n}. {}\n\n", "{n}.{m}. {}\n\n", "{n}.{m} {}.\n\n", "{}:\n")
_BULLETS = ("- ", "* ", "• ", "{n}. ", "({n}) ", "")
# What stands before a name, between it and its value, and after the value. Those that end in a full stop are how
# `Documents` lays out a table.
_ROWS = (
    ("", ": ", "\n"),
    ("", ": ", ".\n\n"),
    ("", "   ", "\n"),
    ("", " ", ".\n\n"),
    ("- ", ": ", "\n"),
    ("| ", " | ", " |\n"),
    ("", " = ", "\n"),
    ("{first}: ", ",\t{second}: ", ".\n\n"),
)
_COLUMNS = (("Item", "Name", "Field", "Subject", "Description"), ("Value", "Details", "Result", "Entry", "Notes"))
_CONTENT_WORD = re.compile(r"(?<=\s)(?:[^\W_]{4,}|[A-Z\d][^\W_]+)")


def reformat(sample: Sample, title: str, random: Generator) -> Sample:
    choice = random.random()
    if choice < 0.5:
        sample = with_headings(sample, title, random)
    if 0.35 < choice < 0.8:
        sample = as_list(sample, random)
    return hard_wrapped(sample, random) if choice > 0.7 else sample


def with_headings(sample: Sample, title: str, random: Generator) -> Sample:
    """A heading before the first sentence and some others: the title, or a few words of the text."""
    parts: list[Sample] = []
    for place, sentence in enumerate(_sentences(sample)):
        if place == 0 or random.random() < 0.3:
            source = sentence.text if random.random() < 0.6 else sample.text
            is_title = place == 0 and title and random.random() < 0.4
            name = title.replace("_", " ")[:60] if is_title else _name(source, random).title()
            numbers = {"n": random.integers(1, 15), "m": random.integers(1, 9)}
            heading = _pick(_HEADINGS, random).format(name.upper() if random.random() < 0.1 else name, **numbers)
            parts.append(Sample(sample.question, "\n\n" * bool(place) + heading))
        parts.append(sentence)
    return reduce(Sample.then, parts)


def as_list(sample: Sample, random: Generator) -> Sample:
    """Each sentence as an item, often without its full stop."""
    bullet, drops_stops = _pick(_BULLETS, random), random.random() < 0.6
    parts: list[Sample] = []
    for number, sentence in enumerate(_sentences(sample), 1):
        text = sentence.text.rstrip()
        length = len(text.removesuffix(".") if drops_stops else text)
        item = sentence.part(0, max(length, sentence.answer[1] if sentence.answer else 0))
        parts += [Sample(sample.question, "\n" * (number > 1) + bullet.format(n=number)), item]
    return reduce(Sample.then, parts)


def hard_wrapped(sample: Sample, random: Generator) -> Sample:
    """Lines of a fixed width. A long word at a line's end may be broken, unless it is in the answer."""
    width, text = int(random.integers(40, 100)), sample.text
    start, end = sample.answer or (0, 0)
    letters, breaks = list(text), [0]
    for place in range(width, len(text), width):
        if text[place - 3 : place + 3].isalpha() and not start - 3 <= place <= end + 3 and random.random() < 0.5:
            breaks.append(place)
        elif (space := text.rfind(" ", place - width, place)) >= 0:
            letters[space] = "\n"
    wrapped = replace(sample, text="".join(letters))
    parts = [wrapped.part(begin, finish) for begin, finish in zip(breaks, [*breaks[1:], len(text)], strict=True)]
    return reduce(lambda above, below: above.then(below, "-\n"), parts)


def as_rows(question: str, answer: str | None, others: Sequence[tuple[str, str]], random: Generator) -> Sample:
    """A row for this question's answer, if it is given, among rows for other questions and their answers.

    A row's name is a few words of its question.
    """
    names = {"first": _pick(_COLUMNS[0], random), "second": _pick(_COLUMNS[1], random)}
    before, between, after = (part.format(**names) for part in _pick(_ROWS, random))

    def row(asked: str, value: str, is_answer: bool = False) -> Sample:
        name = _name(asked, random)
        lead = before + name[:1].upper() + name[1:] + between
        return Sample(question, lead + value + after, (len(lead), len(lead) + len(value)) if is_answer else None)

    rows = [row(*other) for other in others]
    if answer is not None:
        rows.insert(random.integers(len(rows) + 1), row(question, answer, is_answer=True))
    return reduce(Sample.then, rows)


def _name(text: str, random: Generator) -> str:
    """Up to four of the text's weightier words, in order. The first word is left out, since it may be "what"."""
    found = _CONTENT_WORD.findall(text) or text.split()[-1:] or [""]
    count = min(len(found), int(random.integers(1, 5)))
    first = int(random.integers(len(found) - count + 1))
    return " ".join(found[first : first + count])


def _sentences(sample: Sample) -> list[Sample]:
    """The answer's sentences stay together."""
    start, end = sample.answer or (0, 0)
    cuts = [0, *(finish for _, finish in sentences(sample.text) if not start < finish < end)]
    return [sample.part(begin, finish) for begin, finish in pairwise(cuts)]


def _pick(choices: Sequence[_T], random: Generator) -> _T:
    return choices[int(random.integers(len(choices)))]
