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
from hf_mrc.answering.quoting import Quote, no_answer, quote_passage, quote_text
from hf_mrc.answering.ranking import Ranking, WeightedText, rank
from hf_mrc.documents.collection import Documents

_SEARCH_WEIGHT = 0.8  # a passage counts exp(this * (its BM25 score - the best one's))
_SPARE_SPANS = 4  # since `quote_passage` drops some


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
            return [quote.answer for quote in self._from_documents(question, context, options, on_window)]
        if self.assistant is None:
            return self.engine.answers(next(self.engine.read([(question, context)], options, on_window)), options)
        spans, null_score = self._rank(question, [WeightedText(context)], options, on_window)
        found = [Answer(score=score, start=start, end=end, answer=context[start:end]) for score, _, start, end in spans]
        if options.handle_impossible_answer or not found:
            found.append(Answer(score=null_score if options.handle_impossible_answer else 0, start=0, end=0, answer=""))
        return sorted(found, key=lambda answer: -answer["score"])[: options.top_k]

    def quote(self, question: str, context: Context, options: Options, on_window: OnWindow = None) -> list[Quote]:
        """The same answers, each in its sentence."""
        if isinstance(context, Documents):
            return self._from_documents(question, context, options, on_window)
        return [quote_text(answer, context) for answer in self.answer(question, context, options, on_window)]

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
    ) -> list[Quote]:
        hits = documents._search(question, None if options.passages == "all" else options.passages)
        texts = [WeightedText(each.text, math.exp(_SEARCH_WEIGHT * (score - hits[0][1]))) for each, score in hits]
        ranking = self._rank(question, texts, replace(options, top_k=2 * options.top_k + _SPARE_SPANS), on_window)
        distinct: dict[tuple[str | None, int, int], Quote] = {}
        for span in ranking.spans:
            if len(distinct) < options.top_k and (quote := quote_passage(span, hits[span.text][0])):
                distinct.setdefault((quote.answer["source"], quote.answer["start"], quote.answer["end"]), quote)
        found = list(distinct.values())
        if options.handle_impossible_answer or not found:
            found.append(no_answer(ranking.null_score if options.handle_impossible_answer else 0.0))
        return sorted(found, key=lambda quote: -quote.answer["score"])[: options.top_k]
