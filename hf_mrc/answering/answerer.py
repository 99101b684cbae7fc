"""Answering from a text or from documents, with one reader or two."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, replace
from itertools import tee

from hf_mrc.answering.assistant import Assisted
from hf_mrc.answering.calls import Context, Pair
from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.options import Options
from hf_mrc.answering.ranking import Ranking, Span, WeightedText, rank
from hf_mrc.documents.collection import Documents
from hf_mrc.documents.passages import Passage
from hf_mrc.text.sentences import sentence_around

_SEARCH_WEIGHT = 0.8  # a passage counts exp(this * (its BM25 score - the best one's))
_SPARE_SPANS = 4  # a span that holds nothing of the document itself, such as a column's name, is dropped
SENTENCE_REACH = 240
"""The most characters of a sentence that are given on each side of an answer."""


class DocumentAnswer(Answer):
    """`start` and `end` count the characters of the source. "No answer" has None for each of the rest."""

    source: str | None
    sentence: str | None
    page: int | None
    """Counted from 1, in a PDF."""
    line: int | None
    """Counted from 1, in any other file."""


@dataclass(frozen=True)
class Answerer:
    engine: Engine
    assistant: Engine | None = None

    def answer_all(self, pairs: Iterable[Pair], options: Options, on_window: OnWindow = None) -> Iterator[list[Answer]]:
        """Each pair's answers, best first. One reader reads the plain texts of different questions in batches."""
        if options.assistant_confidence_threshold is not None and self.assistant is None:
            raise ValueError("assistant_confidence_threshold needs an assistant_model. Give one, or leave it out.")
        if self.assistant or (options.batch_size is None and not isinstance(pairs, Sized)):
            return (self.answer(question, context, options, on_window) for question, context in pairs)
        return self._in_batches(pairs, options, on_window)

    def answer(self, question: str, context: Context, options: Options, on_window: OnWindow = None) -> list[Answer]:
        if isinstance(context, Documents):
            return [*self._from_documents(question, context, options, on_window)]
        if self.assistant is None:
            return self.engine.answers(next(self.engine.read([(question, context)], options, on_window)), options)
        spans, null_score = self._rank(question, [WeightedText(context)], options, on_window)
        found = [Answer(score=score, start=start, end=end, answer=context[start:end]) for score, _, start, end in spans]
        if options.handle_impossible_answer or not found:
            found.append(Answer(score=null_score if options.handle_impossible_answer else 0, start=0, end=0, answer=""))
        return sorted(found, key=lambda answer: -answer["score"])[: options.top_k]

    def _in_batches(self, pairs: Iterable[Pair], options: Options, on_window: OnWindow) -> Iterator[list[Answer]]:
        to_read, to_answer = tee(pairs)
        plain = ((question, context) for question, context in to_read if isinstance(context, str))
        decoders = self.engine.read(list(plain) if isinstance(pairs, Sized) else plain, options, on_window)
        for question, context in to_answer:
            if isinstance(context, str):
                yield self.engine.answers(next(decoders), options)
            else:
                yield self.answer(question, context, options, on_window)

    def _rank(self, question: str, texts: list[WeightedText], options: Options, on_window: OnWindow) -> Ranking:
        if self.assistant:
            return Assisted(self.engine, self.assistant).rank(question, texts, options, on_window)
        return rank(self.engine, question, texts, options, on_window)

    def _from_documents(
        self, question: str, documents: Documents, options: Options, on_window: OnWindow
    ) -> list[DocumentAnswer]:
        hits = documents._search(question, None if options.passages == "all" else options.passages)
        texts = [WeightedText(each.text, math.exp(_SEARCH_WEIGHT * (score - hits[0][1]))) for each, score in hits]
        ranking = self._rank(question, texts, replace(options, top_k=2 * options.top_k + _SPARE_SPANS), on_window)
        distinct: dict[tuple[str | None, int, int], DocumentAnswer] = {}
        for span in ranking.spans:
            if len(distinct) < options.top_k and (answer := _located(span, hits[span.text][0])):
                distinct.setdefault((answer["source"], answer["start"], answer["end"]), answer)
        found = list(distinct.values())
        if options.handle_impossible_answer or not found:
            score = ranking.null_score if options.handle_impossible_answer else 0.0
            found.append(
                DocumentAnswer(score=score, start=0, end=0, answer="", source=None, sentence=None, page=None, line=None)
            )
        return sorted(found, key=lambda answer: -answer["score"])[: options.top_k]


def _located(span: Span, passage: Passage) -> DocumentAnswer | None:
    found = passage.content.in_source(span.start, span.end)
    if found is None or not any(map(str.isalnum, found.text)):
        return None
    sentence = passage.content.in_source(*sentence_around(passage.text, span.start, span.end, SENTENCE_REACH)) or found
    return DocumentAnswer(
        score=span.score,
        start=found.start,
        end=found.end,
        answer=found.text,
        source=passage.source,
        sentence=sentence.text,
        page=passage.places.page(found.start),
        line=passage.places.line(found.start),
    )
