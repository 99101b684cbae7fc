"""Blocks gathered into passages: long enough to hold an answer with its clues, short enough to read quickly."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hf_mrc.parsing.blocks import Block, Content, Places
from hf_mrc.parsing.source_map import MappedText, Segment
from hf_mrc.text.sentences import sentences

# In bytes of UTF-8, of which a word of English takes about six and a word of Chinese about five.
_ENOUGH, _MOST = 450, 1500
_CLOSED = re.compile(r"[.!?:;,。！？：；，][\"'”’)\]」』]*\s*$")


@dataclass(frozen=True, slots=True)
class Passage:
    """Some of one section of one document. A blank line stands between its blocks, which no answer crosses."""

    source: str
    headings: str
    """The document's title and the headings above the passage, for the search."""
    content: MappedText
    places: Places

    @property
    def text(self) -> str:
        return self.content.text


def cut_passages(content: Content, source: str, title: str) -> Iterator[Passage]:
    places = Places(content)
    for headings, blocks in _sections(content.blocks):
        above = "\n".join(dict.fromkeys(filter(None, [title, content.title, *headings])))
        for group in _groups([part for block in blocks for part in _parts(block)]):
            yield Passage(source, above, _joined(group), places)


def _sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    """Each run of blocks, with the headings above it. A heading is the first block of its own section too."""
    headings: dict[int, str] = {}
    section: list[Block] = []
    for block in blocks:
        if not re.search(r"[^\W_]", block.text):
            continue
        if block.level:
            if section and not section[-1].level:
                yield list(headings.values()), section
                section = []
            headings = {level: text for level, text in headings.items() if level < block.level}
            headings[block.level] = block.text[:_ENOUGH]
        section.append(block)
    if section:
        yield list(headings.values()), section


def _parts(block: Block) -> Iterator[Block]:
    """A block that is too long, cut between sentences into about equal parts."""
    size = _size(block)
    if size <= _MOST:
        yield block
        return
    whole = MappedText(block.segments)
    length, begin = len(whole.text) // (size // _MOST + 1), 0
    for _, finish in sentences(whole.text):
        while finish - begin > 2 * length:  # text without sentences
            cut = max(whole.text.rfind(" ", begin, begin + length) + 1, begin + length // 2)
            yield Block(whole.part(begin, cut))
            begin = cut
        if finish - begin >= length or finish == len(whole.text):
            yield Block(whole.part(begin, finish))
            begin = finish


def _groups(blocks: list[Block]) -> list[list[Block]]:
    groups: list[list[Block]] = []
    size = _MOST
    for block in blocks:
        added = _size(block)
        follows_heading = bool(groups) and groups[-1][-1].level > 0
        one_is_short = size < _ENOUGH or (added < _ENOUGH // 2 and size < 2 * _ENOUGH)
        if (follows_heading and size < _MOST) or (one_is_short and size + added <= _MOST):
            groups[-1].append(block)
            size += added
        else:
            groups.append([block])
            size = added
    return groups


def _joined(blocks: list[Block]) -> MappedText:
    """Readers do not see line breaks, so a block that ends without a mark gets a full stop."""
    pieces: list[Segment] = []
    for block in blocks:
        own = MappedText(block.segments)
        text = own.text.rstrip()
        pieces += own.part(len(text) - len(text.lstrip()), len(text))
        pieces.append(Segment.inserted("\n\n" if _CLOSED.search(text[-8:]) else ".\n\n"))
    return MappedText([*pieces[:-1], Segment.inserted(pieces[-1].text.strip())])


def _size(block: Block) -> int:
    return len(block.text.encode(errors="replace"))
