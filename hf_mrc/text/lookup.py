"""A shortcut to a reader's tokens: find the words, and look each one up.

The tokenizer keeps an alignment for every byte, which takes a tenth of an int8 answer's time. In the Latin alphabet,
Python's own `re` finds the same words.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np

from hf_mrc.text.layout import FIRST_BYTE, NEXT_BYTE
from hf_mrc.text.splitting import in_byte_symbols, word_pattern, words_with_offsets
from hf_mrc.text.tokens import Ints, Tokens, without_surrogates

TokenToId = Callable[[str], int | None]

_LETTERS = "A-Za-zÀ-ÖØ-öø-ž"
_OTHER_CHARACTER = re.compile(f"[^ -~\t\n\r\xa0{_LETTERS}¡£§©«®°±·»¿×–—‘’“”„•…€−]")
_WORD = re.compile(f"({word_pattern(letter=f'[{_LETTERS}]', digit='[0-9]')})")


def is_latin(text: str) -> bool:
    return not _OTHER_CHARACTER.search(text)


def look_up_words(token_to_id: TokenToId, text: str) -> Tokens:
    """What `tokenize` gives, for a tokenizer that `has_standard_rules` and has this vocabulary."""
    words, offsets = _find_words(text)
    spelled = words if text.isascii() else [word if word.isascii() else in_byte_symbols(word) for word in words]
    ids = list(map(token_to_id, spelled))
    if None in ids:
        return _spell_unknown(words, ids, offsets)
    return Tokens(np.fromiter(ids, np.int64), offsets[:, 0], offsets[:, 1], np.ones(len(ids), bool))


def _find_words(text: str) -> tuple[list[str], Ints]:
    """The words, and [words, 2]: where each starts and ends."""
    if is_latin(text):
        parts = _WORD.split(text)  # a gap, a word, a gap, and so on
        return parts[1::2], np.fromiter(map(len, parts), np.int64).cumsum()[:-1].reshape(-1, 2)
    found = words_with_offsets(without_surrogates(text))
    offsets = np.fromiter([offset for _, span in found for offset in span], np.int64)
    return [word for word, _ in found], offsets.reshape(-1, 2)


def _spell_unknown(words: list[str], ids: Sequence[int | None], offsets: Ints) -> Tokens:
    """The tokens of these words. One that has no id takes a token for each of its bytes."""
    tokens, (starts, ends), begins_word = list(ids), offsets.T.tolist(), bytearray([True]) * len(ids)
    for index in reversed([index for index, found in enumerate(ids) if found is None]):
        word, token = words[index], slice(index, index + 1)
        first, *rest = word.encode()
        characters = [at for at, character in enumerate(word, starts[index]) for _ in character.encode()]
        tokens[token] = [FIRST_BYTE + first, *(NEXT_BYTE + byte for byte in rest)]
        starts[token], ends[token] = characters, [at + 1 for at in characters]
        begins_word[index + 1 : index + 1] = bytes(len(rest))
    columns = np.fromiter(tokens + starts + ends, np.int64).reshape(3, -1)
    return Tokens(columns[0], columns[1], columns[2], np.frombuffer(begins_word, bool))
