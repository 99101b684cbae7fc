"""BM25 over passages and their headings, for any script."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hf_mrc.documents.passages import Passage
from hf_mrc.text.scripts import UNSPACED, character_class

_UNSPACED = character_class(UNSPACED)
_TERM = re.compile(rf"[^\W_{_UNSPACED}]+|([{_UNSPACED}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$")
_STEM_LETTERS = 6
_K1, _B, _PAIR_WEIGHT = 0.9, 0.75, 0.25


def terms(text: str) -> list[str]:
    """The beginnings of words, without case or accents. Where a script has no spaces, characters and their pairs."""
    text = text.lower()
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    found: list[str] = []
    for word in _TERM.finditer(text):
        if word[1]:
            found += [*word[1], *map("".join, pairwise(word[1]))]
        else:
            found.append(_stem(word[0]))
    return found


@lru_cache(maxsize=1 << 16)  # which also keeps one copy of a common term, rather than one for each use
def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM_LETTERS] if word.isalpha() else word


# Documents rarely hold these, so BM25 would take them for a question's most telling words.
_ASKING = frozenset(terms("what which who whom whose when where why how many much do does did is are was were"))


class Index:
    """A passage scores for the question's terms, and a little more for its pairs of neighbouring terms."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        texts = [terms(f"{passage.headings}\n{passage.text}") for passage in passages]
        self._terms, self._pairs = _BM25(texts), _BM25(map(pairwise, texts))

    def best(self, question: str, count: int) -> list[tuple[int, float]]:
        """The places and scores of the passages that match best. Ties go to the earliest."""
        asked = terms(question)
        scores = self._terms.scores(term for term in asked if term not in _ASKING)
        scores = scores + _PAIR_WEIGHT * self._pairs.scores(pairwise(asked))
        least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        places = np.flatnonzero(scores >= least)
        places = places[np.argsort(-scores[places], kind="stable")[:count]]
        return list(zip(places.tolist(), scores[places].tolist(), strict=True))


class _BM25:
    def __init__(self, texts: Iterable[Iterable[Hashable]]) -> None:
        import bm25s  # it takes a while, and one passage needs no search

        logging.getLogger("bm25s").setLevel(logging.NOTSET)  # it sets itself to DEBUG
        self._ids: dict[Hashable, int] = {"": 0}  # a term that no text holds
        ids = [[self._ids.setdefault(term, len(self._ids)) for term in text] for text in texts]
        self._bm25 = bm25s.BM25(k1=_K1, b=_B)
        with np.errstate(invalid="ignore"):  # the texts may all be empty
            self._bm25.index(bm25s.tokenization.Tokenized(ids, self._ids), show_progress=False)

    def scores(self, asked: Iterable[Hashable]) -> NDArray[np.float32]:
        known = [self._ids[term] for term in dict.fromkeys(asked) if term in self._ids]
        return self._bm25.get_scores_from_ids(known or [0])
