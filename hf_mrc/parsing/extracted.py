"""Offsets for text that was not read straight from its file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from hf_mrc import limits
from hf_mrc.parsing.blocks import Block, Content
from hf_mrc.parsing.source_map import MappedText, Segment


def extracted(parts: Iterable[Iterable[Block]], title: str = "", are_slides: bool = False) -> Content:
    """Make the content of a binary file. Its text, to which the offsets refer, is its blocks, each on a new line."""
    lines: list[str] = []
    blocks: list[Block] = []
    starts: list[int] = []
    length = 0
    for part in parts:
        starts.append(length)
        for block in part:
            segments = []
            for is_inserted, run in groupby(block.segments, lambda segment: segment.start < 0):
                text = "".join([segment.text for segment in run])
                segments.append(Segment.inserted(text) if is_inserted else Segment(text, length, length + len(text)))
                length += len(text)
            blocks.append(block._replace(segments=segments))
            lines.append(blocks[-1].text + "\n")
            length += 1
            if length > limits.DOCUMENT_TEXT_BYTES:
                raise limits.TooLargeError(f"{limits.DOCUMENT_TEXT_BYTES // limits.MB} MB of text")
    if are_slides:
        return Content("".join(lines), blocks, title, starts, "slide")
    return Content("".join(lines), blocks, title)


def mapped_back(blocks: Iterable[Block], text: MappedText) -> Iterator[Block]:
    """Give blocks that were parsed from `text` the offsets of its source."""
    for block in blocks:
        yield block._replace(segments=[part for segment in block.segments for part in _in_source(segment, text)])


def _in_source(segment: Segment, text: MappedText) -> Iterator[Segment]:
    parts = text.part(segment.start, segment.end) if 0 <= segment.start < segment.end else []
    if not parts:
        yield Segment.inserted(segment.text)
    elif len(segment.text) != segment.end - segment.start:
        yield Segment(segment.text, parts[0].start, parts[-1].end)
    else:
        position = 0
        for part in parts:
            yield part._replace(text=segment.text[position : position + len(part.text)])
            position += len(part.text)
