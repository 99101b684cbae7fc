"""A shortcut to a reader's tokens for text in the Latin alphabet.

The tokenizer keeps an alignment for every byte, which takes a tenth of an int8 answer's time. For these characters,
Python's own `re` finds the same words, and the rest is a lookup.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import accumulate

import numpy as np
from tokenizers import Tokenizer

from hf_mrc.text.layout import FIRST_BYTE, NEXT_BYTE
from hf_mrc.text.splitting import in_byte_symbols, word_pattern
from hf_mrc.text.tokens import Ints, Tokens

_LETTERS = "A-Za-zÀ-ÖØ-öø-ž"
_OTHER_CHARACTER = re.compile(f"[^ -~\t\n\r\xa0{_LETTERS}¡£§©«®°±·»¿×–—‘’“”„•…€−]")
_WORD = re.compile(f"({word_pattern(letter=f'[{_LETTERS}]', digit='[0-9]')})")


def is_latin(text: str) -> bool:
    return not _OTHER_CHARACTER.search(text)


def tokenize_latin(tokenizer: Tokenizer, text: str) -> Tokens:
    """What `tokenize` gives, if the text `is_latin` and the tokenizer `has_standard_rules`."""
    parts = _WORD.split(text)  # a gap, a word, a gap, and so on
    edges = list(accumulate(map(len, parts)))
    words, starts, ends = parts[1::2], edges[:-1:2], edges[1::2]
    spelled = words if text.isascii() else [word if word.isascii() else in_byte_symbols(word) for word in words]
    ids = list(map(tokenizer.token_to_id, spelled))
    begins_word = [True] * len(ids)
    for index in reversed([index for index, found in enumerate(ids) if found is None]):
        word, token = words[index], slice(index, index + 1)
        first, *rest = word.encode()
        characters = [at for at, character in enumerate(word, starts[index]) for _ in character.encode()]
        ids[token] = [FIRST_BYTE + first, *(NEXT_BYTE + byte for byte in rest)]
        starts[token], ends[token] = characters, [at + 1 for at in characters]
        begins_word[token] = [True] + [False] * len(rest)
    return Tokens(_ints(ids), _ints(starts), _ints(ends), np.fromiter(begins_word, bool))


def _ints(values: Iterable[int | None]) -> Ints:
    return np.fromiter(values, np.int64)
