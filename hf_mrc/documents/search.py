"""BM25 over passages and their headings, for any script."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hf_mrc.documents.passages import Passage
from hf_mrc.text.scripts import UNSPACED, character_class

_UNSPACED = character_class(UNSPACED)
_TERM = re.compile(rf"[^\W_{_UNSPACED}]+|([{_UNSPACED}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$")
_STEM_LETTERS = 6
_K1, _B = 0.9, 0.6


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
            found.append(_ENDING.sub("", word[0])[:_STEM_LETTERS] if word[0].isalpha() else word[0])
    return found


class Index:
    def __init__(self, passages: Sequence[Passage]) -> None:
        import bm25s  # it takes a while, and one passage needs no search

        self._ids: dict[str, int] = {"": 0}
        texts = [
            [self._ids.setdefault(term, len(self._ids)) for term in terms(f"{passage.headings}\n{passage.text}")]
            for passage in passages
        ]
        self._bm25 = bm25s.BM25(k1=_K1, b=_B)
        self._bm25.index(bm25s.tokenization.Tokenized(texts, self._ids), show_progress=False)

    def best(self, question: str, count: int) -> list[tuple[int, float]]:
        """The places and scores of the passages that match best. Ties go to the earliest."""
        known = [self._ids[term] for term in dict.fromkeys(terms(question)) if term in self._ids]
        scores = self._bm25.get_scores_from_ids(known or [0])
        least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        places = np.flatnonzero(scores >= least)
        places = places[np.argsort(-scores[places], kind="stable")[:count]]
        return list(zip(places.tolist(), scores[places].tolist(), strict=True))
