"""What an index keeps for each passage: its text, its terms and its vector, as bytes that are quick to join."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hf_mrc.documents.chunking import cut_passages
from hf_mrc.documents.outline import TITLES
from hf_mrc.documents.passage import Passage
from hf_mrc.documents.vectors import vocabulary
from hf_mrc.parsing.blocks import Content, Kind
from hf_mrc.text.sentences import size

TITLE, OUTER_HEADINGS, NEAREST_HEADING, CONTEXT, FIRST_SENTENCE = range(5)
"""A passage's terms come in units. These are the first, and each sentence is one more."""
NO_SENTENCE = -1
_EXTENSION = re.compile(r"\.[a-zA-Z]\w{0,7}(?:\.gz)?$")
_DIGIT = re.compile(r"\d")


class Column(IntEnum):
    """The columns of `Entry.units`."""

    TERMS = 0
    """How many terms the unit has, with the 0 that ends it."""
    SIZE = 1
    KIND = 2
    """A sentence's `Kind`, or `NO_SENTENCE`."""
    STARTS_BLOCK = 3
    INTRODUCTION = 4
    """The unit that introduces its list or table, or else `CONTEXT`."""
    IN_SECTION = 5
    """How many sentences come before it under its heading."""
    HAS_LIST = 6
    IS_QUESTION = 7
    UNDER_TERM = 8
    HAS_DIGIT = 9


class Entry(NamedTuple):
    key: int
    """The same for passages with the same text, headings and title. The search holds each key once."""
    summary: bytes
    """Eight bytes that are the same for passages of the same text and headings, then the vector in int8."""
    terms: bytes
    """Each unit's terms and a 0, in uint32."""
    units: bytes
    """A row of `Column`s for each unit, in int32."""
    passage: bytes


def make_entries(content: Content, name: str) -> Iterator[Entry]:
    """An entry for each passage of a document. The names of its file and its folder count as a title."""
    words = vocabulary()
    title = words.terms(f"{_names(name)} {content.title[:200]}")
    section, in_section = None, 0
    for passage in cut_passages(content, name):
        if passage.headings != section:
            section, in_section = passage.headings, 0
        *outer, nearest = [heading.text for heading in passage.headings] or [""]
        texts = [" ".join(outer), nearest, passage.context, *(passage.text[s.start : s.end] for s in passage.sentences)]
        units = [title, *map(words.terms, texts)]
        rows = [(len(unit) + 1, 0, NO_SENTENCE, 1, CONTEXT, 0, 0, 0, 0, 0) for unit in units[:FIRST_SENTENCE]]
        under_term, block = bool(section) and section[-1].kind == Kind.TERM, -1
        for sentence, text, unit in zip(passage.sentences, texts[CONTEXT:], units[FIRST_SENTENCE:], strict=True):
            introduction = FIRST_SENTENCE + sentence.introduction if sentence.introduction >= 0 else CONTEXT
            shape = len(unit) + 1, size(text), sentence.kind, sentence.block != block, introduction, in_section
            rows.append((*shape, sentence.list_end > 0, text[-1] in "?？", under_term, bool(_DIGIT.search(text))))
            block, in_section = sentence.block, in_section + (sentence.kind not in TITLES)

        terms = np.array([term for unit in units for term in (*unit, 0)], np.uint32)
        vector = np.rint(127 * words.embed(terms)).astype(np.int8)
        digest = _digest(passage)
        key = int.from_bytes(hashlib.blake2b(digest + terms.tobytes(), digest_size=8).digest(), "big") >> 1
        yield Entry(
            key, digest + vector.tobytes(), terms.tobytes(), np.array(rows, np.int32).tobytes(), passage.to_bytes()
        )


def _digest(passage: Passage) -> bytes:
    text = f"{passage.section}\n{passage.context}\n{passage.text}"
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()


def _names(name: str) -> str:
    path = Path(name)
    return f"{path.parent.name} {_EXTENSION.sub('', path.name)}"
