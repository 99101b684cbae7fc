"""An answer with its place and the rest of its sentence, in a plain text or in a document."""

from __future__ import annotations

import re
from typing import NamedTuple

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.ranking import Span
from hf_mrc.documents.passages import Passage
from hf_mrc.text.edges import tidy
from hf_mrc.text.sentences import SENTENCE_END, sentence_around

_REACH = 240  # the most characters of a sentence that are given on each side of an answer


class DocumentAnswer(Answer):
    """`start` and `end` count the characters of the source. "No answer" has None for each of the rest."""

    source: str | None
    sentence: str | None
    page: int | None
    """Counted from 1, in a PDF."""
    line: int | None
    """Counted from 1, in any other file."""


class Quote(NamedTuple):
    answer: DocumentAnswer
    before: str = ""
    """The sentence up to the answer."""
    after: str = ""


def no_answer(score: float) -> Quote:
    return Quote(
        DocumentAnswer(score=score, start=0, end=0, answer="", source=None, sentence=None, page=None, line=None)
    )


def quote_text(answer: Answer, text: str) -> Quote:
    start, end = answer["start"], answer["end"]
    if not answer["answer"]:
        return no_answer(answer["score"])
    begin, finish = sentence_around(text, start, end, _REACH)
    opening, closing = _ellipses(text, start, end)
    before, after = opening + text[begin:start], text[end:finish] + closing
    line = 1 + len(re.findall(r"\r\n?|\n", text[:start]))
    located = DocumentAnswer(**answer, source=None, sentence=before + answer["answer"] + after, page=None, line=line)
    return Quote(located, before, after)


def quote_passage(span: Span, passage: Passage) -> Quote | None:
    """None for a span that holds nothing of the document itself, such as the name of a table's column."""
    start, end = tidy(passage.text, span.start, span.end)
    found = passage.content.in_source(start, end)
    if found is None or not any(map(str.isalnum, found.text)):
        return None
    begin, finish = sentence_around(passage.text, start, end, _REACH)
    opening, closing = _ellipses(passage.text, start, end)
    before = opening + (passage.content.in_source(begin, end) or found).text.removesuffix(found.text)
    after = (passage.content.in_source(start, finish) or found).text.removeprefix(found.text) + closing
    before, after = before.replace("\f", "\n"), after.replace("\f", "\n")  # a line break in Word, or a new page
    located = DocumentAnswer(
        score=span.score,
        start=found.start,
        end=found.end,
        answer=found.text,
        source=passage.source,
        sentence=before + found.text + after,
        page=passage.places.page(found.start),
        line=passage.places.line(found.start),
    )
    return Quote(located, before, after)


def _ellipses(text: str, start: int, end: int) -> tuple[str, str]:
    """A mark for each side on which the sentence goes on out of reach."""
    is_cut_before = start > _REACH and not SENTENCE_END.search(text, start - _REACH, start)
    is_cut_after = end + _REACH < len(text) and not SENTENCE_END.search(text, end - 1, end + _REACH)
    return "…" if is_cut_before else "", "…" if is_cut_after else ""
