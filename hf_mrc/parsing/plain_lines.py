"""The lines of a plain text, and which of them were wrapped from one paragraph."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hf_mrc.parsing.source_map import Segment
from hf_mrc.parsing.typography import BULLET, ITEM_NUMBER, NAME_AND_VALUE, are_named_values, ends_sentence, is_unspaced

_LINE = re.compile(r"([^\S\r\n\f\u2028\u2029]*)([^\r\n\f\u2028\u2029]*)(?:\r\n|.|$)", re.DOTALL)
_LONGEST_RUN = 2000  # lines, which bounds the memory for a text with no empty line
_NARROWEST, _FULL_LINE = 40, 60  # characters


class Line(NamedTuple):
    """A line without the white space round it."""

    text: str
    start: int
    indent: int

    @property
    def right(self) -> int:
        return self.indent + len(self.text)

    def after(self, count: int) -> Line:
        """The line without its first characters."""
        return Line(self.text[count:], self.start + count, self.indent + count)

    def segment(self, start: int = 0, end: int | None = None) -> Segment:
        text = self.text[start:end]
        return Segment(text, self.start + start, self.start + start + len(text))


def runs_of_lines(text: str) -> Iterator[list[Line]]:
    """The groups of lines that empty lines separate."""
    run: list[Line] = []
    for found in _LINE.finditer(text):
        if found[2]:
            run.append(Line(found[2].rstrip(), found.start(2), len(found[1].expandtabs())))
        if run and (not found[2] or len(run) == _LONGEST_RUN):
            yield run
            run = []
    if run:
        yield run


def wrapping_width(run: Sequence[Line]) -> int:
    return max(_NARROWEST, *(line.right for line in run))


def is_full(above: Line, below: Line, width: int) -> bool:
    """Whether the lower line's first word would hardly have fitted on the upper line."""
    reach = above.right + 1 + len(below.text[:_FULL_LINE].split()[0])
    if ends_sentence(above.text):
        return reach >= 0.9 * width and width <= 2 * _FULL_LINE
    return reach >= min(0.75 * width, _FULL_LINE)


def is_wrapped(above: Line, below: Line, width: int) -> bool:
    """Whether the lower line goes on with the upper one's text."""
    if are_named_values(above.text, below.text):
        return False
    if above.right < _NARROWEST and below.text[0].isupper() and NAME_AND_VALUE.match(below.text):  # under a title
        return False
    if BULLET.match(below.text) or below.text.startswith("# "):
        return False
    if ITEM_NUMBER.match(below.text):  # unless a sentence happens to wrap before a number
        return is_full(above, below, width) and above.text[-1].isalpha() and not ITEM_NUMBER.match(above.text)
    if is_unspaced(above.text[-1]):
        return len(above.text) >= max(10, len(below.text) - 2) and not ends_sentence(above.text)
    is_mid_sentence = below.text[0].islower() and above.text.count(" ") >= 3 and not ends_sentence(above.text)
    return is_full(above, below, width) or (is_mid_sentence and above.indent == below.indent)
