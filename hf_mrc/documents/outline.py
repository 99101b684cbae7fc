"""What each block of a document belongs to: its headings, and the line that introduces its list or table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hf_mrc.parsing.blocks import Block, Kind

TITLES = (Kind.HEADING, Kind.TERM)
INTRODUCED = (Kind.ITEM, Kind.ROW, Kind.CODE)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Node(NamedTuple):
    block: Block
    text: str
    headings: tuple[Node, ...]
    """The headings and terms above it, from the outermost. A heading's own include itself."""
    introduction: Node | None
    cut_before: bool = False
    """It is part of a long block, and starts in the middle of a sentence."""
    cut_after: bool = False


def outline(blocks: Iterable[Block]) -> Iterator[Node]:
    """A node for each block that has any words."""
    headings: tuple[Node, ...] = ()
    paragraphs: dict[int, Node] = {}  # the latest at each depth
    items: dict[int, Node] = {}
    previous = Block([])
    for block in blocks:
        text = block.text
        if not _LETTER_OR_DIGIT.search(text):
            continue
        is_synonym = block.kind == previous.kind == Kind.TERM and block.depth == previous.depth
        if not is_synonym:
            headings = _still_open(headings, block)
        if block.kind in TITLES:
            headings = (*headings, Node(block, text, (), None))
            paragraphs, items = {}, {}
        elif block.depth < previous.depth:
            paragraphs = {depth: node for depth, node in paragraphs.items() if depth <= block.depth}
            items = {depth: node for depth, node in items.items() if depth <= block.depth}

        paragraph = paragraphs.get(block.depth) if block.kind in INTRODUCED else None
        node = Node(block, text, headings, paragraph or items.get(block.depth - 1))
        if block.kind == Kind.ITEM:
            items[block.depth] = node
        elif block.kind in (Kind.PARAGRAPH, Kind.CAPTION):
            paragraphs[block.depth] = node
            items.pop(block.depth, None)
        previous = block
        yield node


def _still_open(headings: tuple[Node, ...], block: Block) -> tuple[Node, ...]:
    """A term's definition ends at a block that is no deeper, and a section at a heading that is no lower."""
    for index, heading in enumerate(headings):
        above = heading.block
        if above.kind == Kind.TERM and block.depth <= above.depth:
            return headings[:index]
        if above.kind == block.kind == Kind.HEADING and block.level <= above.level:
            return headings[:index]
    return headings
