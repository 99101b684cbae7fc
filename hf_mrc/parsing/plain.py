"""Plain text and man pages, whose structure shows only in how their lines are laid out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise

from hf_mrc import limits
from hf_mrc.parsing.blocks import Block, Content, Kind
from hf_mrc.parsing.plain_lines import Line, is_full, is_wrapped, runs_of_lines, wrapping_width
from hf_mrc.parsing.plain_tables import RULE, table_at
from hf_mrc.parsing.source_map import MappedText, Segment
from hf_mrc.parsing.typography import (
    BULLET,
    CONTENTS_TITLE,
    ITEM_NUMBER,
    NAME_AND_VALUE,
    OPTION,
    SECTION_NUMBER,
    LineJoiner,
    ends_sentence,
    is_contents_line,
    section_depth,
)

_TERMINAL_STYLING = re.compile(r"(?:\x1b\[[\d;]*[mK]|.\x08)+")  # colour codes, and how `man` overprints bold letters
_PIECE_END = re.compile(r"\S(?:\s\s|[^\S ])|[|│\x08\x1b\xad]")  # of a line, a cell or a styled run
_MAN_PAGE = re.compile(r"\s*(\S{1,80}\(\w{1,8}\)) .{0,300}\1\s|(?:.{0,300}\n){0,5}NAME\r?\n {3,8}\S.{0,200} [-–—] ")
_MAN_RUNNING_HEAD = re.compile(r"  \S{1,80}\(\d\w{0,7}\)$")
_MAN_SUBSECTION, _MAN_HANG = 3, 7  # indents
_HASHES = re.compile(r"(#{1,6}) +(?=\S)")
_GAP = re.compile(r"\t\s*| \s+")
_TITLE = re.compile(r"[^\W\d_a-z](?:[^\t.,;:!?。，：；！？ ]| (?! )){0,70}\??")
_LINE_ALONE = re.compile(r"(?:\A|\n\r?\n|\r\r)[ \t]{0,40}\w[^\r\n]{0,70}(?<![.,;:!。])(?=\r?\n\r?\n|\r\r)")
_MOST_TERMS = 8  # that share one definition
_UNDERLINED = {"=": 1, "*": 1, "#": 1, "-": 2}
_CAPITALS_LEVEL, _UNMARKED_LEVEL = 2, 6


def read_plain(text: str) -> Content:
    """Parse the text as a terminal would show it."""
    if len(text) > limits.DOCUMENT_ELEMENTS:
        limits.check_elements(sum(1 for _ in islice(_PIECE_END.finditer(text), limits.DOCUMENT_ELEMENTS + 1)))
    if "\x1b" not in text and "\x08" not in text:
        return Content(text, _blocks(text))
    edges = [0, *(edge for styling in _TERMINAL_STYLING.finditer(text) for edge in styling.span()), len(text)]
    shown = MappedText(Segment.of(text, *span) for span in zip(edges[::2], edges[1::2], strict=True))

    def in_text(block: Block) -> Block:
        segments: list[Segment] = []
        for segment in block.segments:
            parts = [segment] if segment.start < 0 else shown.part(segment.start, segment.end)
            segments += [part._replace(text=re.sub(r"\s", " ", part.text)) for part in parts]
        return block._replace(segments=segments)

    return Content(text, map(in_text, _blocks(shown.text)))


def _blocks(text: str) -> Iterator[Block]:
    parser = _Parser(text)
    for run, following in pairwise(chain(runs_of_lines(text), [[]])):
        yield from (block for block in parser.blocks(run, following) if any(map(str.isalnum, block.text)) or block.kind)


class _Parser:
    """Goes through one run of lines at a time. Each method that finds blocks moves `_index` past their lines."""

    def __init__(self, text: str) -> None:
        self._joiner = LineJoiner(text)
        self._is_man_page = bool(_MAN_PAGE.match(text))
        # One short line above a paragraph is as likely a greeting or a fact.
        self._has_unmarked_headings = len(list(islice(_LINE_ALONE.finditer(text), 2))) == 2
        self._open: list[int] = []  # the indents of the terms and items that the next block may stand within
        self._last_term = (-1, -1)  # its indent, and that of its definition
        self._prose_indent = 0
        self._follows_colon = self._has_contents = False
        self._run: list[Line] = []
        self._following: list[Line] = []
        self._index = self._width = 0

    def blocks(self, run: list[Line], following: list[Line]) -> Iterator[Block]:
        self._run, self._following, self._index = run, following, 0
        self._width = max(wrapping_width(run), 78 if self._is_man_page else 0)
        while self._index < len(self._run):
            line = self._run[self._index]
            is_running_head = self._is_man_page and not line.indent and _MAN_RUNNING_HEAD.search(line.text[-100:])
            # A price list has rows of dots too, so a title must say that they lead to pages.
            self._has_contents = self._has_contents or bool(CONTENTS_TITLE.fullmatch(line.text))
            if is_running_head or RULE.fullmatch(line.text) or (self._has_contents and is_contents_line(line.text)):
                self._index += 1
            else:
                yield from self._table() or self._heading() or self._item() or self._term() or self._paragraph()

    def _table(self) -> list[Block]:
        rows, count = table_at(self._run, self._index)
        depth = self._depth(self._run[self._index].indent) if count else 0
        self._index += count
        return [row._replace(depth=row.depth + depth) for row in rows]

    def _heading(self) -> list[Block]:
        line, below = self._run[self._index], self._line_below()
        if self._is_man_page:
            level = 0 if line.indent > _MAN_SUBSECTION else 2 if line.indent else 1
        elif below and RULE.fullmatch(below.text) and abs(len(below.text) - len(line.text)) < 6 + len(line.text) / 2:
            level = 0 if self._index > 1 or line.text.endswith(".") else _UNDERLINED.get(below.text[0], 3)
        elif (hashes := _HASHES.match(line.text)) and len(self._run) == 1:
            line, level = line.after(hashes.end()), len(hashes[1])
        else:
            level = self._unmarked_level(line, below)
        if not level:
            return []
        self._index += 1
        self._open.clear()
        self._follows_colon, self._prose_indent = False, self._width
        return [Block(self._joined([line]), Kind.HEADING, level)]

    def _unmarked_level(self, line: Line, below: Line | None) -> int:
        """The level of a short line that is no sentence and stands above a longer text, or 0."""
        number = SECTION_NUMBER.match(line.text)
        title = line.text[number.end() :].removesuffix(".") if number else line.text
        if self._index or not _TITLE.fullmatch(title) or not (text := self._run[1:4] or self._following[:3]):
            return 0
        words = title.split()
        is_title_case = all(word[0].isupper() or len(word) < 5 for word in words)
        is_sentence = line.text.endswith(".") and not is_title_case
        if is_sentence or len(words) > (10 if is_title_case or number or title.endswith("?") else 5):
            return 0
        if below and not number and below.indent == line.indent and self._is_above_list(line, below):
            return _CAPITALS_LEVEL if title.isupper() else _UNMARKED_LEVEL
        if below and (below.indent != line.indent or not below.text[0].isupper() or is_full(line, below, self._width)):
            return 0
        is_above_prose = sum(len(under.text) for under in text) > len(line.text) and (
            len(text[0].text) > 2 * min(len(line.text), 25) or ends_sentence(text[0].text)
        )
        if number:
            is_above_subsection = text[0].text.startswith(number[1] + ".")
            is_above_text = is_above_prose and not ITEM_NUMBER.match(text[0].text) and not self._follows_colon
            return _CAPITALS_LEVEL + section_depth(line.text) if is_above_subsection or is_above_text else 0
        if title.isupper() and (is_above_prose or (self._has_unmarked_headings and not below)):
            return _CAPITALS_LEVEL
        is_heading = is_above_prose and self._has_unmarked_headings and not below and not re.search(r"\d", title)
        return _UNMARKED_LEVEL if is_heading else 0

    def _is_above_list(self, line: Line, below: Line) -> bool:
        """Whether the run's first line stands directly above items, or above several `Name: value` lines."""
        are_fields = len(self._run) > 2 and all(NAME_AND_VALUE.match(field.text) for field in self._run[1:3])
        is_list = are_fields or BULLET.match(below.text) or ITEM_NUMBER.match(below.text)
        return bool(is_list) and not is_wrapped(line, below, self._width)

    def _item(self) -> list[Block]:
        line = self._run[self._index]
        bullet = BULLET.match(line.text)
        marker = bullet or ITEM_NUMBER.match(line.text)
        if not marker or marker.end() == len(line.text):
            return []
        depth = self._depth(line.indent)
        self._open.append(line.indent)
        lines = self._wrapped_lines(line.after(marker.end()))
        return [Block(self._joined(lines if bullet else [line, *lines[1:]]), Kind.ITEM, depth=depth)]

    def _term(self) -> list[Block]:
        """A term above its indented definition, or hanging beside it."""
        line = self._run[self._index]
        if hang := self._hang(line, self._line_below()):
            terms = [line._replace(text=line.text[:hang].rstrip())]
            self._run[self._index] = line.after(hang)
        elif terms := self._terms_above():
            self._index += len(terms)
        else:
            return []
        depth = self._depth(line.indent)
        self._open.append(line.indent)
        definition = (self._run[self._index : self._index + 1] or self._following)[0]
        self._last_term, self._prose_indent = (line.indent, definition.indent), definition.indent
        segments = self._joined(terms[:1])
        for above, term in pairwise(terms):
            segments += [Segment.inserted(" " if above.text.endswith(",") else ", "), *self._joined([term])]
        return [Block(segments, Kind.TERM, depth=depth), *(self._paragraph() if hang else [])]

    def _hang(self, line: Line, below: Line | None) -> int:
        """Where a definition starts on its term's own line, or 0."""
        gap = _GAP.search(line.text)
        if below and below.indent > line.indent + 2:
            hang = below.indent - line.indent
            if line.text[hang - 1 : hang] == " " and line.text[hang] != " ":
                has_gap = line.text[hang - 2] == " " and not ends_sentence(line.text[:hang].rstrip()[1:])
                if has_gap or (self._is_man_page and hang <= 2 * _MAN_HANG and line.right > 0.85 * self._width):
                    return hang
            return 0
        if not self._is_man_page:
            return gap.end() if gap and OPTION.match(line.text) else 0
        if below and below.indent == line.indent and is_full(line, below, self._width):
            return 0
        if gap and (len(gap[0]) > 2 or gap.end() == _MAN_HANG) and gap.start() < 30:
            return gap.end()
        # A term may fill all the room before its definition. Only the terms above it tell it from a sentence.
        hang = self._last_term[1] - line.indent
        is_sibling = self._last_term[0] == line.indent and 2 < hang < len(line.text) and line.text[hang - 1] == " "
        is_name = not line.text[:hang].istitle() and (line.text[hang : hang + 1].isupper() or OPTION.match(line.text))
        return hang if is_sibling and is_name else 0

    def _terms_above(self) -> list[Line]:
        first = self._run[self._index]
        lines = self._run[self._index : self._index + _MOST_TERMS + 1]
        if OPTION.match(first.text) and len(lines) <= _MOST_TERMS:
            lines += self._following[:1]
        count = next((index for index, line in enumerate(lines) if line.indent != first.indent), 0)
        if not count or lines[count].indent < first.indent + 2:
            return []
        terms = lines[:count]
        if any(BULLET.match(term.text) or ITEM_NUMBER.match(term.text) for term in terms):
            return []
        if all(OPTION.match(term.text) for term in terms):
            return terms
        if any(is_full(*pair, self._width) for pair in pairwise(lines[: count + 1])) or first.text.startswith("$ "):
            return []
        is_sentence = any(ends_sentence(term.text) and term.text.count(" ") > 1 for term in terms)
        is_label = any(term.text.endswith(":") and term.text[0].isupper() for term in terms)
        return [] if is_sentence or is_label or terms[-1].text[-1] in "{\\" else terms

    def _paragraph(self) -> list[Block]:
        line = self._run[self._index]
        is_set_off = line.indent > self._prose_indent and (self._is_man_page or self._follows_colon)
        is_prose = any(ends_sentence(other.text) for other in self._run[self._index : self._index + 6])
        if line.text.startswith("$ ") or (is_set_off and not is_prose):
            self._index += 1
            return [Block([line.segment()], Kind.CODE, depth=self._depth(line.indent))]
        lines = self._wrapped_lines(line)
        return [Block(self._joined(lines), depth=self._depth(min(line.indent, lines[-1].indent)))]

    def _wrapped_lines(self, first: Line) -> list[Line]:
        """The lines of the paragraph that starts here."""
        lines = [first]
        while (below := self._line_below()) and not RULE.fullmatch(below.text):
            above = self._run[self._index]
            # Only a paragraph's first line may have an indent of its own.
            may_shift = len(lines) == 1 and not self._is_man_page and not OPTION.match(below.text)
            if below.indent != lines[-1].indent and (not may_shift or above.text.endswith(":")):
                break
            hangs = len(lines) == 1 and above.indent < first.indent == below.indent and not BULLET.match(below.text)
            if not (hangs and not ITEM_NUMBER.match(below.text)) and not is_wrapped(above, below, self._width):
                break
            if ends_sentence(above.text) and table_at(self._run, self._index + 1)[1]:
                break
            lines.append(below)
            self._index += 1
        self._index += 1
        self._prose_indent, self._follows_colon = lines[-1].indent, lines[-1].text.endswith(":")
        return lines

    def _joined(self, lines: list[Line]) -> list[Segment]:
        return self._joiner.joined([line.segment() for line in lines])

    def _line_below(self) -> Line | None:
        return self._run[self._index + 1] if self._index + 1 < len(self._run) else None

    def _depth(self, indent: int) -> int:
        """Close the terms and items that a block with this indent stands outside of, and count the rest."""
        while self._open and self._open[-1] >= indent:
            self._open.pop()
        return len(self._open)
