"""Word files, as Word shows them with all tracked changes accepted."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from hf_mrc.parsing.blocks import Block, Content, Kind
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import BOLD, CODE, HIDDEN, LINK, STRUCK
from hf_mrc.parsing.extracted import extracted
from hf_mrc.parsing.office import Package, attribute, equation, styled_paragraph, whole_number
from hf_mrc.parsing.word_styles import Numbering, Styles

# Properties, deleted and moved text, the reading of a Han character, and a drawing's copy for old versions of Word
_NOT_TEXT = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "rt", "Fallback"}
_SYMBOLS = {"tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_RUN_STYLES = {"b": BOLD, "vanish": HIDDEN, "strike": STRUCK, "dstrike": STRUCK}
_OFF = (None, "0", "false", "off")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page)?\W*[\divx]*(?: of \d+)?\W*")

ReadPart = Callable[[bytes, str], Content]


class _WordReader:
    def __init__(self, package: Package, read_part: ReadPart) -> None:
        self._package, self._read_part = package, read_part
        self._main = package.main_part("word/document.xml")
        self._relations = package.relations(self._main)
        self._styles = Styles(self._related("styles"))
        self._numbering = Numbering(self._related("numbering"))
        self._notes = {
            (f"{note.tag}Reference", note.get("id")): note
            for kind in ("footnotes", "endnotes")
            for note in self._related(kind)
        }
        self._builder = BlockBuilder()
        self._text_boxes: list[Element] = []
        self._cited_notes: list[Element] = []
        self._has_title = False

    def body(self) -> list[Block]:
        return self._blocks(self._package.xml(self._main))

    def margins(self) -> list[Block]:
        """The text of the headers and footers, each line once, less page numbers."""
        parts = [relation.part for relation in self._relations.values() if relation.kind in ("header", "footer")]
        blocks = {block.text: block for part in parts for block in self._blocks(self._package.xml(part))}
        kept = [block for text, block in blocks.items() if len(text) > 30 or not _PAGE_NUMBER.fullmatch(text)]
        return [Block(block.segments) if block.kind == Kind.HEADING else block for block in kept]

    def _related(self, kind: str) -> Element:
        return self._package.xml(next((link.part for link in self._relations.values() if link.kind == kind), ""))

    def _blocks(self, root: Element) -> list[Block]:
        self._builder = BlockBuilder()
        self._read_blocks(root)
        self._read_notes()
        return self._builder.finish()

    def _read_blocks(self, parent: Element) -> None:
        for element in parent:
            if element.tag == "p":
                self._read_paragraph(element)
            elif element.tag == "tbl":
                self._read_table(element)
            elif element.tag == "altChunk":
                if relation := self._relations.pop(element.get("r:id", ""), None):
                    self._builder.add_blocks(self._read_part(self._package.read(relation.part), relation.part).blocks)
            elif element.tag not in _NOT_TEXT and not _is_table_of_contents(element):
                self._read_blocks(element)

    def _read_notes(self) -> None:
        """Put the notes that a section cites at its end."""
        notes, self._cited_notes = self._cited_notes, []
        for note in notes:
            self._read_blocks(note)

    def _read_paragraph(self, paragraph: Element) -> None:
        style_id = attribute(paragraph, "pPr/pStyle")

        def setting(path: str) -> str | None:
            return attribute(paragraph, path) or self._styles.value(style_id, path)

        name = self._styles.name(style_id).lower()
        heading = re.fullmatch(r"heading ?(\d)", name)
        level = int(heading[1]) if heading else (whole_number(setting("pPr/outlineLvl"), 9) + 1) % 10  # 9 is body text
        self._has_title |= name == "title"
        if level:
            self._read_notes()
            level += self._has_title
        depth = whole_number(setting("pPr/numPr/ilvl"))
        label = self._numbering.next_label(setting("pPr/numPr/numId") or "", depth)
        if listed := re.fullmatch(r"list (?:bullet|number|continue) (\d)", name):  # each level is a list of its own
            depth = int(listed[1]) - 1
        if label is None:
            depth += bool(setting("pPr/numPr/numId") not in _OFF or name.startswith("list continue"))
        with styled_paragraph(self._builder, name, level, "p" if label is None else "li", depth):
            if label and any(self._is_shown(run, style_id) for run in paragraph.iter("r")):
                self._builder.write(f"{label} ", BOLD)  # so that a title in bold stays all bold
            self._read_inline(paragraph, style_id, BOLD if re.search(r"(?<!sub)title|heading", name) else 0)
            self._builder.set_raised(False)
        boxes, self._text_boxes = self._text_boxes, []
        for box in boxes:
            self._read_blocks(box)

    def _read_inline(self, parent: Element, style_id: str | None, style: int = 0) -> None:
        builder = self._builder
        for element in parent:
            tag = element.tag
            if tag == "t":
                builder.write(element.text or "", style)
            elif tag == "r":
                builder.set_raised(self._run_setting(element, style_id, "vertAlign") == "superscript")
                self._read_inline(element, style_id, style | self._run_style(element, style_id))
            elif tag in _SYMBOLS:
                builder.write(_SYMBOLS[tag], style)
            elif tag in ("br", "cr"):
                builder.line_break()
            elif tag == "oMath":
                builder.write(equation(element), style)
            elif tag == "txbxContent":
                self._text_boxes.append(element)
            elif (tag, element.get("id")) in self._notes and not style & (HIDDEN | STRUCK):
                self._cited_notes.append(self._notes.pop((tag, element.get("id"))))
            elif tag not in _NOT_TEXT and element.find("sdtPr/showingPlcHdr") is None:  # such as "Click to enter text"
                self._read_inline(element, style_id, style | (LINK if element.get("anchor") else 0))

    def _run_setting(self, run: Element, style_id: str | None, name: str) -> str | None:
        """A run's own property, or else its character style's, or else its paragraph style's."""
        properties = run.find("rPr")
        value = attribute(properties, name)
        if value is None and (run_style := attribute(properties, "rStyle")):
            value = self._styles.value(run_style, f"rPr/{name}")
        return self._styles.value(style_id, f"rPr/{name}") if value is None else value

    def _run_style(self, run: Element, style_id: str | None) -> int:
        style = 0
        for name, bit in _RUN_STYLES.items():
            if self._run_setting(run, style_id, name) not in _OFF:
                style |= bit
        return style | (CODE if attribute(run.find("rPr"), "rStyle") in ("VerbatimChar", "HTMLCode") else 0)

    def _is_shown(self, run: Element, style_id: str | None) -> bool:
        return bool(run.findtext("t")) and not self._run_style(run, style_id) & (HIDDEN | STRUCK)

    def _read_table(self, table: Element) -> None:
        builder = self._builder
        builder.close("pre")
        rows = [row for row in _children(table, "tr") if row.find("trPr/del") is None]
        with builder.element("table"):
            for row, cells in zip(rows, _merged_cells(rows), strict=True):
                tag = "td" if attribute(row, "trPr/tblHeader") in _OFF else "th"
                with builder.element("tr"):
                    for cell, (columns, height) in cells:
                        with builder.element(tag, span=(columns, height)):
                            self._read_blocks(cell)


def _is_table_of_contents(element: Element) -> bool:
    return attribute(element, "sdtPr/docPartObj/docPartGallery") == "Table of Contents"


def _children(parent: Element, tag: str) -> Iterator[Element]:
    """The children with this tag, including those that a content control wraps."""
    for child in parent:
        if child.tag == tag:
            yield child
        elif child.tag in ("sdt", "sdtContent", "customXml"):
            yield from _children(child, tag)


def _merged_cells(rows: list[Element]) -> list[list[tuple[Element, list[int]]]]:
    """Each row's cells with their width and height. Word repeats a merged cell in each row that it continues in."""
    table = []
    above: dict[int, list[int]] = {}
    for row in rows:
        column = whole_number(attribute(row, "trPr/gridBefore"))
        cells = [(Element("tc"), [column, 1])] if column else []
        spans = {}
        for cell in _children(row, "tc"):
            span = [whole_number(attribute(cell, "tcPr/gridSpan"), 1) or 1, 1]
            if attribute(cell, "tcPr/vMerge") in ("", "continue") and column in above:
                span = above[column]
                span[1] += 1
            else:
                cells.append((cell, span))
            spans[column] = span
            column += span[0]
        table.append(cells)
        above = spans
    return table


def read_word(package: Package, read_part: ReadPart) -> Content:
    """Read a Word file. `read_part` reads a file that is embedded in it, such as HTML."""
    reader = _WordReader(package, read_part)
    return extracted([reader.margins(), reader.body()], package.title())
