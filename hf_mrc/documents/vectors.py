"""The search's vocabulary: a number for every term, and a vector for the common English ones.

scripts/ranker/distill_vectors.py makes the vectors. Near ones mean much the same, and short ones mean little.
"""

from __future__ import annotations

import zlib
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from hf_mrc.documents.terms import find_words, stems_of

Terms = NDArray[np.uint32]
Vectors = NDArray[np.float32]

VECTORS_FILE = Path(__file__).parent.parent / "bundled" / "search" / "vectors.safetensors"
_STEP = 0.335  # the best step for 16 levels, in standard deviations of a normal distribution


class Vocabulary:
    """A term's number is its row in the table, from 1. A rarer term's is a hash, above `size`, and it has no vector."""

    def __init__(self, path: Path) -> None:
        stored = load_file(path)
        stems = stored["stems"].tobytes().decode().split()
        self.size = len(stems) + 1
        self._rows = dict(zip(stems, range(1, self.size), strict=True))
        packed = stored["levels"]  # two to a byte, each from 0 to 15, for the odd numbers from -15 to 15
        self._levels = np.concatenate([packed & 15, packed >> 4], axis=1).view(np.int8) * np.int8(2) - np.int8(15)
        self._steps, self._lengths = stored["steps"], stored["lengths"]
        self._word_terms = lru_cache(maxsize=1 << 17)(self._number)

    def terms(self, text: str) -> list[int]:
        """The numbers of a text's terms, in order."""
        return list(chain.from_iterable(map(self._word_terms, find_words(text))))

    def directions(self, terms: Terms) -> Vectors:
        """A row of unit length for each term, or of zeros if it has no vector."""
        rows = self._table_rows(terms)
        return self._levels[rows] * self._steps[rows, None]

    def project(self, terms: Terms, vectors: Vectors) -> Vectors:
        """`directions(terms) @ vectors.T`, computed faster."""
        rows = self._table_rows(terms)
        return self._levels.take(rows, axis=0).astype(np.float32) @ vectors.T * self._steps[rows, None]

    def embed(self, terms: Terms) -> Vectors:
        """The direction of the sum of the terms' vectors, or zeros if none has one."""
        rows = self._table_rows(terms)
        total = (self._lengths[rows] * self._steps[rows]) @ self._levels.take(rows, axis=0).astype(np.float32)
        return total / (np.sqrt(total @ total) or np.float32(1))

    def lengths(self, terms: Terms) -> Vectors:
        """The length of each term's vector: about 1 for a telling word, and near 0 for "the"."""
        return self._lengths[self._table_rows(terms)]

    def _table_rows(self, terms: Terms) -> Terms:
        return terms * (terms < self.size)

    def _number(self, word: str) -> list[int]:
        return [self._rows.get(stem) or zlib.crc32(stem.encode()) | 1 << 31 for stem in stems_of(word)]


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary(VECTORS_FILE)


def save_vectors(stems: list[str], table: Vectors, path: Path) -> None:
    """Write each vector as its length and its direction, in four bits a dimension. Row 0 is for terms without one."""
    lengths = np.linalg.norm(table, axis=1)
    levels = np.clip(np.floor(table / (_STEP * table.std(axis=1, keepdims=True))) + 8, 0, 15).astype(np.uint8)
    low, high = np.split(levels, 2, axis=1)
    stored = {
        "levels": low | high << 4,
        "steps": (1 / np.linalg.norm(2.0 * levels - 15, axis=1)).astype(np.float32),
        "lengths": lengths / np.median(lengths),
    }
    stored = {name: np.insert(values, 0, 0, axis=0) for name, values in stored.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(stored | {"stems": np.frombuffer(" ".join(stems).encode(), np.uint8)}, path)
