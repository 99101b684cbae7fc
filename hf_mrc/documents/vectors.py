"""The search's vocabulary: a number for every term, and a vector for the common English ones.

scripts/ranker/distill_vectors.py makes the vectors. Near ones mean much the same, and short ones mean little.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from hf_mrc.documents.terms import find_words, stems_of

Terms = NDArray[np.uint32]
Vectors = NDArray[np.float32]

VECTORS_FILE = Path(__file__).parent.parent / "bundled" / "search" / "vectors.safetensors"
_CHUNKS_REMEMBERED, _SHORT_CHUNK = 300_000, 6
# The rows in one matrix product. For a larger one, NumPy wakes threads that then spin on the reader's cores.
_BLOCK = 16
_STEP = 0.335  # the best step for 16 levels, in standard deviations of a normal distribution


class Vocabulary:
    """A term's number is its row in the table, from 1. A rarer term's is a hash, above `size`, and it has no vector."""

    def __init__(self, path: Path) -> None:
        stored = load_file(path)
        stems = stored["stems"].tobytes().decode().split()
        self.size = len(stems) + 1
        self._rows = dict(zip(stems, range(1, self.size), strict=True))
        self._packed, self._steps, self._lengths = stored["levels"], stored["steps"], stored["lengths"]
        self.chunk_terms = _Remembered(self._chunk_terms).__getitem__

    def terms(self, text: str) -> list[int]:
        """The numbers of a text's terms, in order."""
        return list(chain.from_iterable(map(self.chunk_terms, text.split())))

    def directions(self, terms: Terms) -> Vectors:
        """A row of unit length for each term, or of zeros if it has no vector."""
        rows = self._table_rows(terms)
        return self._levels(rows) * self._steps[rows, None]

    def project(self, terms: Terms, vectors: Vectors) -> Vectors:
        """`vectors @ directions(terms).T`, computed once for each distinct term."""
        rows, indices = self._table_rows(terms).astype(np.intp), np.empty(self.size, np.int32)
        indices[rows] = np.arange(len(rows))  # one use of each row is left standing, with no need to sort them
        distinct = rows[indices[rows] == np.arange(len(rows))]
        indices[distinct] = np.arange(len(distinct))
        padded = np.append(distinct, [0] * (_BLOCK - len(distinct) % _BLOCK))
        blocks = self._levels(padded.reshape(-1, _BLOCK))
        products = (blocks @ vectors.T.copy()).reshape(len(padded), -1).T
        return (products * self._steps[padded]).take(indices[rows], axis=1)

    def embed(self, terms: Terms) -> Vectors:
        """The direction of the sum of the terms' vectors, or zeros if none has one."""
        rows = self._table_rows(terms)
        total = (self._lengths[rows] * self._steps[rows]) @ self._levels(rows)
        return total / (np.sqrt(total @ total) or np.float32(1))

    def lengths(self, terms: Terms) -> Vectors:
        """The length of each term's vector: about 1 for a telling word, and near 0 for "the"."""
        return self._lengths.take(self._table_rows(terms))

    def _levels(self, rows: NDArray[np.integer]) -> Vectors:
        """Unpack some rows. A byte holds two levels, each from 0 to 15, for the odd numbers from -15 to 15."""
        packed = self._packed.take(rows, axis=0)
        levels = np.concatenate([packed & 15, packed >> 4], axis=-1).view(np.int8)
        return (2 * levels - 15).astype(np.float32)

    def _table_rows(self, terms: Terms) -> Terms:
        return terms * (terms < self.size)

    def _chunk_terms(self, chunk: str) -> tuple[int, ...]:
        """The terms of some text that has no spaces. Most chunks come again, and splitting at spaces is quick."""
        stems = [stem for word in find_words(chunk) for stem in stems_of(word)]
        return tuple([self._rows.get(stem) or zlib.crc32(stem.encode()) | 1 << 31 for stem in stems])


class _Remembered(dict[str, tuple[int, ...]]):
    """The terms of short chunks. A long one, such as a Chinese sentence, would take room and never come again."""

    def __init__(self, find: Callable[[str], tuple[int, ...]]) -> None:
        self._find = find

    def __missing__(self, chunk: str) -> tuple[int, ...]:
        terms = self._find(chunk)
        if len(self) >= _CHUNKS_REMEMBERED:
            self.clear()
        if len(terms) <= _SHORT_CHUNK:
            self[chunk] = terms
        return terms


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
