"""A reader's opinion of a shortlist of sentences, which it reads as one excerpt."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hf_mrc.answering.decoding import best_spans
from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.excerpt import Excerpt
from hf_mrc.answering.options import Options
from hf_mrc.answering.spans import Spans
from hf_mrc.documents.cues import contact_cues, text_cues
from hf_mrc.documents.shortlist import Shortlist
from hf_mrc.documents.vectors import Vectors
from hf_mrc.text.tokens import Floats

_TINY = 1e-6


class Reading(NamedTuple):
    shortlist: Shortlist
    excerpt: Excerpt
    windows: list[Spans]
    features: Vectors
    """[sentences, features], for the ranker."""

    def best_spans(self, index: int, count: int, whole_addresses: bool) -> list[tuple[float, int, int]]:
        """The score, start and end of the best spans that start in a sentence, as offsets in its passage."""
        (_, sentence), start = self.shortlist.sentences[index], self.excerpt.starts[index]
        text, end = self.excerpt.passage.text, start + sentence.end - sentence.start
        found = [
            (score, *self.excerpt.origin(*span)[1:])
            for spans in self.windows
            for span, score in best_spans(text, spans.between(start, end), count, whole_addresses).items()
        ]
        return sorted(found, reverse=True)[:count]


def read_shortlist(engine: Engine, shortlist: Shortlist, options: Options, on_window: OnWindow = None) -> Reading:
    excerpt = Excerpt((passage, sentence.start, sentence.end) for passage, sentence in shortlist.sentences)
    windows = list(engine.spans(shortlist.query.text, excerpt.passage, options, on_window))
    total, best = np.max([_by_part(spans, excerpt) for spans in windows], axis=0)
    null_score = min(spans.null_score for spans in windows)

    share, ones = total / (total.sum() + _TINY), np.ones(len(total))
    numbers = [
        total,
        best,
        share,
        np.log(total + _TINY) / 5,
        np.log(best + _TINY) / 5,
        np.log(share + _TINY) / 5 * total.sum(),
        total.sum() * ones,
        np.log(null_score + _TINY) / 5 * ones,
        shortlist.log_probabilities / 3,
        np.exp(shortlist.log_probabilities),
    ]
    texts = [passage.text[sentence.start : sentence.end] for passage, sentence in shortlist.sentences]
    cues = text_cues(texts), 3 * np.array(contact_cues(shortlist.query.text, texts))
    features = np.concatenate([np.array(numbers).T, shortlist.neighbours, *cues], axis=1, dtype=np.float32)
    return Reading(shortlist, excerpt, windows, features)


def _by_part(spans: Spans, excerpt: Excerpt) -> Floats:
    """[2, parts]: the total score of the spans that start in each part, and the best one's."""
    parts, scores = np.searchsorted(excerpt.starts, spans.starts, "right") - 1, spans.scores.clip(min=0)
    found = np.zeros((2, len(excerpt.starts)))
    np.add.at(found[0], parts, scores.sum(axis=1))
    np.maximum.at(found[1], parts, scores.max(axis=1, initial=0))
    return found
