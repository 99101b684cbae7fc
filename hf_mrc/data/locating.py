"""Finding an answer in its context when the offset is wrong or missing."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from hf_mrc.text.sentences import LETTER, SENTENCE_END, words

_NEARBY = 200  # characters
_WORDS_PAST_CHANCE = 3  # so long an answer has a whole word in the middle, even if it was cut at both ends


class Location(NamedTuple):
    start: int
    end: int
    repair: str = ""
    """What had to be done, in words that follow a count."""


def locate(answer: str, offset: int | None, question: str, context: str) -> Location | None:
    """Where the answer is, or None if it is nowhere in the context."""
    stripped = answer.strip()
    if offset is not None:
        if context.startswith(answer, offset):
            offset += len(answer) - len(answer.lstrip())
        if context.startswith(stripped, offset):
            return Location(offset, offset + len(stripped))

    spans = next((found for pattern in _patterns(stripped) if (found := _spans(pattern, context))), None)
    if spans is None:
        return None
    if len(spans) == 1:
        return Location(*spans[0], "answers located in their context" if offset is None else "offsets repaired")
    if offset is None:
        asked = set(words(question))
        best = max(spans, key=lambda span: _closeness(asked, context, span))
        return Location(*best, "offsets guessed from the question, where the answer occurs more than once")
    for span in spans:
        if offset in _miscounts(context[: span[0]]):
            return Location(*span, "offsets repaired")
    nearest = min(spans, key=lambda span: abs(span[0] - offset))
    return Location(*nearest, "offsets guessed as the nearest place, where the answer occurs more than once")


def _patterns(answer: str) -> Iterator[str]:
    """The same case before any. A short answer may not lie inside a longer word, as "no" does in "knows"."""
    forms = dict.fromkeys([answer, unicodedata.normalize("NFC", answer), unicodedata.normalize("NFD", answer)])
    text = "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
    before, after = _like(answer[0]), _like(answer[-1])
    yield from (f"(?<!{before})(?:{text})(?!{after})", f"(?<!{before})(?i:{text})(?!{after})")
    if len(answer.split()) >= _WORDS_PAST_CHANCE:
        yield f"(?i:{text})"


def _like(character: str) -> str:
    """What would make one word with this character. A unit may follow a number, and a Korean particle a name."""
    if character.isdecimal():
        return r"\d"
    is_letter = re.match(LETTER, character) and not unicodedata.name(character, "").startswith("HANGUL")
    return rf"(?!\d){LETTER}" if is_letter else "(?!)"


def _spans(pattern: str, context: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(pattern, context)]


def _miscounts(before: str) -> set[int]:
    """The length of this text to tools that count UTF-16 units or bytes, or that saw other line ends."""
    windows_ends = before.count("\r\n")
    lengths = (
        len(before),
        *(len(before.encode(code, "replace")) // size for code, size in (("utf-16-le", 2), ("utf-8", 1))),
    )
    return {length + change for length in lengths for change in (0, -windows_ends, before.count("\n") - windows_ends)}


def _closeness(asked: set[str], context: str, span: tuple[int, int]) -> tuple[int, float]:
    """How many of the question's words are in the span's sentence, then how near to the span they are."""
    before, after = context[max(0, span[0] - _NEARBY) : span[0]], context[span[1] : span[1] + _NEARBY]
    own = SENTENCE_END.split(before)[-1] + " " + SENTENCE_END.split(after)[0]
    outward = (words(before)[::-1], words(after))
    nearness = sum(1 / distance for side in outward for distance, word in enumerate(side, 1) if word in asked)
    return len(asked.intersection(words(own))), nearness
