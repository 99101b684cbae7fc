"""The sentences of a passage. A row counts as one, and so does a short list with its introduction."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from hf_mrc.documents.outline import TITLES, Node
from hf_mrc.documents.passage import Sentence
from hf_mrc.parsing.blocks import Kind
from hf_mrc.text.sentences import SENTENCE_END, size

# In bytes of UTF-8.
_SHORTEST, _LONGEST, _LONGEST_ROW, _LONGEST_CODE = 12, 700, 1400, 300
_SHORT_ITEM, _SHORT_LIST = 80, 600
_PLACES_TO_CUT = [re.compile(rf".*{mark}", re.DOTALL) for mark in (r"[;；]\s*", r"\n", r"(?:, |，)", r"\s")]


def find_sentences(nodes: list[Node], offsets: list[int], following: list[Node]) -> list[Sentence]:
    """The sentences of a passage's blocks, which start at these offsets. `following` is the next block, if any."""
    found: list[Sentence] = []
    last_sentences: dict[int, int] = {}  # by the id of their node
    index = 0
    while index < len(nodes):
        node, offset = nodes[index], offsets[index]
        introduction = last_sentences.get(id(node.introduction), -1)
        cut_before = node.cut_before
        for start, end, cut_after in split_block(node):
            place = offset + start, offset + end, int(node.block.kind), index
            found.append(Sentence(*place, introduction, 0, cut_before, cut_after))
            cut_before = cut_after
        if node.cut_after:
            found[-1] = found[-1]._replace(cut_after=True)
        last_sentences[id(node)] = len(found) - 1

        is_first_item = node.block.kind == Kind.ITEM and not (index and nodes[index - 1].block.kind == Kind.ITEM)
        members = _list_after(nodes, index)
        if members and (is_first_item or _introduces(node)):
            end = offsets[index + len(members)] + len(members[-1].text.rstrip())
            listed = [node, *members] if is_first_item else members
            goes_on = any(each.introduction is node for each in following)
            if _is_short(listed):
                found[-1] = found[-1]._replace(end=end, list_end=end, cut_after=goes_on)
                index += len(members)
            elif not is_first_item:
                found[-1] = found[-1]._replace(list_end=end, cut_after=goes_on)
        index += 1
    return found


def split_block(node: Node) -> list[tuple[int, int, bool]]:
    """Each sentence's start and end, and whether it was cut for its length. A very short one joins the next."""
    text, kind = node.text, node.block.kind
    longest = _LONGEST_CODE if kind == Kind.CODE else _LONGEST_ROW if kind == Kind.ROW else _LONGEST
    cuts = [0]
    if kind not in (*TITLES, Kind.CODE) and (kind != Kind.ROW or size(text) > _LONGEST):
        for found in SENTENCE_END.finditer(text):
            if found.end() < len(text) and size(text[cuts[-1] : found.end()]) >= _SHORTEST:
                cuts.append(found.end())
    spans = (span for start, end in pairwise([*cuts, len(text)]) for span in _no_longer_than(longest, text, start, end))
    return [
        (end - len(sentence.lstrip()), start + len(sentence.rstrip()), is_cut)
        for start, end, is_cut in spans
        if not (sentence := text[start:end]).isspace()
    ]


def _no_longer_than(longest: int, text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """The span, in parts if it has more bytes than `longest`."""
    if 4 * (end - start) > longest:
        characters = longest * (end - start) // size(text[start:end])
        while end - start > characters:
            cuts = (place.match(text, start + characters // 2, start + characters) for place in _PLACES_TO_CUT)
            cut = next((found.end() for found in cuts if found), start + characters)
            yield start, cut, True
            start = cut
    yield start, end, False


def _list_after(nodes: list[Node], index: int) -> list[Node]:
    """The items or the code that directly follow a block, with what is nested in them."""
    head, end = nodes[index].block, index + 1
    if end == len(nodes) or nodes[end].block.kind not in (Kind.ITEM, Kind.CODE) or nodes[end].block.depth < head.depth:
        return []
    first = nodes[end].block
    while end < len(nodes):
        block = nodes[end].block
        if block.depth < first.depth or (block.depth == first.depth and block.kind != first.kind):
            break
        end += 1
    return nodes[index + 1 : end]


def _introduces(node: Node) -> bool:
    """Whether a block leads on to the next: it ends in a colon, or is a paragraph that ends in no mark at all."""
    last = node.text.rstrip()[-1]
    return node.block.kind not in TITLES and (last in ":：" or (node.block.kind == Kind.PARAGRAPH and last.isalnum()))


def _is_short(nodes: list[Node]) -> bool:
    sizes = [size(node.text) for node in nodes]
    longest = _LONGEST_CODE if nodes[0].block.kind == Kind.CODE else _SHORT_ITEM
    return max(sizes) <= longest and sum(sizes) <= _SHORT_LIST and all(not node.block.cells for node in nodes)
