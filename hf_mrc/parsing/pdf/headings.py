"""Headings: the lines that the file's outline names, and those that their font sets apart."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import pypdfium2

from hf_mrc.parsing.pdf.layout import Line, Page, Table
from hf_mrc.parsing.pdf.paragraphs import CAPTION, Paragraph
from hf_mrc.parsing.typography import NAME_AND_VALUE, section_depth

CHAPTER_LABEL = re.compile(r"(?:chapter|appendix|part|section|annex) (?:\d+|[ivx]+|[a-z])\b[.:]?", re.IGNORECASE)
_LEADING_NUMBER = re.compile(rf"{CHAPTER_LABEL.pattern}|(?:\d+|[a-z]|[ivx]+)(?:\.\d+)*[.):]? ", re.IGNORECASE)
_ADMONITION = re.compile(r"(?:note|tip|hint|caution|warning|important):?", re.IGNORECASE)
_MOST_LINES, _MOST_CHARACTERS = 3, 200
_LARGER = 1.12  # times the size of the body text

Style = tuple[float, bool, int]
"""A heading's size, whether it is bold, and how many parts its number has."""


class OutlineEntry(NamedTuple):
    title: str
    level: int
    page: int


def read_outline(document: pypdfium2.PdfDocument) -> list[OutlineEntry]:
    entries = []
    for bookmark in document.get_toc():
        page = destination.get_index() if (destination := bookmark.get_dest()) else None
        try:
            if page is not None and page < len(document):
                entries.append(OutlineEntry(bookmark.get_title(), bookmark.level + 1, page))
        except UnicodeDecodeError:
            continue
    return entries


def mark_outline(pages: list[Page], outline: list[OutlineEntry]) -> None:
    """Give its level to each line that the outline names."""
    page_number, lines, keys = -1, list[Line](), list[str]()
    for entry in outline:
        if entry.page != page_number:
            page_number, lines = entry.page, pages[entry.page].lines()
            keys = [title_key(line.text[:20]) for line in lines]
        title = title_key(entry.title)
        matches = [
            lines[first : first + count]
            for first, key in enumerate(keys)
            if key and title.startswith(key[:-1]) and not lines[first].outline_level and not lines[first].is_aside
            for count in range(1, _MOST_LINES + 1)
            if title_key(" ".join(line.text for line in lines[first : first + count])) == title
        ]
        if matches:
            best = max(matches, key=lambda match: (round(match[0].size), match[0].is_bold))
            for line in best:
                line.outline_level, line.continues_heading = entry.level, line is not best[0]


def title_key(title: str) -> str:
    """A title's letters and digits, less its number, which only one of the outline and the page may have."""
    title = unicodedata.normalize("NFKC", title).strip()
    for _ in range(2):  # in "2 A short tour", the article looks like a number too
        number = _LEADING_NUMBER.match(title)
        title = title[number.end() :].lstrip() if number and number.end() < len(title) else title
    return "".join(filter(str.isalnum, title)).casefold()


def heading_levels(items: list[Paragraph | Table]) -> dict[Paragraph, int]:
    """The level of each paragraph that is a heading."""
    paragraphs = [item for item in items if isinstance(item, Paragraph)]
    body = _body_style(paragraphs)
    levels = {paragraph: level for paragraph in paragraphs if (level := paragraph.lines[0].outline_level)}
    outline_styles = {_style(paragraph): level for paragraph, level in reversed(levels.items())}
    styles: dict[Paragraph, Style] = {}
    following: Paragraph | Table | None = None
    for item in reversed(items):
        if isinstance(item, Paragraph) and item not in levels and following and _is_set_apart(item, following, *body):
            is_run_of_display_text = following in styles and styles[following][:2] == _style(item)[:2]
            if not is_run_of_display_text or section_depth(item.text) or CHAPTER_LABEL.match(item.text):
                styles[item] = _style(item)
        following = item
    ranked = sorted({*styles.values(), *outline_styles}, key=lambda style: (-style[0], not style[1], style[2] or 9))
    level = 0
    style_levels: dict[Style, int] = {}
    for style in ranked:
        # An unnumbered heading, such as "References", ranks with the numbered ones in its font.
        peers = [level for other, level in style_levels.items() if other[:2] == style[:2] and not style[2]]
        is_peer = peers and style[0] > body[0] + 0.4
        style_levels[style] = outline_styles.get(style) or (min(peers) if is_peer else level + 1)
        level = style_levels[style] if style in outline_styles else max(level, style_levels[style])
    top = min((rank for rank, style in enumerate(ranked) if style in outline_styles), default=0)
    return levels | {item: 1 if style in ranked[:top] else style_levels[style] for item, style in styles.items()}


def _body_style(paragraphs: list[Paragraph]) -> tuple[float, bool]:
    """The size of most of the running text, and whether it is bold."""
    styles: Counter[tuple[float, bool]] = Counter()
    for paragraph in paragraphs:
        for line in paragraph.lines:
            if not line.is_mono:
                styles[round(line.size * 2) / 2, line.is_bold] += len(line.text)
    return max(styles, key=styles.__getitem__, default=(10.0, False))


def _style(paragraph: Paragraph) -> Style:
    return round(paragraph.size * 2) / 2, paragraph.lines[0].is_bold, section_depth(paragraph.lines[0].text)


def _is_set_apart(paragraph: Paragraph, following: Paragraph | Table, body_size: float, body_is_bold: bool) -> bool:
    """Whether a short paragraph's font makes it a heading."""
    first = paragraph.lines[0]
    if (
        len(paragraph.lines) > _MOST_LINES
        or first.is_aside
        or first.has_bullet
        or first.is_term
        or len(first.parts) > 2
    ):
        return False
    text = paragraph.text
    is_larger = paragraph.size > _LARGER * body_size
    is_bold = not body_is_bold and paragraph.size > 0.93 * body_size and all(line.is_bold for line in paragraph.lines)
    depth = section_depth(text)
    if not (is_larger or is_bold or depth > 1 or text.isupper()):
        return False
    if len(text) > _MOST_CHARACTERS or sum(map(str.isalpha, text)) < 2 or CAPTION.match(text) or text[-1] in ",;":
        return False
    if text[-1] in ".。!" and not (depth and (is_larger or is_bold)):
        return False
    if _ADMONITION.fullmatch(text):  # it names a box, after which the section goes on
        return False
    if is_larger:
        return not text.endswith(":") or is_bold
    if first.is_mono or text[0].islower() or (NAME_AND_VALUE.match(text) and not depth):
        return False
    if isinstance(following, Table):
        return is_bold
    if is_bold:  # above indented text, it is a term
        return bool(depth) or following.lines[0].has_bullet or following.body_indent < paragraph.indent + first.size
    is_above_prose = len(following.lines) > 1 and not section_depth(following.text)
    is_short = len(paragraph.lines) == 1 and text.count(" ") < 8 and paragraph.size > 0.93 * body_size
    return is_above_prose and is_short and paragraph.space_above > 1.5 * paragraph.size
