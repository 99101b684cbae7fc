"""Word files. Their text is taken to be one line for each paragraph or table row."""

from __future__ import annotations

import re
from typing import IO, Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from hf_mrc.parsing.blocks import Block, Content, table_row
from hf_mrc.parsing.source_map import Segment

_PARAGRAPH, _TABLE, _ROW, _CELL, _TEXT = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:t"))
_SYMBOLS = {qn("w:tab"): "\t", qn("w:br"): "\f", qn("w:cr"): "\f", qn("w:noBreakHyphen"): "-"}
# Tab stops, text that was moved elsewhere, and a text box's second copy for old versions of Word
_NOT_TEXT = {qn("w:pPr"), qn("w:moveFrom"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"}
_LONGEST_COLUMN_NAME = 40


class _WordReader:
    """Walks the XML, since python-docx's own paragraphs leave out tracked insertions, form fields and text boxes."""

    def __init__(self, document: Any) -> None:
        self.blocks: list[Block] = []
        self.parts: list[str] = []
        self._length = 0
        self._levels = {style.style_id: _heading_level(style.name or "") for style in document.styles}

    def read(self, parent: Any) -> None:
        for element in parent:
            if element.tag == _PARAGRAPH:
                style = element.find(f"{qn('w:pPr')}/{qn('w:pStyle')}")
                level = 0 if style is None else self._levels.get(style.get(qn("w:val")), 0)
                self.blocks.append(Block([self._piece(_text(element), "\n")], level=level))
            elif element.tag == _TABLE:
                self._read_table(element)
            else:
                self.read(element)

    def _read_table(self, table: Any) -> None:
        rows = [row for row in table.iter(_ROW) if next(row.iterancestors(_TABLE)) is table]
        header: list[list[Segment]] = []
        for row in rows:
            texts = [
                _text(cell).replace("\f", " ") for cell in row.iter(_CELL) if next(cell.iterancestors(_ROW)) is row
            ]
            cells = [[self._piece(text, "\t")] for text in texts]
            self._piece("", "\n")
            self.blocks.append(table_row(cells, header))
            # Few tables mark their header. Two columns are more often names and values.
            are_names = all(len(text) <= _LONGEST_COLUMN_NAME and not re.search(r"\d", text) for text in texts)
            if row is rows[0] and len(cells) > 2 and are_names:
                header = cells

    def _piece(self, text: str, then: str) -> Segment:
        piece = Segment(text, self._length, self._length + len(text))
        self.parts.append(text + then)
        self._length = piece.end + len(then)
        return piece


def read_word(raw: IO[bytes], name: str) -> Content:
    try:
        document = docx.Document(raw)
        reader = _WordReader(document)
        reader.read(document.element.body)
        for relation in document.part.rels.values():
            if relation.reltype.endswith(("/header", "/footer", "/footnotes", "/endnotes")):
                reader.read(parse_xml(relation.target_part.blob))
        return Content("".join(reader.parts), reader.blocks, document.core_properties.title or "")
    except Exception as error:  # zipfile, lxml and python-docx each raise their own
        raise ValueError(f"{name} is a damaged Word file ({error}). Open it and save it again.") from error


def _heading_level(style: str) -> int:
    found = re.fullmatch(r"title|heading (\d)", style.lower())
    return 1 + int(found[1] or 0) if found else 0


def _text(element: Any) -> str:
    if element.tag == _TEXT:
        return str(element.text or "")
    if element.tag in _SYMBOLS or element.tag in _NOT_TEXT:
        return _SYMBOLS.get(element.tag, "")
    text = "".join(_text(child) + ("\f" if child.tag == _PARAGRAPH else "") for child in element)
    return text.strip() if element.tag in (_PARAGRAPH, _CELL) else text
