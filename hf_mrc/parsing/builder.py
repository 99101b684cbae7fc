"""Turning nested elements into blocks. Every format that has markup describes itself to this in HTML's terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hf_mrc import limits
from hf_mrc.parsing.blocks import Block, Kind
from hf_mrc.parsing.drafts import BOLD, CHECKBOX, CODE, HIDDEN, LINK, PREFORMATTED, STRUCK, Draft, trimmed
from hf_mrc.parsing.inline import superscript, visible_parts
from hf_mrc.parsing.numerals import numeral
from hf_mrc.parsing.outline import infer_structure
from hf_mrc.parsing.source_map import Segment
from hf_mrc.parsing.tables import OpenTable

_BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "body", "button", "caption", "center", "dd", "details", "dialog"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h", "header", "hr", "legend", "li"),
    *("main", "nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "td", "th", "thead", "tr", "ul"),
}
_STYLES = {"b": BOLD, "strong": BOLD, "pre": PREFORMATTED, "del": STRUCK, "s": STRUCK, "strike": STRUCK}
_STYLES |= dict.fromkeys(("code", "kbd", "samp", "tt"), CODE)
_KINDS = {"h": Kind.HEADING, "dt": Kind.TERM, "summary": Kind.TERM, "pre": Kind.CODE, "caption": Kind.CAPTION}
_INDENTS = {"li": 1, "dd": 1, "details": 1, "summary": -1}
# End tags are optional: each of these ends an open element of the first group, unless one of the second is nearer.
_ENDS = {
    "li": (("li",), ("ul", "ol", "table")),
    "dt": (("dt", "dd"), ("dl", "table")),
    "dd": (("dt", "dd"), ("dl", "table")),
    "td": (("td", "th"), ("table",)),
    "th": (("td", "th"), ("table",)),
    "tr": (("tr", "td", "th"), ("table",)),
    "tbody": (("thead", "tbody"), ("table",)),
    "h": (("h",), ("table",)),
}
_DEEPEST = 32


class _State(NamedTuple):
    """What an element passes on to those within it."""

    style: int = 0
    kind: Kind = Kind.PARAGRAPH
    level: int = 0
    depth: int = 0


class BlockBuilder:
    """Takes start tags, text and end tags in reading order. A heading's tag is "h". Tags need not pair up."""

    def __init__(self) -> None:
        self.state = _State()
        self._drafts: list[Draft] = []
        self._segments: list[Segment] = []
        self._styles: list[int] = []
        self._stack: list[tuple[str, _State]] = []  # each open element, and the state outside it
        self._open: defaultdict[str, list[int]] = defaultdict(list)  # for each tag, its indices in the stack
        self._tables: list[OpenTable] = []
        self._lists: list[tuple[int, str]] = []  # each open list's next number and its form, or no form for bullets
        self._label = ""  # the number of the item that is starting
        self._raised_from = self._elements = 0
        self._starts_item = self._follows_term = False

    def open(self, tag: str, style: int = 0, level: int = 0, indent: int = 0, span: tuple[int, int] = (1, 1)) -> None:
        """Start an element. `level` is a heading's, `indent` adds to the depth, and `span` is columns and rows."""
        self._count(1)
        if tag in _BLOCK_TAGS:
            self._end_block()
            self._close_implied(tag)
        outer = self.state
        style |= outer.style | _STYLES.get(tag, 0)
        if tag in _BLOCK_TAGS:
            if tag in ("ul", "ol") and self._stack and self._stack[-1][0] in ("ul", "ol"):
                indent += 1
            depth = outer.depth + indent + _INDENTS.get(tag, 0)
            self.state = _State(style, _KINDS.get(tag, outer.kind), level or outer.level, depth)
            self._starts_item |= tag == "li"
            self._follows_term &= tag not in ("dd", "dl", "details")
            if tag in ("ul", "ol"):
                self._lists.append((1, ""))
            elif tag == "li":
                self._label = "" if style & HIDDEN else self._next_label()
            elif tag == "table":
                self._tables.append(OpenTable(len(self._drafts), self._depth(), self._count))
            elif self._tables and tag == "tr":
                self._tables[-1].start_row()
            elif self._tables and tag in ("td", "th") and not style & HIDDEN:
                is_header = tag == "th" or self._nearest("thead") > self._nearest("table")
                self._tables[-1].start_cell(len(self._drafts), span, is_header)
        elif style != outer.style:
            self.state = _State(style, outer.kind, outer.level, outer.depth)
        if tag == "sup" and not self._open["sup"]:
            self._raised_from = len(self._segments)
        self._open[tag].append(len(self._stack))
        self._stack.append((tag, outer))

    def close(self, tag: str) -> None:
        """End the nearest element with this tag, and all that are open within it."""
        index = self._nearest(tag)
        if index >= 0 and (not self._tables or index >= self._nearest("table")):
            self._close_from(index)

    @contextmanager
    def element(
        self, tag: str, style: int = 0, level: int = 0, indent: int = 0, span: tuple[int, int] = (1, 1)
    ) -> Iterator[None]:
        self.open(tag, style, level, indent, span)
        yield
        self.close(tag)

    def write(self, text: str, style: int = 0) -> None:
        """Add text that has no offsets yet, since it is from a binary file. See `extracted.py`."""
        self.text(Segment(text, 0, len(text)), style)

    def set_raised(self, is_raised: bool) -> None:
        """Say whether the next text is raised, in a format that styles each run of text by itself."""
        if not is_raised:
            self.close("sup")
        elif not self._open["sup"]:
            self.open("sup")

    def number_items(self, start: int, form: str = "decimal") -> None:
        """Number the items of the list that was just opened. `form` is as for `numeral`."""
        self._lists[-1] = (start, form)

    def renumber_item(self, number: int) -> None:
        """Give the item that was just opened this number, and count on from it."""
        if self._label and self._lists:
            self.number_items(number, self._lists[-1][1])
            self._label = self._next_label()

    def checkbox(self, is_checked: bool, start: int, end: int) -> None:
        """Write a box's state in words, which a reader can understand."""
        word = "done" if self._starts_item else "checked"
        if self._segments:
            self.text(Segment.inserted(" "), CHECKBOX)
        self.text(Segment(f"({word}) " if is_checked else f"(not {word}) ", start, end), CHECKBOX)

    def picture(self, description: Segment) -> None:
        """Note a picture's description, which is read only if its table cell holds no text."""
        if self._tables:
            self._tables[-1].add_picture(description)

    def add_blocks(self, blocks: Iterable[Block]) -> None:
        """Add blocks that another parser has made."""
        self._end_block()
        self._drafts += [Draft(block, []) for block in blocks]

    def text(self, segment: Segment, style: int = 0) -> None:
        style |= self.state.style
        if style & (HIDDEN | STRUCK):
            return
        text = segment.text
        if not text.isprintable():
            parts = visible_parts(segment)
            if len(parts) != 1:
                for part in parts:
                    self.text(part, style)
                return
            segment, text = parts[0], parts[0].text
        if style & PREFORMATTED:
            if not self._segments:
                segment = segment.part(len(text) - len(text.lstrip("\r\n")), len(text))
        elif text[:1].isspace() and (not self._segments or self._segments[-1].text[-1].isspace()):
            segment = segment.part(len(text) - len(text.lstrip()), len(text))
        if segment.text:
            self._count(1)
            self._segments.append(segment)
            self._styles.append(style)

    def line_break(self, start: int = 0, end: int = 1) -> None:
        """Start a new line of the same block. An empty line starts a new block."""
        if self.state.style & (HIDDEN | STRUCK) or not self._segments:
            return
        if self._segments[-1].text == "\n" and not self.state.style & PREFORMATTED:
            self._end_block()
        else:
            self._segments.append(Segment("\n", start, end))
            self._styles.append(self.state.style)

    def innermost_tag(self) -> str:
        return self._stack[-1][0] if self._stack else ""

    def last_text(self) -> str:
        """The latest text that was kept."""
        segments = self._segments or (self._drafts[-1].block.segments if self._drafts else [])
        return "".join(segment.text for segment in segments[-3:]).rstrip()

    def finish(self) -> list[Block]:
        self._close_from(0)
        self._end_block()
        return infer_structure(self._drafts)

    def _count(self, elements: int) -> None:
        self._elements += elements
        limits.check_elements(self._elements)

    def _next_label(self) -> str:
        number, form = self._lists[-1] if self._lists else (0, "")
        if not form:
            return ""
        self._lists[-1] = (number + 1, form)
        return f"{numeral(number, form)}. "

    def _nearest(self, tag: str) -> int:
        indices = self._open[tag]
        return indices[-1] if indices else -1

    def _depth(self) -> int:
        return max(0, min(self.state.depth, _DEEPEST))

    def _close_implied(self, tag: str) -> None:
        if tag != "button" and self._open["p"]:
            self.close("p")
        if tag in _ENDS:
            ended, scopes = _ENDS[tag]
            for other in ended:
                if self._nearest(other) > max(map(self._nearest, scopes)):
                    self._close_from(self._nearest(other))

    def _close_from(self, index: int) -> None:
        while len(self._stack) > index:
            tag, outer = self._stack.pop()
            self._open[tag].pop()
            if tag in _BLOCK_TAGS:
                self._end_block()
                self._starts_item &= tag != "li"
                if tag in ("ul", "ol"):
                    self._lists.pop()
                elif tag == "table":
                    table = self._tables.pop()
                    table.finish(self._drafts, self._tables[-1] if self._tables else None)
                elif self._tables and tag in ("td", "th"):
                    self._tables[-1].end_cell(len(self._drafts))
            elif tag == "sup" and not self._open["sup"]:
                self._end_raised()
            self.state = outer

    def _end_raised(self) -> None:
        start = self._raised_from
        raised, styles = self._segments[start:], self._styles[start:]
        if not raised:
            return
        before = "".join(segment.text for segment in self._segments[max(start - 3, 0) : start])
        is_note = any(style & LINK for style in styles) and len(Block(raised).text) < 8
        written = "" if is_note else superscript(before, Block(raised).text)
        if written != Block(raised).text:
            del self._segments[start:], self._styles[start:]
            self.text(Segment(written, raised[0].start, raised[-1].end))

    def _end_block(self) -> None:
        if not self._segments:
            return
        segments, styles = trimmed(self._segments), self._styles
        self._segments, self._styles, self._raised_from = [], [], 0
        if not any(segment.text for segment in segments):
            return
        if not self._tables and all(style & CHECKBOX for style in styles):  # such a box opens a menu
            return
        kind, depth = self.state.kind, self._depth()
        if self._starts_item and kind == Kind.PARAGRAPH:
            kind, depth = Kind.ITEM, max(depth - 1, 0)
            if self._label:  # in the text's own style, so that a bold title or a link is still all of one style
                segments, styles = [Segment.inserted(self._label), *segments], [styles[0], *styles]
        if kind == Kind.TERM:
            segments = [_on_one_line(segment) for segment in segments]
        if kind == Kind.TERM and self._follows_term:  # two names for one thing
            self._drafts[-1].block.segments.extend([Segment.inserted(", "), *segments])
            self._drafts[-1].styles.extend([0, *styles])
        else:
            level = self.state.level if kind == Kind.HEADING else 0
            self._drafts.append(Draft(Block(segments, kind, level, depth), styles))
        self._starts_item, self._follows_term = (
            False,
            kind == Kind.TERM and self._nearest("dl") > self._nearest("table"),
        )


def _on_one_line(segment: Segment) -> Segment:
    return Segment.inserted(", ") if segment.text == "\n" else segment
