"""The one span decoder: logits over windows become ranked answers with probabilities."""

from __future__ import annotations

import math
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from hf_mrc.text.tokens import Ints, Tokens
from hf_mrc.text.windows import Window

Floats = NDArray[np.floating[Any]]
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
    and "no answer". A span in several windows keeps its best score; "no answer" keeps its worst.

    Args:
        context: The text that the windows were cut from.
        top_k: How many answers to keep.
        max_answer_len: The longest answer, in words if `whole_words` and otherwise in tokens.
        whole_words: The model is one of our readers.
        align_to_words: Answer in whole words, each with the probability of all its tokens. Our readers always do.
    """

    def __init__(
        self, context: str, *, top_k: int, max_answer_len: int, whole_words: bool, align_to_words: bool = True
    ) -> None:
        self.context, self.top_k, self.max_answer_len = context, top_k, max_answer_len
        self.whole_words, self.align_to_words = whole_words, align_to_words or whole_words
        self.null_score = 1.0
        self._best: dict[tuple[int, int], tuple[float, Window]] = {}

    def add(self, window: Window, start_logits: Floats, end_logits: Floats) -> None:
        probabilities = window_probabilities(window, start_logits, end_logits)
        self.null_score = min(self.null_score, float(probabilities[0, -1] * probabilities[1, -1]))
        tokens = window.context
        visible = (tokens.ends > tokens.starts).nonzero()[0]
        if not len(visible):
            return
        if len(visible) < len(tokens):
            probabilities = probabilities[:, visible]
        edges = self._unit_edges(tokens, visible)
        first, last = visible[edges[:-1]], visible[edges[1:] - 1]
        starts, ends = np.add.reduceat(probabilities[:, : len(visible)], edges[:-1], axis=1)

        # Row i holds the spans that start at unit i, so the work is linear in the window's length.
        count, band = len(first), min(self.max_answer_len, len(first))
        finals = np.arange(count)[:, None] + np.arange(band)
        allowed = finals < count
        finals *= allowed
        if not self.whole_words:  # the model's own span need only reach into its first and last word
            allowed &= first[finals] - last[:, None] < self.max_answer_len
        scores = np.where(allowed, starts[:, None] * ends[finals], -1.0).ravel()

        for place in _highest(scores, self.top_k):
            unit, extra = divmod(place, band)
            span = int(tokens.starts[first[unit]]), int(tokens.ends[last[unit + extra]])
            if span not in self._best or scores[place] > self._best[span][0]:
                self._best[span] = min(float(scores[place]), 1.0), window
        self._best = dict(sorted(self._best.items(), key=lambda item: (-item[1][0], item[0]))[: self.top_k])

    def answers(self, *, allow_null: bool = False, null_threshold: float = 0.0) -> list[Answer]:
        """Best first, and never an empty list. The threshold scales the score of "no answer" by `exp(-threshold)`."""
        found = [
            Answer(score=score, start=start, end=end, answer=self.context[start:end])
            for (start, end), (score, _) in self._best.items()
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

    def _unit_edges(self, tokens: Tokens, visible: Ints) -> Ints:
        """Where in `visible` each word, or each token that does not share a character, begins; and then its end."""
        edges = np.empty(len(visible) + 1, dtype=bool)
        edges[0] = edges[-1] = True
        if self.align_to_words and len(visible) == len(tokens):
            edges[1:-1] = tokens.begins_word[1:]
        elif self.align_to_words:
            words = tokens.begins_word.cumsum()[visible]
            edges[1:-1] = words[1:] != words[:-1]
        else:
            edges[1:-1] = tokens.starts[visible[1:]] >= tokens.ends[visible[:-1]]
        return edges.nonzero()[0]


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


def _highest(scores: Floats, count: int) -> list[int]:
    """The places of the highest scores that are not negative. Ties go to the earliest."""
    if count == 1:
        return [int(scores.argmax())]
    least = np.partition(scores, -count)[-count] if count < len(scores) else 0.0
    places = np.flatnonzero(scores >= max(least, 0.0))
    return list(places[np.argsort(-scores[places], kind="stable")[:count]].tolist())
