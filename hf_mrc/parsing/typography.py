"""The signs of structure that PDF and plain text share, since both come as printed lines with no markup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from hf_mrc.parsing.inline import visible_parts
from hf_mrc.parsing.source_map import Segment
from hf_mrc.text.scripts import UNSPACED, character_class
from hf_mrc.text.sentences import CLOSERS, SENTENCE_MARKS

BULLET = re.compile(r"[-*+–—]\s+|[•◦▪▫■□●○‣⁃·∙➢►✓\uf0a7\uf0b7\uf0d8\uf0fc]\s*")
ITEM_NUMBER = re.compile(r"(?:\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]|\([A-Z]\)|\d{1,3}(?:\.\d{1,3})+\.?|\[\d{1,3}\])\s+")
SECTION_NUMBER = re.compile(r"(\d{1,3}(?:\.\d{1,3})*|[A-Z](?:\.\d{1,3})+)\.?\s+(?=\D)")
NAME_AND_VALUE = re.compile(r"[^\W\d_][\w()/'’.-]{0,24}(?: [\w()/'’.-]{1,20}){0,3}(?::\s+\S|：)")
CONTENTS_TITLE = re.compile(
    r"(?:[\dA-Z]{1,3}\.? |(?:table|list) of |\w+ (?:and \w+ )?(?=index))?"
    r"(?:contents|index|(?<=of )(?:tables|figures)|inhalt(?:sverzeichnis)?|sommaire|[ií]ndice|目 ?[录錄次]|索 ?引)",
    re.IGNORECASE,
)
OPTION = re.compile(r"--?[^\s-]")

_SENTENCE_END = re.compile(f"[{SENTENCE_MARKS}:：][{CLOSERS}]*$")  # a colon, too, may end a paragraph
_LEADER = re.compile(r"(?:[.·…] ?){4}\s{0,4}(?:\d{1,4}|[ivxlc]{1,6})(?:, ?\d{1,4}){0,20}$")
_UNSPACED = re.compile(f"[{character_class(UNSPACED)}\u3000-\u303f\uff00-\uff65]")
_SINGLY_SPACED = re.compile(r"\S+(?: \S+)*\s?")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]+)-[ \t]*\r?\n\s*([^\W\d_]+)")
_ADDRESS = re.compile(r"[@/\\_=]|\w\.\w|^\W*--?\w")
_CUT_ADDRESS = re.compile(r"(?:://|www\.|@)\S*[/.@_=?&#-]$|\w@$|https?:/{0,2}$")


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-6:]))


def are_named_values(above: str, below: str) -> bool:
    """Whether two lines each have the form `Name: value`, and so stay apart."""
    return above[0].islower() == below[0].islower() and all(map(NAME_AND_VALUE.match, (above, below)))


def is_contents_line(text: str) -> bool:
    """Whether a row of dots leads to a page number, as in a table of contents or an index."""
    return text[-1:].isalnum() and bool(_LEADER.search(text[-80:]))


def is_unspaced(character: str) -> bool:
    """Whether the character is of a script that wraps between any two characters, such as Chinese."""
    return bool(_UNSPACED.match(character))


def section_depth(title: str) -> int:
    """2 for `3.1 Fees`, and 0 for a title with no number."""
    number = SECTION_NUMBER.match(title)
    return number[1].count(".") + 1 if number else 0


class LineJoiner:
    """Joins wrapped lines. The document's own spelling tells a word's hyphen from one that the typesetter added."""

    def __init__(self, text: str) -> None:
        self._text = text

    def joined(self, lines: Sequence[Segment]) -> list[Segment]:
        """Wrapped lines as one, with single spaces."""
        segments: list[Segment] = []
        for index, (text, start, _) in enumerate(lines):
            if index + 1 < len(lines):
                dropped, between = self._joint(text, lines[index + 1].text)
                text = text[: len(text) - dropped] + between
            if "  " not in text and "\t" not in text:
                segments += visible_parts(Segment(text, start, start + len(text)))
                continue
            for words in _SINGLY_SPACED.finditer(text):
                segments += visible_parts(
                    Segment(words[0].replace("\t", " "), start + words.start(), start + words.end())
                )
        return segments

    def _joint(self, above: str, below: str) -> tuple[int, str]:
        """How many characters to drop from the end of the upper line, and what to put between the two."""
        last, first = above[-200:].rsplit(None, 1)[-1], below[:200].split(None, 1)[0]
        if last.endswith("\xad") or (last.endswith("\u2010") and self._adds_unicode_hyphens):
            return 1, ""
        if last[-1] in "-\u2010" and last.strip("-"):
            if first in ("and", "or", "nor", "und", "oder"):  # "pre- and post-war"
                return 0, " "
            return int(self._is_added_hyphen(last[:-1], first)), ""
        if is_unspaced(last[-1]) or is_unspaced(first[0]) or (last[-1] in "–—" and len(last) > 1):
            return 0, ""
        return 0, "" if _continues_address(last, first) else " "

    def _is_added_hyphen(self, last: str, first: str) -> bool:
        before, after = _WORD.match(last[::-1]), _WORD.match(first)
        if not before or not after:
            return False
        left, right = before[0].split("-")[0][::-1], after[0].split("-")[0]
        if self._words[f"{left}-{right}".lower()] > self._words[(left + right).lower()]:
            return False
        if (left + right).lower() in self._words:
            return True
        if _ADDRESS.search(last + first) or right[0].isupper() != left[-1].isupper() or len(left) == 1:
            return False
        # Each half was counted once, at this very break.
        are_words = all(len(half) > 2 and self._words[half.lower()] > 1 for half in (left, right))
        return self._adds_hyphens and not are_words

    @cached_property
    def _words(self) -> Counter[str]:
        return Counter(word[0].lower() for word in _WORD.finditer(self._text))

    @cached_property
    def _adds_hyphens(self) -> bool:
        """Whether a fair share of the words that are broken at a line's end stand elsewhere with no hyphen."""
        known = [(broken[1] + broken[2]).lower() in self._words for broken in _BROKEN_WORD.finditer(self._text)]
        return sum(known) > len(known) / 5

    @cached_property
    def _adds_unicode_hyphens(self) -> bool:
        """`man` breaks words with U+2010, and writes their own hyphens in ASCII."""
        return self._text.count("\u2010") < 2 * len(re.findall("\u2010\r?\n", self._text))


def _continues_address(last: str, first: str) -> bool:
    """Whether a web or e-mail address runs on from one line's last word to the next line's first."""
    if not _CUT_ADDRESS.search(last):
        return False
    if last[-1] == ".":
        return first[0].islower() or (first[0].isdigit() and "/" in first)
    return last[-1] != "/" or last.endswith("//") or bool(re.search(r"[/_#=-]|\w\.\w", first))
