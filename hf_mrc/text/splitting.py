"""What a word is, and the plain `tokenizers.Tokenizer` that gives a word one id or spells it in bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

from hf_mrc.text.layout import CLS, SEP, SPECIAL_TOKENS
from hf_mrc.text.scripts import UNSPACED, character_class


def word_pattern(letter: str, digit: str, within_word: str = "", after_symbol: str = "") -> str:
    """A regular expression for one word, from those for its characters. The last two add the marks."""
    return "|".join(
        [
            rf"{letter}{within_word or letter}{{0,63}}",  # a cap on a word's length lets every word fit a window
            rf"{digit}{{1,32}}(?:[.,]{digit}{{1,16}}){{0,6}}(?:(?i:st|nd|rd|th|s)(?!{letter}))?",  # 1,000.5 19th 1990s
            rf"['’](?i:s|t|d|m|re|ve|ll)(?!{letter})",
            rf"\S{after_symbol}",  # a symbol, or one character of a script without spaces
        ]
    )


_LETTER = rf"[\p{{L}}&&[^{character_class(UNSPACED)}]]"
_LETTER_OR_MARK = rf"(?:{_LETTER}|[\p{{M}}\x{{200C}}\x{{200D}}])"  # joiners belong to Persian and Indic words
_WORD = word_pattern(_LETTER, r"\p{N}", _LETTER_OR_MARK, r"\p{M}{0,16}")
_SPLITTER = pre_tokenizers.Split(Regex(_WORD), behavior="removed", invert=True)

_UNSPACED = f"[{character_class(UNSPACED)}\u3001-\u303f\uff01-\uff65]"
_SELDOM_WRITTEN = "|".join(
    [
        r" (?=[.,;:!?%)\]}”°](?:\s|$))",
        r"(?<=[(\[{“$£€¥#°])(?<!\S.) ",
        r" (?=['’](?i:s|t|d|m|re|ve|ll)\b)",
        r"(?<=\w) (?=[-–/@_] \w)|(?<=\w [-–/@_]) (?=\w)",
        r"(?<=\b\w \.) (?=\w \.)",  # initials
        r"(?<=\d :) (?=\d\d\b)",
        rf"(?<={_UNSPACED}) (?={_UNSPACED}|\d)|(?<=\d) (?={_UNSPACED})",
    ]
)


def _byte_symbols() -> list[str]:
    """The printable character by which `ByteLevel` writes each byte: itself if it can be, else the next spare one."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    spare = (symbol for symbol in alphabet if ord(symbol) > 255)
    return [chr(byte) if chr(byte) in alphabet else next(spare) for byte in range(256)]


_BYTE_SYMBOLS = _byte_symbols()


@lru_cache(maxsize=1 << 13)
def in_byte_symbols(word: str) -> str:
    """A word as the vocabulary holds it."""
    return word if word.isascii() and word.isprintable() else word.encode().decode("latin-1").translate(_BYTE_SYMBOLS)


def _pre_tokenizer() -> pre_tokenizers.Sequence:
    return pre_tokenizers.Sequence([_SPLITTER, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])


def has_standard_rules(tokenizer: Tokenizer) -> bool:
    """Whether a reader's tokenizer still finds words as `build_tokenizer` made it do."""
    return (
        tokenizer.normalizer is None
        and tokenizer.pre_tokenizer is not None
        and tokenizer.pre_tokenizer.__getstate__() == _pre_tokenizer().__getstate__()
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )


def split_words(text: str) -> list[str]:
    return [word for word, _ in words_with_offsets(text)]


def words_with_offsets(text: str) -> list[tuple[str, tuple[int, int]]]:
    return _SPLITTER.pre_tokenize_str(text)


def usual_spacing(words: str) -> str:
    """Words with a space between each two, less the spaces that are seldom written: `U . S .` becomes `U.S.`"""
    return re.sub(_SELDOM_WRITTEN, "", words)


def build_tokenizer(words: Iterable[str]) -> Tokenizer:
    """A tokenizer that numbers these distinct words of two bytes or more from `FIRST_WORD` on."""
    tokens = [*SPECIAL_TOKENS, *_BYTE_SYMBOLS, *(f"##{symbol}" for symbol in _BYTE_SYMBOLS)]
    tokens += map(in_byte_symbols, words)
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], continuing_subword_prefix="##", ignore_merges=True))
    tokenizer.pre_tokenizer = _pre_tokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", pair="[CLS] $A [SEP] $B:1 [SEP]:1", special_tokens=[("[CLS]", CLS), ("[SEP]", SEP)]
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.WordPiece(prefix="##", cleanup=False),
            decoders.Replace(" ", _BYTE_SYMBOLS[ord(" ")]),
            decoders.ByteLevel(),
        ]
    )
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS))
    return tokenizer
