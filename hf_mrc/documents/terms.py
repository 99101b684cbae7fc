"""Search terms: the stems of a text's words, without case or accents, for any script."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

import Stemmer

from hf_mrc.text.scripts import UNSPACED, character_class, is_unspaced

_UNSPACED = character_class(UNSPACED)
_FLAG = r"-(?<![\w-]-)[A-Za-z]\b(?!-)"  # -r and -R are neither the letter r nor each other
_WORD = re.compile(rf"{_FLAG}|[^\W{_UNSPACED}]+(?:[-'’][^\W{_UNSPACED}]+)*|[{_UNSPACED}]+")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)$", re.IGNORECASE)
_BETWEEN_PARTS = re.compile(r"[-_'’]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=[A-Za-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")


def find_words(text: str) -> list[str]:
    """The words of a text. In a script without spaces, such as Chinese, a whole run of characters is one."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _WORD.findall(text)


def stems_of(word: str) -> list[str]:
    """The terms of one word.

    `parties` gives `parti`. `maxRetries` and `max_retries` give `max`, `retri` and the whole, `maxretri`. A script
    without spaces gives each character, and each pair of neighbours.
    """
    if word.startswith("-"):
        return [word]
    if is_unspaced(word[0]):
        return [*word, *map("".join, pairwise(word))]
    if word.isalpha() and word[1:].islower():  # most words
        return [_stemmer().stemWord(word.lower())]
    parts = [part.lower() for part in _BETWEEN_PARTS.split(_CONTRACTION.sub("", word)) if part]
    if len(parts) > 1:
        parts.append("".join(parts))
    return _stemmer().stemWords(parts)


def _stemmer() -> Stemmer.Stemmer:
    return Stemmer.Stemmer("english", 0)  # threads cannot share one, and it is cheap to make
