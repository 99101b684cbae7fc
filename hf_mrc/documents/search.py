"""Finding the passages that match a question: by BM25 on its terms, and by the cosine of their vectors."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from hf_mrc.documents.index import Index
from hf_mrc.documents.vectors import Terms, Vectors, vocabulary

_CANDIDATES = 64  # BM25's best, whose vectors are then compared
_DIGEST_BYTES = 8  # at the start of a summary
_COSINE_WEIGHT = 1.3
_MOST_TERMS, _MOST_CHARACTERS = 64, 4000
# These say how a question is put, and not what it is about.
_STOP_WORDS = (
    "a an the of to in on at for and or is are was were be been do does did i my me we our you your its there "
    "what which who whom whose when where why how"
)


class Query(NamedTuple):
    """A question as the search sees it."""

    text: str
    all_terms: Terms
    terms: Terms
    """The distinct ones, less stop words."""
    frequencies: Vectors
    """How many passages hold each of `terms`."""
    passage_count: int
    vector: Vectors


class Hits(NamedTuple):
    """Passages, best first."""

    keys: list[int]
    bm25: Vectors
    cosines: Vectors
    scores: Vectors


def make_query(index: Index, question: str) -> Query:
    words = vocabulary()
    all_terms = words.terms(question[:_MOST_CHARACTERS])[: 2 * _MOST_TERMS] or [1]
    stop_terms = _stop_terms()
    terms = list(dict.fromkeys([term for term in all_terms if term not in stop_terms] or all_terms))[:_MOST_TERMS]
    frequencies = np.array(index.postings.frequencies(terms), np.float32)
    sequence = np.array(all_terms, np.uint32)
    return Query(
        question, sequence, np.array(terms, np.uint32), frequencies, len(index.postings), words.embed(sequence)
    )


def search(index: Index, query: Query, count: int) -> Hits:
    """The `count` best passages."""
    keys, bm25, summaries = _candidates(index, query, max(_CANDIDATES, 2 * count))
    vectors = np.frombuffer(b"".join(summaries), np.int8).reshape(len(keys), -1)[:, _DIGEST_BYTES:]
    cosines = vectors.astype(np.float32) @ query.vector / 127
    scores = (bm25 / (bm25[0] or 1) + _COSINE_WEIGHT * cosines).astype(np.float32)
    best = np.argsort(-scores, kind="stable")[:count]
    return Hits([keys[rank] for rank in best.tolist()], bm25[best], cosines[best], scores[best])


def _candidates(index: Index, query: Query, count: int) -> tuple[list[int], Vectors, list[bytes]]:
    """The keys, scores and summaries of about `count` passages, by BM25.

    Copies of a passage count once. Of those that score the same, the one in the first file stands.
    """
    asked_for = count
    while True:
        found = index.postings.search(query.terms.tolist(), asked_for)
        distinct: dict[bytes, tuple[int, bytes]] = {}
        for key, summary in zip(found, index.summaries(list(found)), strict=True):
            kept, _ = distinct.setdefault(summary[:_DIGEST_BYTES], (key, summary))
            if kept != key and found[kept] == found[key] and index.position(key) < index.position(kept):
                distinct[summary[:_DIGEST_BYTES]] = key, summary
        if 2 * len(distinct) >= count or asked_for >= query.passage_count:
            keys = [key for key, _ in distinct.values()]
            return keys, np.array([found[key] for key in keys], np.float32), [each for _, each in distinct.values()]
        asked_for *= 4


@cache
def _stop_terms() -> frozenset[int]:
    return frozenset(vocabulary().terms(_STOP_WORDS))
