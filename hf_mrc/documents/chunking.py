"""Cutting a parsed document into passages: long enough to hold an answer with its clues, and within one section."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, pairwise

from hf_mrc.documents.outline import INTRODUCED, TITLES, Node, outline
from hf_mrc.documents.passage import Heading, Passage, Sentence
from hf_mrc.documents.sentences import find_sentences, split_block
from hf_mrc.parsing.blocks import Cell, Content, Kind
from hf_mrc.parsing.source_map import MappedText, Segment
from hf_mrc.text.sentences import size

# In bytes of UTF-8, of which a word of English takes about six and a word of Chinese about five.
_ENOUGH, _MOST = 450, 1500
_LONGEST_HEADING, _DEEPEST_HEADINGS = 200, 12
_BETWEEN_BLOCKS = Segment.inserted("\n\n")
_LINE_END = re.compile(r"\r\n?|\n")


def cut_passages(content: Content, source: str) -> Iterator[Passage]:
    """The passages of a document, in order."""
    numbering = content.page_name if content.page_starts else "line"
    starts = content.page_starts or [0, *(end.end() for end in _LINE_END.finditer(content.text))]
    groups = _groups(part for node in outline(content.blocks) for part in _parts(node))
    for nodes, following in pairwise(chain(groups, [[]])):
        offsets = [0, *accumulate(len(node.text) + len(_BETWEEN_BLOCKS.text) for node in nodes[:-1])]
        cells = [
            Cell(cell.column, offset + cell.start, offset + cell.end)
            for node, offset in zip(nodes, offsets, strict=True)
            for cell in node.block.cells
        ]
        text = _BETWEEN_BLOCKS.text.join(node.text for node in nodes)
        segments = [segment for node in nodes for segment in (*node.block.segments, _BETWEEN_BLOCKS)][:-1]
        introduction = nodes[0].introduction
        yield Passage(
            text,
            sorted([*offsets[1:], *(edge for cell in cells for edge in (cell.start, cell.end))]),
            source,
            [_heading(node, starts) for node in nodes[-1].headings[-_DEEPEST_HEADINGS:]],
            introduction.text[-_LONGEST_HEADING:] if introduction else "",
            find_sentences(nodes, offsets, following[:1]) or [Sentence(0, len(text))],
            cells,
            array("i", _source_map(segments, starts)),
            numbering,
        )


def _parts(node: Node) -> Iterator[Node]:
    """A long block, cut between sentences into about equal parts. A row's first part introduces the rest."""
    total = size(node.text)
    if total <= _MOST:
        yield node
        return
    whole, length = MappedText(node.block.segments), len(node.text) // (total // _MOST + 1)
    cells, cell_ends = node.block.cells, [cell.end for cell in node.block.cells]
    start, spans = 0, split_block(node)
    for _, end, is_cut in spans:
        if end - start >= length or end == spans[-1][1]:
            own_cells = [
                Cell(cell.column, max(cell.start, start) - start, min(cell.end, end) - start)
                for cell in cells[bisect_right(cell_ends, start) : bisect_right(cell_ends, end) + 1]
                if cell.start < end
            ]
            block = node.block._replace(segments=whole.part(start, end), cells=own_cells)
            yield node._replace(block=block, text=whole.text[start:end], cut_after=is_cut)
            node = node._replace(cut_before=is_cut)
            if cells and not start:
                node = node._replace(introduction=node._replace(text=whole.text[:_LONGEST_HEADING]))
            start = end


def _groups(nodes: Iterable[Node]) -> Iterator[list[Node]]:
    """The blocks of each passage. A heading stays with its text, and a list with its introduction, if they fit."""
    group: list[Node] = []
    filled = 0
    for node in nodes:
        added = size(node.text)
        if group and not _continues(group[-1], filled, node, added):
            yield group
            group, filled = [], 0
        group.append(node)
        filled += added + len(_BETWEEN_BLOCKS.text)
    if group:
        yield group


def _continues(last: Node, filled: int, node: Node, added: int) -> bool:
    if last.block.kind in TITLES and node.headings[: len(last.headings)] == last.headings:
        return filled < _MOST
    if node.headings is not last.headings or filled + added > _MOST:
        return False
    if node.block.kind == Kind.ROW and last.block.kind == Kind.ROW:
        return filled < 2 * _ENOUGH
    is_short = added < _ENOUGH // 2 and filled < 2 * _ENOUGH
    return filled < _ENOUGH or is_short or node.block.kind in INTRODUCED or node.introduction is not None


def _heading(node: Node, starts: list[int]) -> Heading:
    found = MappedText(node.block.segments).in_source(0, _LONGEST_HEADING)
    start, end = (found.start, found.end) if found else (0, 0)
    text = " ".join(node.text[:_LONGEST_HEADING].split())
    return Heading(text, int(node.block.kind), start, end, bisect_right(starts, start))


def _source_map(segments: list[Segment], starts: list[int]) -> list[int]:
    """`Passage.source_map`. A segment that runs over several lines or pages is cut where each of them starts."""
    numbers: list[int] = []
    for text, start, end in segments:
        length, number = len(text), bisect_right(starts, start)
        while length == end - start and number < len(starts) and starts[number] < end:
            numbers += starts[number] - start, start, starts[number], number
            length, start, number = end - starts[number], starts[number], number + 1
        numbers += length, start, end, number
    return numbers
