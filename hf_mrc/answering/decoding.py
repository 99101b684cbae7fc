"""The one span decoder: logits over windows become ranked answers with probabilities."""

from __future__ import annotations

import math
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from hf_mrc import limits
from hf_mrc.answering.kinds import favour, kind_asked_for
from hf_mrc.answering.units import Units, find_units
from hf_mrc.text.tokens import Floats, Ints
from hf_mrc.text.windows import Window

_TINY = 1e-300


class Answer(TypedDict):
    """`context[start:end]` is the answer. "No answer" is the empty span at 0."""

    score: float
    start: int
    end: int
    answer: str


class SpanDecoder:
    """Keeps the best spans of one context as its windows arrive, in any order.

    A span's score is the probability of its start times that of its end, each a softmax over one window's context
    and "no answer". A span in several windows keeps its best score; "no answer" keeps its worst. No span
    crosses from one paragraph, list item or table cell into the next, or holds markup.

    Args:
        context: The text that the windows were cut from.
        top_k: How many answers to keep.
        max_answer_len: The longest answer, in words if `whole_words` and otherwise in tokens.
        whole_words: The model is one of our readers.
        align_to_words: Answer in whole words, each with the probability of all its tokens. Our readers always do.
        question: Where it asks one of our readers for an address or the like, spans of that form are favoured.
    """

    def __init__(
        self,
        context: str,
        *,
        top_k: int,
        max_answer_len: int,
        whole_words: bool,
        align_to_words: bool = True,
        question: str = "",
    ) -> None:
        self.context, self.top_k, self.max_answer_len = context, top_k, max_answer_len
        self.whole_words, self.align_to_words = whole_words, align_to_words or whole_words
        self.kind = kind_asked_for(question) if whole_words else None
        self.null_score = 1.0
        self._best: dict[tuple[int, int], tuple[float, Window]] = {}

    def add(self, window: Window, start_logits: Floats, end_logits: Floats) -> None:
        probabilities = window_probabilities(window, start_logits, end_logits)
        self.null_score = min(self.null_score, float(probabilities[0, -1] * probabilities[1, -1]))
        units = find_units(self.context, window.context, align_to_words=self.align_to_words)
        if units is None:
            return
        starts, ends = np.add.reduceat(probabilities[:, units.visible], units.firsts, axis=1)
        if units.usable is not None:
            starts, ends = _off_markup(starts[::-1], units.usable[::-1])[::-1], _off_markup(ends, units.usable)
        finals, allowed = self._candidates(units)
        scores = np.where(allowed, starts[:, None] * ends[finals], -1.0)
        if self.kind:
            favour(self.kind, self.context, units, finals, scores)
        scores = scores.ravel()

        places = _highest(scores, self.top_k)
        spans = zip(
            units.starts[places // finals.shape[1]].tolist(), units.ends[finals.flat[places]].tolist(), strict=True
        )
        for span, score in zip(spans, scores[places].tolist(), strict=True):
            if span not in self._best or score > self._best[span][0]:
                self._best[span] = min(score, 1.0), window
        if len(self._best) > 2 * self.top_k:
            self._best = dict(self._ranked())
        if len(self._best) > limits.ANSWERS_KEPT:
            raise ValueError(f"top_k asks for more than the limit of {limits.ANSWERS_KEPT:,} answers. Lower it.")

    def answers(self, *, allow_null: bool = False, null_threshold: float = 0.0) -> list[Answer]:
        """Best first, and never an empty list. The threshold scales the score of "no answer" by `exp(-threshold)`."""
        found = [
            Answer(score=score, start=start, end=end, answer=self.context[start:end])
            for (start, end), (score, _) in self._ranked()
        ]
        if allow_null or not found:
            score = null_score(self.null_score, null_threshold) if allow_null else 0.0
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

    def _candidates(self, units: Units) -> tuple[Ints, NDArray[np.bool_]]:
        """Row i holds the last units of the spans that start at unit i, and whether each may be an answer."""
        count = len(units.starts)
        finals = np.arange(count)[:, None] + np.arange(min(self.max_answer_len, count))
        allowed = finals < count
        finals *= allowed
        if not self.whole_words:  # the model's own span need only reach into its first and last word
            allowed &= units.visible[units.firsts][finals] - units.visible[units.lasts][:, None] < self.max_answer_len
        if units.blocks is not None:
            allowed &= units.blocks[finals] == units.blocks[:, None]
        if units.usable is not None:
            allowed &= np.logical_and.accumulate(units.usable[finals], axis=1)
        return finals, allowed

    def _ranked(self) -> list[tuple[tuple[int, int], tuple[float, Window]]]:
        return sorted(self._best.items(), key=lambda item: (-item[1][0], item[0]))[: self.top_k]


def null_score(probability: float, threshold: float) -> float:
    return math.exp(min(0.0, math.log(probability + _TINY) - threshold))


def window_probabilities(window: Window, start_logits: Floats, end_logits: Floats) -> NDArray[np.float64]:
    """[2, context tokens + 1]: the probability that each token starts, and ends, the answer; then "no answer"."""
    logits = np.empty((2, len(window.context) + 1))
    for side, source in enumerate((start_logits, end_logits)):
        row = logits[side]
        row[:-1], row[-1] = source[window.context_positions], source[window.null_at]
        if not math.isfinite(highest := row[row.argmax()]):
            raise ValueError(
                "The model gave logits that are not finite. Its weights are damaged; load another checkpoint."
            )
        row -= highest
    weights = np.exp(logits)
    return weights / np.add.reduce(weights, axis=1, keepdims=True)


def _off_markup(probabilities: Floats, usable: NDArray[np.bool_]) -> Floats:
    """Each word takes what fell on the markup after it, so that a model that points at `<b>1</b>` answers `1`."""
    moved = np.zeros_like(probabilities)
    moved[usable] = np.add.reduceat(probabilities, usable.nonzero()[0])
    return moved


def _highest(scores: Floats, count: int) -> Ints:
    """The places of the highest scores that are not negative. Ties go to the earliest."""
    if count == 1:
        best = scores.argmax(0, keepdims=True)
        return best[scores[best] >= 0]
    least = np.partition(scores, -count)[-count] if count < len(scores) else 0.0
    places = np.flatnonzero(scores >= max(least, 0.0))
    return places[np.argsort(-scores[places], kind="stable")[:count]]
