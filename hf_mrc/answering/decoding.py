"""The one span decoder: logits over windows become ranked answers with probabilities."""

from __future__ import annotations

import math
from typing import TypedDict

from hf_mrc import limits
from hf_mrc.answering.spans import SpanRules, Spans, score_spans
from hf_mrc.documents.passage import Passage
from hf_mrc.text.addresses import widen_to_addresses
from hf_mrc.text.tokens import Floats
from hf_mrc.text.windows import Window

_TINY = 1e-300


class Answer(TypedDict):
    """`context[start:end]` is the answer. "No answer" is the empty span at 0."""

    score: float
    start: int
    end: int
    answer: str


class SpanDecoder:
    """Keeps the best spans of one passage as its windows arrive, in any order.

    A span's score is the probability of its start times that of its end, each a softmax over one window's context
    and "no answer". A span in several windows keeps its best score; "no answer" keeps its worst.

    Args:
        context: What the windows were cut from. A string is a passage with no boundaries.
        top_k: How many answers to keep.
        max_answer_len, whole_words, align_to_words: As in `SpanRules`.
    """

    def __init__(
        self, context: str | Passage, *, top_k: int, max_answer_len: int, whole_words: bool, align_to_words: bool = True
    ) -> None:
        self.passage = Passage(context) if isinstance(context, str) else context
        self.context, self.top_k = self.passage.text, top_k
        self.rules = SpanRules(max_answer_len, whole_words, align_to_words)
        self.null_score = 1.0
        self._best: dict[tuple[int, int], tuple[float, Window]] = {}

    def add(self, window: Window, start_logits: Floats, end_logits: Floats) -> None:
        spans = score_spans(self.passage, window, start_logits, end_logits, self.rules)
        self.null_score = min(self.null_score, spans.null_score)
        for span, score in best_spans(self.context, spans, self.top_k, self.rules.align_to_words).items():
            if span not in self._best or score > self._best[span][0]:
                self._best[span] = min(score, 1.0), window
        if len(self._best) > 2 * self.top_k:
            self._best = dict(self._ranked())
        _check_count(len(self._best))

    def answers(self, *, allow_null: bool = False, null_threshold: float = 0.0) -> list[Answer]:
        """Best first, and never an empty list. The threshold scales the score of "no answer" by `exp(-threshold)`."""
        found = [
            Answer(score=score, start=start, end=end, answer=self.context[start:end])
            for (start, end), (score, _) in self._ranked()
        ]
        if allow_null or not found:
            score = math.exp(min(0.0, math.log(self.null_score + _TINY) - null_threshold)) if allow_null else 0.0
            found.append(Answer(score=score, start=0, end=0, answer=""))
            found.sort(key=lambda answer: -answer["score"])
        return found[: self.top_k]

    @property
    def null_odds(self) -> float:
        """How far the logits of "no answer" exceed the best span's."""
        best = max((score for score, _ in self._best.values()), default=0.0)
        return math.log(self.null_score + _TINY) - math.log(best + _TINY)

    def source_of(self, answer: Answer) -> Window:
        """The window that gave this answer its score."""
        return self._best[answer["start"], answer["end"]][1]

    def _ranked(self) -> list[tuple[tuple[int, int], tuple[float, Window]]]:
        return sorted(self._best.items(), key=lambda item: (-item[1][0], item[0]))[: self.top_k]


def best_spans(text: str, spans: Spans, count: int, whole_addresses: bool) -> dict[tuple[int, int], float]:
    """The offsets and scores of the best distinct spans, in order. Spans that widen to the same one count once."""
    best: dict[tuple[int, int], float] = {}
    for score, start, end in spans.best_first():
        best.setdefault(widen_to_addresses(text, start, end) if whole_addresses else (start, end), score)
        if len(best) == count:
            break
        _check_count(len(best))
    return best


def _check_count(count: int) -> None:
    if count > limits.ANSWERS_KEPT:
        raise ValueError(f"top_k asks for more than the limit of {limits.ANSWERS_KEPT:,} answers. Lower it.")
