"""Telling what an e-mail says from what it quotes of earlier messages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from hf_mrc.parsing.blocks import QUOTED_HEADING, Block, Kind
from hf_mrc.parsing.html import read_html
from hf_mrc.parsing.plain import read_plain
from hf_mrc.parsing.source_map import Segment

_QUOTED = Block([Segment.inserted(QUOTED_HEADING)], Kind.HEADING, 2)
_MARKS = re.compile(r"(?:> ?)+(?!=)(?<!^>(?=\d))")  # but ">5 kg" is a comparison
_BLOCKQUOTE = re.compile(r"<(/?)blockquote\b([^<>]*)>", re.IGNORECASE)
_ATTRIBUTION = re.compile(r"(?s)On .{5,250}\swrote:")
# Outlook marks no lines. It puts the earlier message last, below this.
_EARLIER_HEADER = re.compile(r"(?s)-+ ?Original Message ?-+|From: .{1,200}\sSent: ")

Marked = tuple[Block, bool]
"""A block, and whether it is quoted."""


def read_body(text: str, is_html: bool, subject: Block, seen: set[str]) -> Iterator[Block]:
    """Parse a body, with its quotations under a heading that says so. Those that were `seen` before are left out."""
    follows_quotation = False
    for is_quoted, group in groupby(_marked_blocks(text, is_html), lambda marked: marked[1]):
        blocks = [block for block, _ in group]
        if is_quoted:
            blocks = [block for block in blocks if _unspaced(block) not in seen]
            if all(_ATTRIBUTION.fullmatch(block.text) for block in blocks):
                continue
            yield _QUOTED
        elif follows_quotation:
            yield subject  # which ends the quotation's section
        follows_quotation = is_quoted
        seen.update(map(_unspaced, blocks))
        yield from (_lowered(block, 1 + is_quoted) for block in blocks)


def _marked_blocks(text: str, is_html: bool) -> Iterator[Marked]:
    parts, read = (_html_parts(text), read_html) if is_html else (_plain_parts(text), read_plain)
    marked = [(block, is_quoted) for part, is_quoted in parts for block in read(part).blocks]
    is_earlier = False
    for index, (block, is_quoted) in enumerate(marked):
        is_earlier |= not is_quoted and bool(
            _EARLIER_HEADER.match(" ".join(near.text for near, _ in marked[index : index + 2]))
        )
        yield block, is_quoted or is_earlier or bool(_ATTRIBUTION.fullmatch(block.text))


def _plain_parts(text: str) -> Iterator[tuple[str, bool]]:
    """The runs of lines that have as many `>` marks, without the marks, and whether they had any."""
    lines = ((_count_marks(line), line) for line in text.splitlines(keepends=True))
    for marks, run in groupby(lines, lambda line: line[0]):
        yield "".join(_MARKS.sub("", line, count=1) if marks else line for _, line in run), marks > 0


def _count_marks(line: str) -> int:
    marks = _MARKS.match(line)
    return marks[0].count(">") if marks and not line.startswith(">From ") else 0  # as a mailbox escapes "From "


def _html_parts(html: str) -> Iterator[tuple[str, bool]]:
    """The HTML cut round each `<blockquote>` that a mail program wrote, and whether the part is one."""
    start = depth = 0
    for tag in _BLOCKQUOTE.finditer(html):
        if depth:
            depth += -1 if tag[1] else 1
            if not depth:
                yield html[start : tag.end()], True
                start = tag.end()
        elif "cite" in tag[2] or "gmail_quote" in tag[2]:
            yield html[start : tag.start()], False
            start, depth = tag.start(), 1
    yield html[start:], depth > 0


def _unspaced(block: Block) -> str:
    return "".join(block.text.split())


def _lowered(block: Block, levels: int) -> Block:
    return block._replace(level=block.level + levels) if block.level else block
