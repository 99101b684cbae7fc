"""Signs of what kind of answer an English question asks for, and of what kind of thing a text holds.

They decide nothing. They are features, and the ranker has learned what each is worth.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache, reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

_AUXILIARY = "is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have|am"
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"

_ASKS_FOR_MAIL = r"\be-?mail(?: address| of\b|\W*$)|\b(?:what|which) e-?mail\b"
_ASKS_FOR_PHONE = r"\b(?:(?:tele)?phone|mobile|fax)(?: number| of\b)|\b(?:what|which|\w+['’]s) (?:tele)?phone\W*$"
_CONTACT_DETAILS = [
    (re.compile(_ASKS_FOR_MAIL, re.IGNORECASE), re.compile(r"\w@\w")),
    (re.compile(_ASKS_FOR_PHONE, re.IGNORECASE), re.compile(r"\d(?:[ ().-]{0,2}\d){5}")),
]
_QUESTION_CUES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bhow (?:many|much|big|large|old|far|high|fast)\b|\b(?:number|amount|size|percent\w*|port|version|code)\b",
        r"\b(?:max|min)(?:imum)?\b|\b(?:limit|cost|price|fee|rate|total|value)\b",
        r"\bhow (?:long|often|soon|quickly)\b|\b(?:days|hours|expires?|timeout)\b",
        r"\bwhen\b|\b(?:year|date|deadline|time)\b",
        r"\bwho(?:m|se)?\b",
        r"\bwhere\b",
        r"\b(?:address|url|link|(?:web)?site|contact|send|path|file|directory|folder|channel)\b",
        _ASKS_FOR_MAIL,
        _ASKS_FOR_PHONE,
        r"\b(?:flag|option|switch|setting|parameter|variable|directive|command|function|key)s?\b",
        r"\bdefaults?\b",
        r"\bwhy\b",
        rf"\bhow (?:to|{_AUXILIARY})\b",
        r"\bwhat (?:happens|if|should|do|can)\b|\b(?:difference|mean|purpose)\b",
        rf"^\W*(?:{_AUXILIARY})\b",
        r"\b(?:what|which) (?:are|were|kinds|types|\w{3,}s (?:are|do|can))\b|\b(?:list|steps)\b",
        r"\bwhat(?: is| was|['’]?s)\b",
        r"\bwhich\b",
        r"\b(?:what|which|who|whom|whose|when|where|why|how)\b",
        r"\b(?:i|my|we|our)\b",
    )
]
_WORD_CUES = [
    re.compile(pattern)
    for pattern in (
        r"\d",
        r"[$£€¥%]",
        r"\b(?:second|minute|hour|day|week|month|year)(?:s|ly)?\b|\b(?:daily|annual)",
        rf"\b(?:{_MONTH}|[A-Z][a-z]+day|1\d\d\d|20\d\d)\b",
        r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|once|twice|hundred|million)\b",
        r"[/\\#]\w|\w\.[a-z]{2}",
        r"\w@\w",
        r"(?<![\w-])--?\w|\w_\w|[a-z][A-Z]",
        r"\b[Dd]efault",
        r"\b(?:not|no|never|cannot|only|must)\b|n['’]t\b",
        r"\b(?:[Bb]ecause|[Ss]ince|so|due|[Tt]herefore)\b",
        r"\b(?:It|This|These|They|That|He|She|Yes|No)\b",
        r"\b(?:[Ss]ee|[Rr]efer)\b",
        r",$|^(?:and|or)$",
        r"^\W*[A-Z]",
    )
]
_CAPITAL = 1 << len(_WORD_CUES) - 1
_BITS = 1 << np.arange(len(_WORD_CUES))


def question_cues(question: str) -> list[bool]:
    return [cue.search(question) is not None for cue in _QUESTION_CUES]


def contact_cues(question: str, texts: list[str]) -> list[tuple[bool, bool]]:
    """For each text, whether it has, and whether it lacks, the e-mail address or phone number that is asked for."""
    wanted = [detail for asks, detail in _CONTACT_DETAILS if asks.search(question)]
    has = [any(detail.search(text) for detail in wanted) for text in texts]
    return [(found, bool(wanted) and not found) for found in has]


def text_cues(texts: Iterable[str]) -> NDArray[np.bool_]:
    """[texts, cues]: whether any word of each text shows each cue. The first word's capital does not count."""
    found = []
    for text in texts:
        first, *others = map(_word_cues, text.split() or [""])
        found.append(reduce(or_, others, first & ~_CAPITAL))
    return np.array(found)[:, None] & _BITS > 0


@lru_cache(maxsize=1 << 16)
def _word_cues(word: str) -> int:
    """A bit for each cue."""
    return sum(1 << bit for bit, cue in enumerate(_WORD_CUES) if cue.search(word))
