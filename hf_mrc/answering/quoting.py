"""An answer with its place and its sentence, in a plain text or in a document."""

from __future__ import annotations

import re
from typing import NamedTuple

from hf_mrc.answering.decoding import Answer
from hf_mrc.text.sentences import SENTENCE_END, sentence_around

_REACH = 240  # the most characters of a plain text's sentence that are given on each side of an answer


class DocumentAnswer(Answer):
    """`start` and `end` count the characters of the source. "No answer" has None for each of the rest."""

    source: str | None
    section: str | None
    """The headings above the sentence, as in "Settings › Connections". Empty if there are none."""
    sentence: str | None
    page: int | None
    """Counted from 1: the page of a PDF, or the slide of a presentation."""
    line: int | None
    """Counted from 1, in any other file."""


class Quote(NamedTuple):
    """An answer with what a terminal needs to show it."""

    answer: DocumentAnswer
    marked: tuple[int, int] | None = None
    """Where the answer stands in its sentence, unless it is the term above."""
    numbering: str = "line"


def no_answer(score: float) -> Quote:
    answer = Answer(score=score, start=0, end=0, answer="")
    return Quote(DocumentAnswer(**answer, source=None, section=None, sentence=None, page=None, line=None))


def quote_text(answer: Answer, text: str) -> Quote:
    """An answer from a plain string, with an ellipsis on each side where its sentence goes on out of reach."""
    start, end = answer["start"], answer["end"]
    if not answer["answer"]:
        return no_answer(answer["score"])
    first, last = sentence_around(text, start, end, _REACH)
    before, after = text[first:start], text[end:last]
    if start > _REACH and not SENTENCE_END.search(text, start - _REACH, start):
        before = f"…{before}"
    if end + _REACH < len(text) and not SENTENCE_END.search(text, end - 1, end + _REACH):
        after = f"{after}…"
    line, sentence = 1 + len(re.findall(r"\r\n?|\n", text[:start])), before + answer["answer"] + after
    located = DocumentAnswer(**answer, source=None, section="", sentence=sentence, page=None, line=line)
    return Quote(located, (len(before), len(sentence) - len(after)))
