"""Blocks that still have their styles, from which the structure that an author left unmarked can be inferred."""

from __future__ import annotations

from dataclasses import dataclass

from hf_mrc.parsing.blocks import Block, Kind
from hf_mrc.parsing.source_map import Segment

# A style is a sum of these bits. They are plain integers, since an IntFlag is slow.
BOLD = 1
CODE = 2
LINK = 4
"""A link to a place in this document or to a page beside it, as in a table of contents."""
PREFORMATTED = 8
HIDDEN = 16
STRUCK = 32
CHECKBOX = 64


@dataclass(slots=True)
class Draft:
    block: Block
    styles: list[int]
    """The style of each of the block's segments, or nothing where the styles do not matter."""

    def is_all(self, style: int) -> bool:
        """Whether every letter and digit has this style."""
        if not self.styles or not any(own & style for own in self.styles[:2]):
            return False
        pairs = zip(self.block.segments, self.styles, strict=True)
        return all(own & style or not any(map(str.isalnum, segment.text)) for segment, own in pairs)

    def part(self, start: int, end: int | None, kind: Kind, depth: int) -> Draft:
        """The draft for some of the segments."""
        return Draft(Block(trimmed(self.block.segments[start:end]), kind, depth=depth), self.styles[start:end])

    def change(self, kind: Kind, level: int = 0) -> None:
        self.block = self.block._replace(kind=kind, level=level)

    def indent(self) -> None:
        self.block = self.block._replace(depth=self.block.depth + 1)


def trimmed(segments: list[Segment]) -> list[Segment]:
    """Take the white space off the end of these segments, in place. Segments that become empty are kept."""
    for index in range(len(segments) - 1, -1, -1):
        text = segments[index].text
        if text[-1:].isspace():
            segments[index] = segments[index].part(0, len(text.rstrip()))
        if segments[index].text:
            break
    return segments
