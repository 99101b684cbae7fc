"""Choosing the words that get one id, and the tables that tell a model about each id."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from hf_mrc.text.layout import FIRST_BYTE, FIRST_WORD, NEXT_BYTE, SPELLING_BYTES, UNKNOWN_ROW
from hf_mrc.text.splitting import build_tokenizer, split_words
from hf_mrc.vocabulary.quantization import quantize
from hf_mrc.vocabulary.vectors import WordVectors

# How far down the frequency order a word also gets an id for "Word" and "WORD". Rarer words get one only for
# spellings that the source or the text shows, because each id adds to the time that a tokenizer takes to load.
_ALL_CASES = 30_000
_COMMON = 20
_PLAIN_PUNCTUATION = str.maketrans("’‘“”", "''\"\"")


@dataclass(frozen=True)
class Vocabulary:
    """A tokenizer and the tables of the `Lexicon` that goes with it, under the names of the lexicon's buffers."""

    tokenizer: Tokenizer
    tables: dict[str, NDArray[np.generic]]
    learned: bool = False
    """There are no vectors to start from, so the model learns them."""

    @cached_property
    def config_fields(self) -> dict[str, int | str]:
        fields: dict[str, int | str] = {"vocab_size": len(self.tables["rows"])}
        if self.learned:
            return fields | {"num_vectors": int(self.tables["rows"].max()) + 1, "vector_storage": "learned"}
        if "codes" in self.tables:
            count, width = len(self.tables["codes"]), len(self.tables["column_means"])
            return fields | {"num_vectors": count, "vector_size": width, "vector_storage": "quantized"}
        count, width = self.tables["vectors"].shape
        return fields | {"num_vectors": count, "vector_size": width, "vector_storage": "float"}

    def quantized(self) -> Vocabulary:
        """The same vocabulary at four bits a value."""
        tables = dict(self.tables)
        vectors = tables.pop("vectors").astype(np.float32)
        return replace(self, tables=tables | quantize(vectors))


def count_words(texts: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(split_words(text))
    return counts


def build_vocabulary(source: WordVectors | None, counts: Counter[str], max_words: int) -> Vocabulary:
    """Keep the vectors of the words in `counts`, then the source's most frequent, up to `max_words` in all.

    With no source, each word that `counts` holds twice gets a row to learn, whatever its case.
    """
    if source is None:
        plain: Counter[str] = Counter()
        for word, count in counts.items():
            plain[_plain(word)] += count
        keys = [word for word, count in plain.most_common() if count > 1]
        index = {word: row for row, word in enumerate(keys)}
    else:
        index = {word: row for word, row in source.index.items() if split_words(word) == [word]}
    fallback: dict[str, int] = {}
    for word, row in index.items():
        fallback.setdefault(_plain(word), row)

    def find(word: str) -> int | None:
        straight = word.translate(_PLAIN_PUNCTUATION)
        return index.get(straight, index.get(word, fallback.get(_plain(word))))

    seen = {word: found for word, _ in counts.most_common() if (found := find(word)) is not None}
    kept = list(dict.fromkeys([*seen.values(), *index.values()]))[:max_words]
    if not kept:
        raise ValueError("No word would get a vector. Give more text, or word vectors for its language.")
    new_row: dict[int | None, int] = {row: place + 1 for place, row in enumerate(kept)}

    usual: dict[int, str] = {}
    for word, row in index.items():
        usual.setdefault(row, word)
    # A common word gets an id even without a vector, so that it does not fill windows with its bytes.
    spellings = dict.fromkeys(word for word, count in counts.most_common() if count >= _COMMON)
    spellings |= dict.fromkeys(word for word, row in seen.items() if row in new_row)
    for rank, (row, word) in enumerate(usual.items()):
        if row in new_row:
            spellings[word] = None
            if rank < _ALL_CASES:
                spellings |= dict.fromkeys([word.capitalize(), word.upper()])
    spellings |= dict.fromkeys(word for word, row in list(index.items())[: 2 * max_words] if row in new_row)
    spellings |= dict.fromkeys([_plain(word) for word in spellings])
    spellings |= dict.fromkeys([word.replace("'", "’") for word in spellings if "'" in word] + list("’‘“”"))

    rows = {word: new_row.get(find(word), UNKNOWN_ROW) for word in spellings}
    words = [word for word in rows if len(word.encode()) > 1 and split_words(word) == [word]]
    tables = _tables(words, rows)
    if source is not None:
        tables["vectors"] = np.concatenate([np.zeros_like(source.table[:1]), source.table[kept]])
    return Vocabulary(build_tokenizer(words), tables, learned=source is None)


def _plain(word: str) -> str:
    return word.lower().translate(_PLAIN_PUNCTUATION)


def _tables(words: list[str], rows: dict[str, int]) -> dict[str, NDArray[np.generic]]:
    ids = {chr(byte): FIRST_BYTE + byte for byte in range(128)}
    ids |= {word: FIRST_WORD + place for place, word in enumerate(words)}
    size = FIRST_WORD + len(words)
    row_of, lowercase = np.zeros(size, dtype=np.int32), np.arange(size, dtype=np.int32)
    spellings = np.zeros((size, SPELLING_BYTES), dtype=np.uint8)
    spellings[FIRST_BYTE : NEXT_BYTE - 1, 0] = spellings[NEXT_BYTE : FIRST_WORD - 1, 0] = np.arange(1, 256)
    for word, index in ids.items():
        row_of[index] = rows.get(word, UNKNOWN_ROW)
        lowercase[index] = ids.get(_plain(word), index)
        spelling = np.frombuffer(word.encode()[:SPELLING_BYTES], dtype=np.uint8)
        spellings[index, : len(spelling)] = spelling + 1
    return {"rows": row_of, "lowercase": lowercase, "spellings": spellings}
