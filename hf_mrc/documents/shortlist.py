"""The few sentences of a collection that are worth reading for a question."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hf_mrc.documents.features import Candidates, find_candidates
from hf_mrc.documents.index import Index
from hf_mrc.documents.outline import TITLES
from hf_mrc.documents.passage import Passage, Sentence
from hf_mrc.documents.ranker import Ranker
from hf_mrc.documents.search import Hits, Query, make_query, search
from hf_mrc.documents.vectors import Vectors
from hf_mrc.text.scripts import is_chinese_text

_ENOUGH_BYTES, _ENOUGH_CHINESE_BYTES = 600, 1200  # about 100 words, or 400 characters
_FEWEST_SENTENCES = 3


class Ranking(NamedTuple):
    """The sentences of the passages that the search found, with the ranker's logits."""

    query: Query
    hits: Hits
    candidates: Candidates
    logits: Vectors
    hidden: Vectors


class Shortlist(NamedTuple):
    """Sentences in the order to read them: by passage, the best passage first."""

    query: Query
    sentences: list[tuple[Passage, Sentence]]
    log_probabilities: Vectors
    """The ranker's, among all the candidates."""
    neighbours: Vectors
    """[sentences, 3]: how likely the sentence before is, the one after, and the whole passage."""
    hidden: Vectors
    question_features: Vectors

    def only(self, indices: list[int]) -> Shortlist:
        return self._replace(
            sentences=[self.sentences[index] for index in indices],
            log_probabilities=self.log_probabilities[indices],
            neighbours=self.neighbours[indices],
            hidden=self.hidden[indices],
        )


def rank_sentences(index: Index, ranker: Ranker, question: str, passages: int) -> Ranking:
    query = make_query(index, question)
    hits = search(index, query, passages)
    candidates = find_candidates(index, query, hits)
    return Ranking(query, hits, candidates, *ranker.rank(candidates.features))


def make_shortlist(index: Index, ranking: Ranking, at_least: int) -> Shortlist:
    """The best sentences, until there is enough to read. One that is repeated under the same heading counts once.

    A heading is left out where a sentence under it has come first, since that result shows the heading too.
    """
    candidates, at_least = ranking.candidates, max(at_least, _FEWEST_SENTENCES)
    passages: dict[int, Passage] = {}
    chosen: dict[tuple[str, ...], tuple[int, int, Passage, Sentence]] = {}
    size, enough = 0, _ENOUGH_CHINESE_BYTES if is_chinese_text(ranking.query.text) else _ENOUGH_BYTES
    for candidate in np.argsort(-ranking.logits, kind="stable").tolist():
        if len(chosen) >= at_least and size + candidates.sizes[candidate] / 2 > enough:
            break
        hit = int(candidates.hits[candidate])
        if hit not in passages:
            passages[hit] = index.passage(ranking.hits.keys[hit])
        passage = passages[hit]
        sentence = passage.sentences[candidates.indices[candidate]]
        words = passage.text[sentence.start : sentence.end], *(heading.text for heading in passage.headings[-1:])
        is_title = sentence.kind in TITLES and any(each is passage for _, _, each, _ in chosen.values())
        if words not in chosen and not is_title:
            chosen[words] = list(passages).index(hit), candidate, passage, sentence
            size += int(candidates.sizes[candidate])

    in_order = sorted(chosen.values(), key=lambda item: item[:2])
    rows = [candidate for _, candidate, _, _ in in_order]
    log_probabilities = log_softmax(ranking.logits)
    return Shortlist(
        ranking.query,
        [(passage, sentence) for _, _, passage, sentence in in_order],
        log_probabilities[rows],
        _neighbours(np.exp(log_probabilities), candidates)[rows],
        ranking.hidden[rows],
        candidates.features.question,
    )


def _neighbours(probabilities: Vectors, candidates: Candidates) -> Vectors:
    found = np.zeros((3, len(probabilities)), np.float32)
    follows = candidates.indices[1:] > 0
    found[0, 1:], found[1, :-1] = probabilities[:-1] * follows, probabilities[1:] * follows
    found[2] = np.bincount(candidates.hits, probabilities)[candidates.hits]
    return np.sqrt(found.T)


def log_softmax(logits: Vectors) -> Vectors:
    shifted = logits - logits.max()
    return shifted - np.log(np.exp(shifted).sum())
