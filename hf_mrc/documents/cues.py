"""Signs of what kind of answer an English question asks for, and of what kind of thing a text holds.

They decide nothing. They are features, and the ranker has learned what each is worth.
"""

from __future__ import annotations

import re

_AUXILIARY = "is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have|am"
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"

_QUESTION_CUES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bhow (?:many|much|big|large|old|far|high|fast)\b|\b(?:number|amount|size|percent\w*|port|version|code)\b",
        r"\b(?:max|min)(?:imum)?\b|\b(?:limit|cost|price|fee|rate|total|value)\b",
        r"\bhow (?:long|often|soon|quickly)\b|\b(?:days|hours|expires?|timeout)\b",
        r"\bwhen\b|\b(?:year|date|deadline|time)\b",
        r"\bwho(?:m|se)?\b",
        r"\bwhere\b",
        r"\b(?:e-?mail|address|url|link|site|contact|phone|path|file|directory|folder|channel)\b",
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
_TEXT_CUES = [
    re.compile(pattern)
    for pattern in (
        r"\d",
        r"[$£€¥%]",
        r"\b(?:second|minute|hour|day|week|month|year)(?:s|ly)?\b|\b(?:daily|annual)",
        rf"\b(?:{_MONTH}|[A-Z][a-z]+day|1\d\d\d|20\d\d)\b",
        r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|once|twice|hundred|million)\b",
        r"[@/\\#]\w|\w\.[a-z]{2}",
        r"(?<![\w-])--?\w|\w_\w|[a-z][A-Z]",
        r"[a-z,] [A-Z]|^[A-Z]\w+ [A-Z]",
        r"\b[Dd]efault",
        r"\b(?:not|no|never|cannot|only|must)\b|n['’]t\b",
        r"\b(?:because|since|so that|in order|due to)\b",
        r"^(?:It|This|These|They|That|He|She|Yes|No)\b",
        r"\b(?:[Ss]ee|refer to|more information)\b",
    )
]


def question_cues(question: str) -> list[bool]:
    return [cue.search(question) is not None for cue in _QUESTION_CUES]


def text_cues(text: str) -> list[bool]:
    return [cue.search(text) is not None for cue in _TEXT_CUES]
