"""How well each sentence of the best passages matches a question, as numbers for the ranker.

Logarithms, offsets and divisors only bring each number to about the range from -1 to 1.

Shapes: U units, S sentences, T terms of the passages, Q distinct terms of the question.
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_mrc.documents.cues import question_cues
from hf_mrc.documents.entries import FIRST_SENTENCE, NEAREST_HEADING, OUTER_HEADINGS, TITLE, Column
from hf_mrc.documents.index import Index
from hf_mrc.documents.search import Hits, Query
from hf_mrc.documents.vectors import Terms, Vectors, vocabulary
from hf_mrc.parsing.blocks import Kind
from hf_mrc.text.tokens import Ints

_SIMILAR = 0.85  # a similar term matches by this times its cosine, and the same term by 1
# A sentence's nearest term to each of these says something of what kind of sentence it is.
_PROBES = "days hours months, default, not, because, dollars, must, see, example, maximum, it this, contact email, use"
_KINDS = np.eye(len(Kind), dtype=np.float32)


class Features(NamedTuple):
    """The ranker's inputs. In training they are tensors, with a batch dimension in front."""

    question: Any
    """[features]"""
    terms: Any
    """[Q, features]: how telling each term of the question is. The first feature is 1, or 0 for padding."""
    matches: Any
    """[Q, S, fields]: each term's best match in the sentence, in its neighbours, in its headings and so on."""
    sentences: Any
    """[S, features]"""


class Candidates(NamedTuple):
    """The sentences of the best passages."""

    hits: Ints
    """[S]: which of the passages each is in."""
    indices: Ints
    """[S]: which of its passage's sentences each is."""
    sizes: NDArray[np.int32]
    """[S]: in bytes."""
    features: Features


def find_candidates(index: Index, query: Query, hits: Hits) -> Candidates:
    terms_bytes, units_bytes = zip(*index.terms_and_units(hits.keys), strict=True)
    terms = np.frombuffer(b"".join(terms_bytes), np.uint32)
    units = np.frombuffer(b"".join(units_bytes), np.int32).reshape(-1, len(Column))
    unit_counts = np.array(list(map(len, units_bytes))) // units[0].nbytes
    passage_starts = unit_counts.cumsum() - unit_counts
    best, totals = _match_units(query, terms, units[:, Column.TERMS])
    best, probed = best[: len(query.terms)], best[len(query.terms) :]

    sentences = np.flatnonzero(units[:, Column.KIND] >= 0)
    own = units[sentences]
    hit = np.repeat(np.arange(len(unit_counts)), unit_counts - FIRST_SENTENCE)
    first_unit = passage_starts[hit]
    indices = sentences - first_unit - FIRST_SENTENCE
    neighbours = np.array(
        [
            sentences,
            first_unit + NEAREST_HEADING,
            first_unit + OUTER_HEADINGS,
            first_unit + TITLE,
            first_unit + own[:, Column.INTRODUCTION],
            sentences - 1,
            np.where(indices + FIRST_SENTENCE + 1 < unit_counts[hit], sentences + 1, first_unit + FIRST_SENTENCE - 1),
        ]
    ).T  # [S, 7]

    in_sentence, starts_block = best[:, sentences], own[:, Column.STARTS_BLOCK]
    in_block = np.maximum.reduceat(in_sentence, starts_block.nonzero()[0], axis=1)[:, starts_block.cumsum() - 1]
    in_passage = np.maximum.reduceat(in_sentence, (indices == 0).nonzero()[0], axis=1)
    matches = np.concatenate([best[:, neighbours], in_block[..., None], in_passage[:, hit, None]], axis=2)

    in_section = own[:, Column.IN_SECTION]
    of_passage = np.array(
        [
            hits.bm25 / (hits.bm25.max() or 1),
            np.log1p(hits.bm25) / 2,
            2 * hits.cosines,
            2 * (hits.scores - hits.scores[0]),
            1 / np.arange(1, len(hits.keys) + 1),
            np.log(unit_counts - FIRST_SENTENCE) / 2,
        ]
    ).T
    of_sentence = np.array([np.log(own[:, Column.TERMS]) - 2.5, in_section == 0, np.log1p(in_section) / 2]).T
    features = [
        totals[neighbours[:, :2]].reshape(len(own), -1),
        totals[neighbours[:, 2:], 0],
        of_passage[hit],
        probed[:, sentences].T ** 2,
        of_sentence,
        own[:, Column.HAS_LIST :],
        starts_block[:, None],
        _KINDS[own[:, Column.KIND]],
    ]
    return Candidates(
        hit,
        indices,
        own[:, Column.SIZE],
        Features(
            _question_features(query),
            _term_features(query, best, in_sentence, in_passage),
            matches,
            np.concatenate(features, axis=1, dtype=np.float32),
        ),
    )


def _match_units(query: Query, terms: Terms, term_counts: NDArray[np.int32]) -> tuple[Vectors, Vectors]:
    """[Q + probes, U]: each one's best match in each unit. And [U, 5]: how each unit matches as a whole."""
    words, count = vocabulary(), len(query.terms)
    cosines = words.project(terms, np.concatenate([words.directions(query.terms), _probes(), query.vector[None]]))
    match = _SIMILAR * cosines[:-1]  # [Q + probes, T]
    is_same = terms == query.terms[:, None]
    match[:count][is_same] = 1

    lengths, is_asked = words.lengths(terms), is_same.any(axis=0)
    weights = lengths + (terms >= words.size)
    follows = (terms[:-1] == query.all_terms[:-1, None]) & (terms[1:] == query.all_terms[1:, None])
    per_term = np.zeros((7, len(terms)), np.float32)
    per_term[:5] = cosines[-1] * lengths, lengths**2, match[:count].max(axis=0) * weights, weights, is_asked
    per_term[5, 1:] = 2 * follows.any(axis=0) * np.minimum(weights[1:], weights[:-1])  # as they do in the question
    per_term[6, 2:] = is_asked[2:] & (is_asked[1:-1] | is_asked[:-2])  # two of its terms stand close together

    starts = term_counts.cumsum() - term_counts
    totals = np.add.reduceat(per_term, starts, axis=1)
    cosine, covered = totals[0] / np.sqrt(totals[1] + 0.01), 2 * totals[2] / (totals[3] + 0.01)
    return np.maximum.reduceat(match, starts, axis=1), np.array([cosine, covered, *np.log1p(totals[4:])]).T


@cache
def _probes() -> Vectors:
    words = vocabulary()
    return np.array([words.embed(np.array(words.terms(probe), np.uint32)) for probe in _PROBES.split(",")])


def _term_features(query: Query, best: Vectors, in_sentence: Vectors, in_passage: Vectors) -> Vectors:
    words, frequencies = vocabulary(), query.frequencies
    features = [
        np.ones(len(frequencies)),
        np.log((query.passage_count + 1) / (frequencies + 0.5)) / 4,
        frequencies == 0,
        words.lengths(query.terms),
        query.terms >= words.size,
        np.log(np.minimum(query.terms, words.size)) / 3 - 2,  # the rows are in order of frequency
        best.max(axis=1),
        np.sqrt((in_sentence == 1).sum(axis=1) * (4 / in_sentence.shape[1])),
        (in_passage == 1).sum(axis=1) / in_passage.shape[1],
        np.arange(1, len(frequencies) + 1) / len(frequencies),
    ]
    return np.array(features, np.float32).T


def _question_features(query: Query) -> Vectors:
    in_english = np.count_nonzero(query.terms < vocabulary().size) / len(query.terms)
    absent = (query.frequencies == 0) @ vocabulary().lengths(query.terms)  # how much it names that no passage does
    numbers = np.log(len(query.terms)) - 1.5, np.log(query.passage_count) / 4 - 1, in_english, np.log1p(absent)
    return np.array([*numbers, *question_cues(query.text[:400])], np.float32)
