"""Markdown, as the text that its rendering would show."""

from __future__ import annotations

import re
from typing import Any

import pyromark
from pyromark import Options

from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import CODE, HIDDEN, PREFORMATTED
from hf_mrc.parsing.html import VOID_TAGS, HtmlReader, link_style
from hf_mrc.parsing.source_map import Segment

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
    | Options.ENABLE_DEFINITION_LIST
)
_TAGS = {
    "Paragraph": "p",
    "Heading": "h",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "List": "ul",
    "Item": "li",
    "FootnoteDefinition": "div",
    "DefinitionList": "dl",
    "DefinitionListTitle": "dt",
    "DefinitionListDefinition": "dd",
    "Table": "table",
    "TableHead": "thead",
    "TableRow": "tr",
    "TableCell": "td",
    "Strong": "b",
    "Strikethrough": "del",
    "Link": "a",
    "Image": "img",
}
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?=[\w.-]+ ?[:=]|#)(.{0,10000}?)\n\1[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"""^([\w.-]+) ?[:=] +["']?([^\s"'>|\[{](?:[^\r\n]*[^\s"'])?)""", re.MULTILINE)
_SITE_FIELDS = re.compile(r"layout|permalink|slug|weight|draft|id|toc|template|image|.*[._].*")
# What site generators add to Markdown: template tags, ids and classes in braces, and the fences of notes
_DIRECTIVE = re.compile(
    r"\{%[^\n%]{0,300}%\}|\{\{[<%][^\n{}]{0,300}\}\}|\{\{(?<=\]\(\{\{)[^\n{}]{0,100}\}\}"
    r"|\{(?:#[\w-]|: ?[.#])[^\n{}]{0,100}\}"
    r"|:::(?<![^\s>]:::)[^\n\r]*|\[!(?:div|INCLUDE)[^\n\r]*"
)
_FILLER = "\u2060"  # it has no width, so it is dropped from the text, and it may stand in a link's address
_TAG = re.compile(r"</?([a-zA-Z][\w-]*)")


class MarkdownReader:
    """Passes Markdown, which stands at `offset` in its file, to a builder."""

    def __init__(self, builder: BlockBuilder, source: str, offset: int = 0) -> None:
        self._builder, self._source, self._offset = builder, source, offset
        self._html = HtmlReader(builder)
        self._html_block: list[tuple[int, int]] = []
        self._masked = _masked(source)
        self._bytes = self._masked.encode(errors="replace")
        self._byte = self._character = 0
        self._markup_tags = {"li", "p", *VOID_TAGS, *(tag.lower() for tag in re.findall(r"</([\w-]+)", source))}

    def read(self) -> None:
        builder = self._builder
        event: Any
        for event, span in pyromark.events_with_range(self._bytes.decode(), options=_OPTIONS):
            if isinstance(event, str):
                if event != "Rule":
                    start, end = self._characters(span)
                    builder.line_break(self._offset + start, self._offset + end)
                continue
            ((name, value),) = event.items()
            if name == "Text":
                self._text(value, *self._characters(span))
            elif name == "Start":
                self._start(value)
            elif name == "End":
                self._end(value if isinstance(value, str) else next(iter(value)))
            elif name == "Code":
                self._code(value, *self._characters(span))
            elif name == "TaskListMarker":
                start, end = self._characters(span)
                builder.checkbox(value, self._offset + start, self._offset + end)
            elif name == "Html":
                self._html_block.append(self._characters(span))
            elif name == "InlineHtml":
                self._inline_html(*self._characters(span))

    def _characters(self, span: Any) -> tuple[int, int]:
        """Turn the parser's offsets, which count bytes, into characters."""
        start, end = span["start"], span["end"]
        if len(self._bytes) == len(self._source):
            return start, end
        if start < self._byte:
            first = self._character - len(self._bytes[start : self._byte].decode())
        else:
            first = self._character + len(self._bytes[self._byte : start].decode())
        self._byte, self._character = end, first + len(self._bytes[start:end].decode())
        return first, self._character

    def _text(self, text: str, start: int, end: int) -> None:
        is_masked = text.startswith((";", "-")) or self._builder.state.style & PREFORMATTED
        if is_masked and len(text) == end - start:
            text = self._source[start:end]
        segment = Segment(text, self._offset + start, self._offset + end)
        if self._builder.innermost_tag() == "img":
            self._builder.picture(segment)
        else:
            self._builder.text(segment)

    def _code(self, text: str, start: int, end: int) -> None:
        """Read a code span, whose offsets include its backticks and any padding."""
        margin = (end - start - len(text)) // 2
        if self._masked[start + margin : end - margin].replace("\n", " ") == text:
            start, end = start + margin, end - margin
            text = self._source[start:end].replace("\n", " ")
        self._builder.text(Segment(text, self._offset + start, self._offset + end), CODE)

    def _start(self, element: Any) -> None:
        details: Any
        name, details = (element, {}) if isinstance(element, str) else next(iter(element.items()))
        if name == "Heading":
            self._builder.open("h", level=int(details["level"][1]))
        elif name == "Link":
            self._builder.open("a", 0 if details["link_type"] == "Email" else link_style(details["dest_url"]))
        elif name in _TAGS:
            self._builder.open(_TAGS[name], HIDDEN if name == "Image" else 0)
            if name == "List" and details is not None:
                self._builder.number_items(details)

    def _end(self, name: str) -> None:
        if name in _TAGS:
            self._builder.close(_TAGS[name])
        elif name == "HtmlBlock" and self._html_block:
            # Between its lines may stand the marks of a quotation.
            parts, position = [], self._html_block[0][0]
            for start, end in self._html_block:
                parts += [" " * (start - position), self._masked[start:end]]
                position = end
            self._html.read("".join(parts), self._offset + self._html_block[0][0])
            self._html_block.clear()

    def _inline_html(self, start: int, end: int) -> None:
        """Read a tag. One that is never closed, as in `Vec<u8>` or `<your-name>`, is text."""
        html = self._source[start:end]
        tag = _TAG.match(html)
        if not tag or tag[1].lower() in self._markup_tags or "=" in html or html.endswith("/>"):
            self._html.read(html, self._offset + start)
        else:
            self._builder.text(Segment(html, self._offset + start, self._offset + end))


def _masked(source: str) -> str:
    """The source with what would mislead the parser replaced, character for character."""
    if "\r" in source:
        source = re.sub(r"\r(?!\n)", "\n", source)
    if "{" in source or ":::" in source or "[!" in source:
        source = _DIRECTIVE.sub(lambda directive: _FILLER * len(directive[0]), source)
    if "!!! " in source or "??? " in source:  # MkDocs indents a note's text, which would be code outside a list
        source = re.sub(r"(?m)^(?:!!!|\?\?\?) (?=\w)", "-   ", source)
    return re.sub(r"\n:(?=[^\s-])", "\n;", source)  # a colon starts a definition only if a space follows


def read_markdown(source: str) -> Content:
    builder = BlockBuilder()
    title, start = "", 0
    if front_matter := _FRONT_MATTER.match(source):
        start = front_matter.end()
        for field in _FIELD.finditer(source, *front_matter.span(2)):
            if field[1] == "title":
                title = field[2]
            if not _SITE_FIELDS.fullmatch(field[1]):
                builder.open("p")
                builder.text(Segment.inserted(f"{field[1]}: "))
                builder.text(Segment.of(source, *field.span(2)))
                builder.close("p")
    MarkdownReader(builder, source[start:], start).read()
    return Content(source, builder.finish(), title)
