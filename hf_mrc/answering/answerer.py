"""Answering from a text or from documents, with one reader or two."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import tee

from hf_mrc.answering.assistant import answer_with_assistant
from hf_mrc.answering.calls import Context, Pair
from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.options import Options, check_for_one_reader
from hf_mrc.answering.quoting import Quote, quote_text


@dataclass(frozen=True)
class Answerer:
    engine: Engine
    assistant: Engine | None = None

    def answer_all(self, pairs: Iterable[Pair], options: Options, on_window: OnWindow = None) -> Iterator[list[Answer]]:
        """Each pair's answers, best first. One reader reads the plain texts of different questions in batches."""
        if self.assistant is None:
            check_for_one_reader(options)
        if self.assistant or (options.batch_size is None and not isinstance(pairs, Sized)):
            return (self.answer(question, context, options, on_window) for question, context in pairs)
        return self._in_batches(pairs, options, on_window)

    def answer(self, question: str, context: Context, options: Options, on_window: OnWindow = None) -> list[Answer]:
        """One question's answers, best first."""
        if not isinstance(context, str):
            return [quote.answer for quote in self.quote(question, context, options, on_window)[: options.top_k]]
        if self.assistant:
            return answer_with_assistant(self.engine, self.assistant, question, context, options, on_window)
        return self.engine.answers(next(self.engine.read([(question, context)], options, on_window)), options)

    def quote(self, question: str, context: Context, options: Options, on_window: OnWindow = None) -> list[Quote]:
        """The same answers, each in its sentence. From documents, "no answer" does not count towards `top_k`."""
        if isinstance(context, str):
            return [quote_text(answer, context) for answer in self.answer(question, context, options, on_window)]
        from hf_mrc.answering.from_documents import answer_from_documents  # a plain string never waits for the search

        return answer_from_documents(self.engine, self.assistant, question, context, options, on_window)

    def _in_batches(self, pairs: Iterable[Pair], options: Options, on_window: OnWindow) -> Iterator[list[Answer]]:
        to_read, to_answer = tee(pairs)
        plain = ((question, context) for question, context in to_read if isinstance(context, str))
        decoders = self.engine.read(list(plain) if isinstance(pairs, Sized) else plain, options, on_window)
        for question, context in to_answer:
            if isinstance(context, str):
                yield self.engine.answers(next(decoders), options)
            else:
                yield self.answer(question, context, options, on_window)
