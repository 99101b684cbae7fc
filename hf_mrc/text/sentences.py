"""Sentences and words by plain rules, for cropping text and for comparing it with a question."""

from __future__ import annotations

import re
from itertools import pairwise

from hf_mrc.text.scripts import UNSPACED, character_class

LETTER = rf"[^\W{character_class(UNSPACED)}]"
"""A letter or digit of a script that puts spaces between its words."""
_BEFORE_A_SPACE, _WITHOUT_A_SPACE = ".!?", "。！？।"
SENTENCE_MARKS = _BEFORE_A_SPACE + _WITHOUT_A_SPACE
CLOSERS = "\"'”’)）」』\\]"
"""What may stand between a sentence's mark and its end. Both go inside a regular expression's square brackets."""
SENTENCE_END = re.compile(
    rf"""
    [{SENTENCE_MARKS}\n]  # one of these comes first, so that the rest is seldom tried
    (?: (?<=[{_BEFORE_A_SPACE}])
        (?<!\b[A-Z]\.) (?<!\b[A-Z][a-z]\.) (?<!\b(?:e\.g|i\.e)\.) (?<!\bvs\.) (?<!\bv\.)  # not J. or Dr.
        [{CLOSERS}]* \s+ (?![a-z\s])
      | (?<=[{_WITHOUT_A_SPACE}]) [{CLOSERS}]* \s*
      | (?<=\n) \s*\n\s*
    )""",
    re.VERBOSE,
)
_WORD = re.compile(rf"{LETTER}+|[{character_class(UNSPACED)}]")
_STEM = 4


def words(text: str) -> list[str]:
    """The lower-cased words of a text, roughly, for measuring overlap."""
    return _WORD.findall(text.lower())


def size(text: str) -> int:
    """The length in bytes of UTF-8, which compares across scripts better than characters or words do."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def sentences(text: str) -> list[tuple[int, int]]:
    """Consecutive spans that cover the text, each about a sentence with the space after it."""
    cuts = [0, *(match.end() for match in SENTENCE_END.finditer(text) if match.end() < len(text)), len(text)]
    return list(pairwise(cuts))


def overlap(question: str, text: str) -> int:
    """How much of the question the text repeats. Long words count for more, since they tend to be rarer."""
    stems = {word[:_STEM] for word in words(text)}
    return sum(len(word) for word in set(words(question)) if word[:_STEM] in stems)


def sentence_around(text: str, start: int, end: int, reach: int) -> tuple[int, int]:
    """The sentences that hold `text[start:end]`, without outer spaces, and at most `reach` characters on each side."""
    low, high = max(0, start - reach), min(len(text), end + reach)
    cuts = [low, *(match.end() for match in SENTENCE_END.finditer(text, low, high)), high]
    begin, finish = max(cut for cut in cuts if cut <= start), min(cut for cut in cuts if cut >= end)
    return start - len(text[begin:start].lstrip()), end + len(text[end:finish].rstrip())
