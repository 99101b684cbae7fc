"""Plain text, whose structure shows only in its lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from hf_mrc.parsing.blocks import Block, Content, table_row
from hf_mrc.parsing.source_map import MappedText, Segment
from hf_mrc.text.structure import COLUMN_GAP, blocks

_BULLET = re.compile(r"[-*+•◦▪●‣·\uf0b7>|]\s+|#{1,6}\s+")
_HEADING = re.compile(r"(?:\d{1,3}(?:\.\d{1,3})*\.?\s+)?[^\W\d_a-z][^\r\n\t.,;:!?。，：]{0,80}")
_NUMBERED_TITLE = re.compile(r"\d{1,3}(?:\.\d{1,3})*\.? +[A-Z][\w'’-]*(?:[,;]? (?:[A-Z][\w'’-]*|[a-z]{1,4}))*\.")
_TERMINAL_STYLING = re.compile(r"\x1b\[[\d;]*[mK]|.\x08")  # colour codes, and how `man` overprints bold letters
_HEADING_WORDS = 10
_HEADING_LEVEL = 6  # plain text does not show how its headings nest


def read_plain(text: str) -> Content:
    """The text as a terminal would show it."""
    edges = [0, *(edge for styling in _TERMINAL_STYLING.finditer(text) for edge in styling.span()), len(text)]
    shown = MappedText(Segment.of(text, *span) for span in zip(edges[::2], edges[1::2], strict=True))

    def in_text(piece: Segment) -> list[Segment]:
        return [piece] if piece.start < 0 else shown.part(piece.start, piece.end)

    found = plain_blocks(shown.text, 0, len(shown.text))
    return Content(text, [b._replace(segments=[part for each in b.segments for part in in_text(each)]) for b in found])


def plain_blocks(text: str, begin: int, finish: int) -> Iterator[Block]:
    spans = [(start, end) for start, end in blocks(text, begin, finish) if re.search(r"[^\W_]", text[start:end])]
    for (start, end), (next_start, next_end) in pairwise([*spans, (finish, finish)]):
        bullet = _BULLET.match(text, start, end)
        start = bullet.end() if bullet else start
        line = text[start:end]
        is_row = not re.search(r"[\r\n]", line) and (gaps := list(COLUMN_GAP.finditer(text, start, end)))
        if is_row:
            edges = [start, *(edge for gap in gaps for edge in gap.span()), start + len(line.rstrip("| "))]
            yield table_row([[Segment.of(text, *cell)] for cell in zip(edges[::2], edges[1::2], strict=True)])
            continue
        marked = bool(bullet and bullet[0].startswith("#"))
        # A short line that is not a sentence, above a longer block
        is_title = _HEADING.fullmatch(line) or _NUMBERED_TITLE.fullmatch(line)
        looks_it = not bullet and is_title and len(line.split()) <= _HEADING_WORDS
        is_heading = marked or (looks_it and next_end - next_start > 2 * len(line))
        yield Block([Segment.of(text, start, end)], level=_HEADING_LEVEL if is_heading else 0)
