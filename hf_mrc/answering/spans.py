"""The probability of every span of one window, from a model's logits."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_mrc.documents.passage import Passage
from hf_mrc.text.tokens import Floats, Ints, Tokens
from hf_mrc.text.windows import Window

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r\r|[\f\u2029]")


class SpanRules(NamedTuple):
    max_answer_len: int
    """The longest answer, in words if `whole_words` and otherwise in tokens."""
    whole_words: bool
    """The model is one of our readers, which point at words and cannot see a blank line."""
    align_to_words: bool = True
    """Widen a span to whole words and unbroken addresses."""


class Spans(NamedTuple):
    """A window's spans. Its positions are words for our readers, and tokens for other models."""

    starts: Ints
    """The character at which a span that starts at each position starts."""
    ends: Ints
    scores: NDArray[np.float64]
    """`scores[i, k]` is the probability of the span from position i to i + k, or -1 if that cannot be an answer."""
    null_score: float

    def between(self, start: int, end: int) -> Spans:
        """Those that start within these characters."""
        first, after = self.starts.searchsorted((start, end))
        return Spans(self.starts[first:after], self.ends[first:], self.scores[first:after], self.null_score)

    def best_first(self) -> Iterator[tuple[float, int, int]]:
        """Each span's score, start and end. Ties go to the earliest. Only as many are sorted as are asked for."""
        scores, width = self.scores.ravel(), self.scores.shape[1]
        done, count = 0, 1
        while done < len(scores):
            for index in _highest(scores, count)[done:]:
                first, length = divmod(index, width)
                yield scores.item(index), self.starts.item(first), self.ends.item(first + length)
            done, count = count, 16 * count


def score_spans(passage: Passage, window: Window, start_logits: Floats, end_logits: Floats, rules: SpanRules) -> Spans:
    """A span's score is the probability of its start times that of its end. None crosses a boundary."""
    probabilities, tokens = window_probabilities(window, start_logits, end_logits), window.context
    null_score = float(probabilities[0, -1] * probabilities[1, -1])
    if rules.whole_words:
        firsts, lasts = _runs(tokens.begins_word)
        starts, ends, positions = tokens.starts[firsts], tokens.ends[lasts], None
        start_probabilities, end_probabilities = np.add.reduceat(probabilities[:, :-1], firsts, axis=1)
    else:
        positions = np.flatnonzero(tokens.ends > tokens.starts)  # a blank token neither starts nor ends an answer
        starts, ends = _widened(tokens, positions, rules.align_to_words)
        start_probabilities, end_probabilities = probabilities[:, positions]

    count = len(starts)
    last = np.arange(count)[:, None] + np.arange(min(rules.max_answer_len, count))  # [first position, length]
    allowed = last < count
    last *= allowed
    if positions is not None:
        allowed &= positions[last] - positions[:, None] < rules.max_answer_len
    boundaries = passage.boundaries
    if rules.whole_words and not boundaries:
        boundaries = _after_blank_lines(passage.text, *window.characters)
    if boundaries:
        blocks = np.searchsorted(boundaries, starts, "right")
        allowed &= blocks[last] == blocks[:, None]
    scores = np.where(allowed, start_probabilities[:, None] * end_probabilities[last], -1.0)
    return Spans(starts, ends, scores, null_score)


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


def _after_blank_lines(text: str, start: int, end: int) -> list[int]:
    """The offset after each blank line in a stretch of text."""
    if text[start:end].isprintable():  # it has no line break, which is far quicker to tell
        return []
    return [blank.end() for blank in _BLANK_LINE.finditer(text, start, end)]


def _runs(begins_run: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """The first and last index of each run. One begins at 0 in any case."""
    edges = np.empty(len(begins_run) + 1, dtype=bool)
    edges[:-1] = begins_run
    edges[0] = edges[-1] = True
    indices = edges.nonzero()[0]
    return indices[:-1], indices[1:] - 1


def _widened(tokens: Tokens, positions: Ints, to_words: bool) -> tuple[Ints, Ints]:
    """The offsets of the word that each of these tokens is in, or else of the characters that it is part of."""
    starts, ends = tokens.starts[positions], tokens.ends[positions]
    begins_run = np.ones(len(positions), dtype=bool)
    begins_run[1:] = np.diff(tokens.begins_word.cumsum()[positions]) > 0 if to_words else starts[1:] >= ends[:-1]
    firsts, lasts = _runs(begins_run)
    runs = begins_run.cumsum() - 1
    return starts[firsts][runs], ends[lasts][runs]


def _highest(scores: Floats, count: int) -> list[int]:
    """The indices of the highest scores that are not negative, in order."""
    if count == 1:
        best = int(scores.argmax())
        return [best] if scores.item(best) >= 0 else []
    least = np.partition(scores, -count)[-count] if count < len(scores) else 0.0
    indices = np.flatnonzero(scores >= max(least, 0.0))
    return list(map(int, indices[np.argsort(-scores[indices], kind="stable")[:count]]))
