"""Paragraphs and tables as blocks: what kind each is, and which terms and list items it stands within."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from hf_mrc.parsing.blocks import Block, Kind, named_row
from hf_mrc.parsing.grid import GridCell, table_blocks
from hf_mrc.parsing.pdf.headings import CHAPTER_LABEL, heading_levels
from hf_mrc.parsing.pdf.layout import Run, Table, TableCell
from hf_mrc.parsing.pdf.paragraphs import CAPTION, Paragraph
from hf_mrc.parsing.source_map import Segment
from hf_mrc.parsing.typography import ITEM_NUMBER, OPTION, LineJoiner, ends_sentence

_COLONS = (":", "：")
_SAME_INDENT = 3.0  # points
_MOST_TERMS = 6  # that share one definition


def to_blocks(items: list[Paragraph | Table], joiner: LineJoiner) -> Iterator[Block]:
    levels = heading_levels(items)
    _put_captions_first(items)
    open_indents: list[float] = []  # of the terms and items that the next block may stand within
    held: list[Segment] = []  # a chapter's number, or terms, to go before the next block's text
    for index, item in enumerate(items):
        indent = item.left if isinstance(item, Table) else min(item.indent, item.body_indent)
        while open_indents and open_indents[-1] > indent - _SAME_INDENT:
            open_indents.pop()
        depth = len(open_indents)
        if isinstance(item, Table):
            yield from _table_blocks(item, depth, joiner)
            continue
        following = items[index + 1 : index + 1 + _MOST_TERMS]
        segments, held = held + _segments((part for line in item.lines for part in line.parts), joiner), []
        if item in levels:
            open_indents.clear()
            if following and following[0] in levels and CHAPTER_LABEL.fullmatch(item.text):
                held = [*segments, Segment.inserted(" ")]
            else:
                yield Block(segments, Kind.HEADING, levels[item])
        elif terms := _count_terms(item, following, levels):
            if terms > 1:
                held = [*segments, Segment.inserted(" " if item.text.endswith(",") else ", ")]
            else:
                open_indents.append(indent)
                yield Block(segments, Kind.TERM, depth=depth)
        else:
            kind = _kind(item, following)
            open_indents += [item.indent] * (kind == Kind.ITEM)
            yield Block(segments, kind, depth=depth)


def _segments(parts: Iterable[Run], joiner: LineJoiner) -> list[Segment]:
    return joiner.joined([part.segment for part in parts])


def _table_blocks(table: Table, depth: int, joiner: LineJoiner) -> Iterable[Block]:
    rows = ([_grid_cell(cell, joiner) for cell in row] for row in table.rows)
    if all(row and row[0].parts and row[0].parts[-1].text.endswith(_COLONS) for row in table.rows):  # a form
        return [named_row([("", cell.segments) for cell in row if cell.text], depth) for row in rows]
    return table_blocks(rows, depth)


def _grid_cell(cell: TableCell, joiner: LineJoiner) -> GridCell:
    segments = _segments(cell.parts, joiner)
    if segments and segments[-1].text.endswith(_COLONS):  # a label gets its colon from the row
        segments[-1] = segments[-1].part(0, len(segments[-1].text) - 1)
    return GridCell(segments, cell.columns, cell.rows, is_bold=all(part.is_bold for part in cell.parts))


def _is_table_caption(item: Paragraph | Table) -> bool:
    caption = isinstance(item, Paragraph) and CAPTION.match(item.lines[0].text)
    return bool(caption and caption[1].lower().startswith(("tab", "表")))


def _put_captions_first(items: list[Paragraph | Table]) -> None:
    for index in range(len(items) - 1):
        has_caption = index > 0 and _is_table_caption(items[index - 1])
        if isinstance(items[index], Table) and _is_table_caption(items[index + 1]) and not has_caption:
            items[index : index + 2] = items[index + 1], items[index]


def _kind(paragraph: Paragraph, following: list[Paragraph | Table]) -> Kind:
    first = paragraph.lines[0]
    if following and isinstance(following[0], Table) and _is_table_caption(paragraph):
        return Kind.CAPTION
    if first.has_bullet:
        return Kind.ITEM
    if all(line.is_mono for line in paragraph.lines):
        return Kind.CODE
    return Kind.ITEM if ITEM_NUMBER.match(first.text) else Kind.PARAGRAPH


def _count_terms(paragraph: Paragraph, following: list[Paragraph | Table], headings: dict[Paragraph, int]) -> int:
    """How many terms, from this paragraph on, stand above one indented definition."""
    term = paragraph
    for count, below in enumerate(following, 1):
        line = term.lines[0]
        if line.is_term:
            return count
        if isinstance(below, Table) or below in headings or len(term.lines) > 1 or line.has_bullet or line.is_aside:
            return 0
        is_marked = line.parts[0].starts_mono or line.is_bold or bool(OPTION.match(line.text))
        if (ends_sentence(line.text) and not line.is_bold) or line.text.count(" ") > (12 if is_marked else 4):
            return 0
        if not is_marked and ITEM_NUMBER.match(line.text):
            return 0
        shift = min(below.indent, below.body_indent) - term.indent
        if abs(shift) < _SAME_INDENT and is_marked and below.space_above < 1.5 * below.size:
            term = below
            continue
        is_text = not (below.lines[0].is_mono or below.lines[0].has_bullet or ITEM_NUMBER.match(below.lines[0].text))
        # One line that is indented a little may only be the start of a paragraph.
        least = line.size * (0.9 if len(below.lines) > 1 else 1.6)
        is_close = below.space_above < (2.2 if is_marked else 1.7) * below.size or (below.starts_column and is_marked)
        return count if is_text and is_close and least < shift < 10 * line.size else 0
    return 0
