"""Ranking the spans of several texts together, each text counting as much as the search trusts it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hf_mrc.answering.decoding import null_score
from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.options import Options


class WeightedText(NamedTuple):
    text: str
    weight: float = 1.0


class Span(NamedTuple):
    score: float
    text: int
    """Which of the texts it is in."""
    start: int
    end: int


class Ranking(NamedTuple):
    spans: list[Span]
    """Best first."""
    null_score: float
    """The score of "no answer", with the model's threshold applied."""


def rank(
    engine: Engine, question: str, texts: Sequence[WeightedText], options: Options, on_window: OnWindow = None
) -> Ranking:
    """The `top_k` best spans. "No answer" keeps its worst score, which a text of little weight can hardly lower."""
    spans: list[Span] = []
    null_probability = 1.0
    decoders = engine.read([(question, each.text) for each in texts], options, on_window)
    for place, (text, decoder) in enumerate(zip(texts, decoders, strict=True)):
        found = [each for each in decoder.answers() if each["answer"]]
        spans += [Span(each["score"] * text.weight, place, each["start"], each["end"]) for each in found]
        null_probability = min(null_probability, 1 - text.weight * (1 - decoder.null_score))
    spans.sort(key=lambda span: -span.score)
    return Ranking(spans[: options.top_k], null_score(null_probability, engine.null_threshold))
