"""OpenDocument texts, spreadsheets and presentations, as LibreOffice saves them."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from hf_mrc.parsing.blocks import Block, Content
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import BOLD, HIDDEN, STRUCK
from hf_mrc.parsing.extracted import extracted
from hf_mrc.parsing.html import link_style
from hf_mrc.parsing.office import Package, styled_paragraph, whole_number
from hf_mrc.parsing.source_map import Segment

_NOT_TEXT = {
    *("annotation", "tracked-changes", "note-citation", "hidden-text", "ruby-text", "forms", "desc", "title"),
    *("table-of-content", "alphabetical-index", "illustration-index", "table-index", "binary-data"),
}
_MARGINS = ("page-number", "footer", "header", "date-time")
_CONTAINERS = {"list": "ul", "list-item": "li", "table-row": "tr", "table-header-rows": "thead"}
_MOST_REPEATS = 200  # a sheet repeats its empty cells out to the last column
_LONGEST_INHERITANCE = 20


class _OpenDocumentReader:
    def __init__(self, content: Element, styles: Element) -> None:
        self._styles = {style.get("name"): style for root in (styles, content) for style in root.iter("style")}
        self._properties: dict[str, dict[str, str]] = {}
        self._builder = BlockBuilder()
        self._frames: list[Element] = []
        self._notes: list[Element] = []

    def blocks(self, part: Element, heading: Segment | None = None) -> list[Block]:
        """Read a text, a sheet or a slide."""
        self._builder = BlockBuilder()
        if heading:
            with self._builder.element("h", level=1):
                self._builder.text(heading)
        self._read(part)
        self._read_all(self._notes)
        return self._builder.finish()

    def is_hidden(self, element: Element) -> bool:
        properties = self._style(element) | element.attrib
        return properties.get("display") in ("none", "false") or properties.get("visibility") in ("hidden", "collapse")

    def _style(self, element: Element) -> dict[str, str]:
        """The properties of an element's style with those that it inherits, and the `name` that people see."""
        name = element.get("style-name", "")
        if name not in self._properties:
            properties: dict[str, str] = {}
            style = self._styles.get(name)
            for _ in range(_LONGEST_INHERITANCE):
                if style is None:
                    break
                properties = {key: value for group in style for key, value in group.items()} | properties
                style = self._styles.get(style.get("parent-style-name", ""))
            is_automatic = re.fullmatch(r"P\d+", name) and name in self._styles
            shown = self._styles[name].get("parent-style-name", "") if is_automatic else name
            self._properties[name] = properties | {"name": shown.replace("_20_", " ")}
        return self._properties[name]

    def _read_all(self, pending: list[Element]) -> None:
        elements = pending[:]
        pending.clear()
        for element in elements:
            self._read(element)

    def _read(self, element: Element) -> None:
        tag, builder = element.tag, self._builder
        if tag in _NOT_TEXT or element.get("class") in (*_MARGINS, "title") or self.is_hidden(element):
            return
        if tag in ("p", "h"):
            level = whole_number(element.get("outline-level"), 1) if tag == "h" else 0
            if level:
                self._read_all(self._notes)
            with styled_paragraph(builder, self._style(element)["name"], level):
                self._read_inline(element)
            self._read_all(self._frames)
        elif tag == "table-cell":
            self._read_cell(element)
        elif tag == "table" or tag in _CONTAINERS:
            builder.close("pre")
            with builder.element(_CONTAINERS.get(tag, tag)):
                for child in element:
                    self._read(child)
        elif tag != "covered-table-cell":
            for child in element:
                self._read(child)

    def _read_cell(self, cell: Element) -> None:
        span = (whole_number(cell.get("number-columns-spanned"), 1), whole_number(cell.get("number-rows-spanned"), 1))
        repeats = min(whole_number(cell.get("number-columns-repeated"), 1), _MOST_REPEATS)
        if not len(cell) and "value" not in cell.attrib and repeats > 1:
            span, repeats = (repeats, 1), 1
        for _ in range(repeats):
            with self._builder.element("td", self._text_style(cell), span=span):
                for child in cell:
                    self._read(child)
                if not any(cell.itertext()):  # a script may save a value without the text that shows it
                    self._builder.write(cell.get("value") or cell.get("date-value", ""))

    def _text_style(self, element: Element) -> int:
        properties = self._style(element)
        style = BOLD if properties.get("font-weight") == "bold" else 0
        style |= STRUCK if properties.get("text-line-through-style", "none") != "none" else 0
        return style | (HIDDEN if self.is_hidden(element) else 0) | link_style(element.get("href", ""))

    def _read_inline(self, element: Element) -> None:
        builder = self._builder
        is_raised = re.match(r"super|[1-9]", self._style(element).get("text-position", ""))
        with builder.element("sup" if is_raised else "span", self._text_style(element)):
            builder.write(re.sub(r"[ \t\r\n]+", " ", element.text or ""))
            for child in element:
                if child.tag in ("s", "tab"):
                    builder.write(" " * min(whole_number(child.get("c"), 1), _MOST_REPEATS))
                elif child.tag == "line-break":
                    builder.line_break()
                elif child.tag == "note":
                    self._notes.append(child)
                elif child.tag in ("frame", "custom-shape", "g"):
                    self._frames.append(child)
                elif child.tag not in _NOT_TEXT:
                    self._read_inline(child)
                builder.write(re.sub(r"[ \t\r\n]+", " ", child.tail or ""))


def read_opendocument(package: Package, name: str) -> Content:
    if package.xml("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise ValueError(f"{name} is locked with a password. Save it without one.")
    content = package.xml("content.xml")
    reader = _OpenDocumentReader(content, package.xml("styles.xml"))
    if slides := content.findall("body/presentation/page"):
        parts = (
            [] if reader.is_hidden(slide) else reader.blocks(slide, _slide_title(slide, number))
            for number, slide in enumerate(slides, 1)
        )
        return extracted(parts, are_slides=True)
    if sheets := [sheet for sheet in content.findall("body/spreadsheet/table") if not reader.is_hidden(sheet)]:
        return extracted(reader.blocks(sheet, Segment(sheet.get("name", ""), 0, 0)) for sheet in sheets)
    title = package.xml("meta.xml").findtext("meta/title", "")
    return extracted([reader.blocks(body) for body in content.findall("body")], title)


def _slide_title(slide: Element, number: int) -> Segment:
    lines = ["".join(line.itertext()) for line in slide.findall("frame[@class='title']//p")]
    title = " ".join(" ".join(lines).split())
    return Segment(title, 0, len(title)) if title else Segment.inserted(f"Slide {number}")
