"""From questions to spans, for any function that turns a batch of windows into logits."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

from hf_mrc import limits
from hf_mrc.answering.decoding import Answer, SpanDecoder
from hf_mrc.answering.options import Options
from hf_mrc.answering.spans import SpanRules, Spans, score_spans
from hf_mrc.backends.threads import map_in_threads
from hf_mrc.documents.passage import Passage
from hf_mrc.text.scripts import is_chinese_text
from hf_mrc.text.tokens import Floats
from hf_mrc.text.windows import Batch, Window, WindowCutter

DEFAULT_ANSWER_LEN = 15
Run = Callable[[Batch], tuple[Floats, Floats]]
"""A model. One that gains nothing from a batch has `row_threads`: how many threads each give it a window at a time."""
OnWindow = Callable[[Window], object] | None

_BATCHES_SORTED_TOGETHER, _MOST_WAITING = 16, 1024
_DEFAULT_BATCH, _DEFAULT_BATCH_TOKENS = 16, 2048
_FEWEST_TO_BATCH = 4  # fewer windows differ too much in length for a batch to pay
_MOST_BATCH_TOKENS = 32_768


class AnswerSettings(Protocol):
    """A checkpoint's config. It may have a `max_answer_len`, a `max_seq_len` and a `null_score_diff_threshold`."""


@dataclass(frozen=True)
class Engine:
    """Streams windows through a model. A call keeps its state to itself, so threads may share an engine."""

    cutter: WindowCutter
    run: Run
    config: AnswerSettings

    def read(
        self, pairs: Iterable[tuple[str, str | Passage]], options: Options, on_window: OnWindow = None
    ) -> Iterator[SpanDecoder]:
        """Yield each pair's finished decoder, in order, holding only a few batches of windows at a time.

        Unless a batch size is given, an iterator is not read ahead, since its next pair may wait for this answer.
        """
        size = options.batch_size or _DEFAULT_BATCH
        capacity = 1 if size == 1 else min(size * _BATCHES_SORTED_TOGETHER, _MOST_WAITING)
        reads_ahead = options.batch_size is not None or isinstance(pairs, Sized)
        waiting: list[tuple[Window, SpanDecoder]] = []
        cut: deque[SpanDecoder] = deque()  # pairs whose windows have all been cut
        for question, context in pairs:
            decoder = self.decoder(question, context, options)
            for window in self.windows(question, decoder.context, options):
                waiting.append((window, decoder))
                if len(waiting) == capacity:
                    self._run_all(waiting, options.batch_size, on_window)
                    while cut:
                        yield cut.popleft()
            if not reads_ahead:
                self._run_all(waiting, options.batch_size, on_window)
            if waiting:
                cut.append(decoder)
            else:
                yield decoder
        self._run_all(waiting, options.batch_size, on_window)
        yield from cut

    def windows(self, question: str, context: str, options: Options) -> Iterator[Window]:
        if self.cutter.whole_words and not question.isascii() and is_chinese_text(question):
            self._warn_unless_it_knows_chinese()
        length = options.max_seq_len or self.max_seq_len
        return self.cutter.cut(question, context, length, options.doc_stride, options.max_question_len)

    def decoder(self, question: str, context: str | Passage, options: Options) -> SpanDecoder:
        return SpanDecoder(context, top_k=options.top_k, **self._rules(options)._asdict())

    def spans(self, question: str, passage: Passage, options: Options, on_window: OnWindow = None) -> Iterator[Spans]:
        """All the spans of each window of a short passage, for a caller that weighs them in its own way."""
        for window in self.windows(question, passage.text, options):
            start_logits, end_logits = self.run(self.cutter.pad([self.cutter.inputs(window, passage.text)]))
            if on_window:
                on_window(window)
            yield score_spans(passage, window, start_logits[0], end_logits[0], self._rules(options))

    @property
    def max_seq_len(self) -> int | None:
        """A reader's own window. Other models' configs use this name for a limit, which may be far too long."""
        return getattr(self.config, "max_seq_len", None) if self.cutter.whole_words else None

    def answers(self, decoder: SpanDecoder, options: Options) -> list[Answer]:
        threshold = options.null_score_diff_threshold
        if threshold is None:
            threshold = float(getattr(self.config, "null_score_diff_threshold", 0.0))
        return decoder.answers(allow_null=bool(options.handle_impossible_answer), null_threshold=threshold)

    def _rules(self, options: Options) -> SpanRules:
        longest = options.max_answer_len or int(getattr(self.config, "max_answer_len", DEFAULT_ANSWER_LEN))
        return SpanRules(longest, self.cutter.whole_words, options.align_to_words)

    def _run_all(self, waiting: list[tuple[Window, SpanDecoder]], batch_size: int | None, on_window: OnWindow) -> None:
        if len(waiting) > 1:
            waiting.sort(key=lambda item: self.cutter.cost(item[0]))
        row_threads = getattr(self.run, "row_threads", None)
        batches = [[item] for item in waiting] if row_threads else list(_batches(waiting, batch_size))
        rows = ([self.cutter.inputs(window, each.context) for window, each in batch] for batch in batches)
        threads = min(row_threads or 1, len(batches))
        with closing(map_in_threads(self.run, map(self.cutter.pad, rows), threads)) as results:
            for batch, logits in zip(batches, results, strict=True):
                for (window, decoder), start_logits, end_logits in zip(batch, *logits, strict=True):
                    decoder.add(window, start_logits, end_logits)
                    if on_window:
                        on_window(window)
        waiting.clear()

    def _warn_unless_it_knows_chinese(self) -> None:
        common = "这们么哪谁"
        if len(self.cutter.tokenize(common)) == len(common.encode()):
            warnings.warn(
                'The question is in Chinese, which this reader has no words for. Use hf_mrc.pipeline("fusionnet-zh").',
                stacklevel=2,
            )


def _batches(
    waiting: list[tuple[Window, SpanDecoder]], batch_size: int | None
) -> Iterator[list[tuple[Window, SpanDecoder]]]:
    """Consecutive batches whose memory is bounded, both what grows with their tokens and what grows by the square."""
    most_rows, most_tokens = batch_size, _MOST_BATCH_TOKENS
    if most_rows is None:
        most_rows, most_tokens = _DEFAULT_BATCH if len(waiting) >= _FEWEST_TO_BATCH else 1, _DEFAULT_BATCH_TOKENS
    batch: list[tuple[Window, SpanDecoder]] = []
    longest = 0
    for item in waiting:
        longest = max(longest, len(item[0]))
        tokens = (len(batch) + 1) * longest
        if batch and (len(batch) == most_rows or tokens > most_tokens or tokens * longest > limits.WINDOW_TOKENS**2):
            yield batch
            batch, longest = [], len(item[0])
        batch.append(item)
    if batch:
        yield batch
