"""From questions to answers, for any function that turns a batch of windows into logits."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hf_mrc.answering.calls import Options, Pair, is_table, read_call
from hf_mrc.answering.decoding import Answer, Floats, SpanDecoder
from hf_mrc.text.windows import Window, WindowCutter

DEFAULT_ANSWER_LEN = 15
_BATCHES_SORTED_TOGETHER = 16


@dataclass(frozen=True)
class Engine:
    """Streams windows through a model. A call keeps its state to itself, so threads may share an engine."""

    cutter: WindowCutter
    run: Callable[[dict[str, NDArray[Any]]], tuple[Floats, Floats]]
    config: Any
    """Where the checkpoint's `max_answer_len` and `null_score_diff_threshold` are, if it has them."""

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any], defaults: Options) -> Any:
        """Answer a pipeline call, in the old pipeline's shapes."""
        pairs, options = read_call(args, kwargs, defaults)
        results = (self.result(decoder, options) for decoder in self.read(pairs, options))
        if not isinstance(pairs, list):
            return results
        return next(results) if len(pairs) == 1 and not is_table(args, kwargs) else list(results)

    def read(
        self, pairs: Iterable[Pair], options: Options, on_window: Callable[[Window], object] | None = None
    ) -> Iterator[SpanDecoder]:
        """Yield each pair's finished decoder, in order, holding only a few batches of windows at a time."""
        capacity = 1 if options.batch_size == 1 else options.batch_size * _BATCHES_SORTED_TOGETHER
        waiting: list[tuple[Window, SpanDecoder]] = []
        cut: deque[SpanDecoder] = deque()  # pairs whose windows have all been cut
        for question, context in pairs:
            decoder = self.decoder(context, options)
            for window in self.windows(question, context, options):
                waiting.append((window, decoder))
                if len(waiting) == capacity:
                    self._run_all(waiting, options.batch_size, on_window)
                    while cut:
                        yield cut.popleft()
            if waiting:
                cut.append(decoder)
            else:
                yield decoder
        self._run_all(waiting, options.batch_size, on_window)
        yield from cut

    def windows(self, question: str, context: str, options: Options) -> Iterator[Window]:
        return self.cutter.cut(question, context, options.max_seq_len, options.doc_stride, options.max_question_len)

    def decoder(self, context: str, options: Options) -> SpanDecoder:
        return SpanDecoder(
            context,
            top_k=options.top_k,
            max_answer_len=options.max_answer_len or int(getattr(self.config, "max_answer_len", DEFAULT_ANSWER_LEN)),
            whole_words=self.cutter.whole_words,
            align_to_words=options.align_to_words,
        )

    def answers(self, decoder: SpanDecoder, options: Options) -> list[Answer]:
        threshold = getattr(self.config, "null_score_diff_threshold", 0.0)
        return decoder.answers(allow_null=options.handle_impossible_answer, null_threshold=threshold)

    def result(self, decoder: SpanDecoder, options: Options) -> Answer | list[Answer]:
        answers = self.answers(decoder, options)
        return answers[0] if options.top_k == 1 else answers

    def _run_all(
        self, waiting: list[tuple[Window, SpanDecoder]], batch_size: int, on_window: Callable[[Window], object] | None
    ) -> None:
        if len(waiting) > 1:
            waiting.sort(key=lambda item: self.cutter.cost(item[0]))
        for start in range(0, len(waiting), batch_size):
            batch = waiting[start : start + batch_size]
            logits = self.run(self.cutter.pad([self.cutter.inputs(window, each.context) for window, each in batch]))
            for (window, decoder), start_logits, end_logits in zip(batch, *logits, strict=True):
                decoder.add(window, start_logits, end_logits)
                if on_window:
                    on_window(window)
        waiting.clear()
