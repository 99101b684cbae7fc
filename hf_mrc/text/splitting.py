"""What a word is, and the plain `tokenizers.Tokenizer` that gives a word one id or spells it in bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

from hf_mrc.text.layout import CLS, SEP, SPECIAL_TOKENS
from hf_mrc.text.scripts import UNSPACED, character_class

_LETTER = rf"[\p{{L}}&&[^{character_class(UNSPACED)}]]"
_WORD = "|".join(
    [
        # A cap on a word's length lets every word fit a window. Joiners belong to Persian and Indic words.
        rf"{_LETTER}(?:{_LETTER}|[\p{{M}}\x{{200C}}\x{{200D}}]){{0,63}}",
        rf"\p{{N}}{{1,32}}(?:[.,]\p{{N}}{{1,16}}){{0,6}}(?:(?i:st|nd|rd|th|s)(?!{_LETTER}))?",  # 1,000.5  19th  1990s
        rf"['’](?i:s|t|d|m|re|ve|ll)(?!{_LETTER})",
        r"\S\p{M}{0,16}",  # a symbol, or one character of a script without spaces
    ]
)
_SPLITTER = pre_tokenizers.Split(Regex(_WORD), behavior="removed", invert=True)

_UNSPACED = f"[{character_class(UNSPACED)}\u3001-\u303f\uff01-\uff65]"
_SELDOM_WRITTEN = re.compile(
    "|".join(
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
)


def _byte_symbols() -> list[str]:
    """The printable character by which `ByteLevel` writes each byte: itself if it can be, else the next spare one."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    spare = (symbol for symbol in alphabet if ord(symbol) > 255)
    return [chr(byte) if chr(byte) in alphabet else next(spare) for byte in range(256)]


_BYTE_SYMBOLS = _byte_symbols()


def split_words(text: str) -> list[str]:
    return [word for word, _ in _SPLITTER.pre_tokenize_str(text)]


def usual_spacing(words: str) -> str:
    """Words with a space between each two, less the spaces that are seldom written: `U . S .` becomes `U.S.`"""
    return _SELDOM_WRITTEN.sub("", words)


def build_tokenizer(words: Iterable[str]) -> Tokenizer:
    """A tokenizer that numbers these distinct words of two bytes or more from `FIRST_WORD` on."""
    tokens = [*SPECIAL_TOKENS, *_BYTE_SYMBOLS, *(f"##{symbol}" for symbol in _BYTE_SYMBOLS)]
    tokens += ["".join(_BYTE_SYMBOLS[byte] for byte in word.encode()) for word in words]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], continuing_subword_prefix="##", ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [_SPLITTER, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    )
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
