"""PowerPoint files: each slide's title, text, tables and speaker's notes."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from hf_mrc.parsing.blocks import Block, Content
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import BOLD, LINK, STRUCK
from hf_mrc.parsing.extracted import extracted
from hf_mrc.parsing.office import Package, attribute, equation, whole_number
from hf_mrc.parsing.source_map import Segment

_TITLES = ("title", "ctrTitle")
_MARGINS = ("sldNum", "dt", "ftr", "hdr")
_ON, _OFF = ("1", "true"), ("0", "false")


def read_powerpoint(package: Package) -> Content:
    main = package.main_part("ppt/presentation.xml")
    relations = package.relations(main)
    parts = [relations[slide.get("r:id", "")].part for slide in package.xml(main).findall("sldIdLst/sldId")]
    return extracted((_slide(package, part, number) for number, part in enumerate(parts, 1)), are_slides=True)


def _slide(package: Package, part: str, number: int) -> list[Block]:
    slide = package.xml(part)
    if slide.get("show") in _OFF:
        return []
    builder = BlockBuilder()
    titles = [shape for shape in slide.iter("sp") if _placeholder(shape) in _TITLES]
    with builder.element("h", level=1):
        for paragraph in titles[0].iter("p") if titles else ():
            _read_runs(builder, paragraph)
            builder.write(" ")
        if not builder.last_text():  # or else the slide would stand under the title of the one before
            builder.text(Segment.inserted(f"Slide {number}"))
    _read_shapes(builder, slide, titles[0] if titles else None)
    for diagram in package.related(part, "diagramData"):
        _read_paragraphs(builder, package.xml(diagram), is_list=True)
    for notes in package.related(part, "notesSlide"):
        for shape in package.xml(notes).iter("sp"):
            if _placeholder(shape) == "body":
                _read_paragraphs(builder, shape, is_list=False)
    return builder.finish()


def _placeholder(shape: Element) -> str | None:
    """The type of the layout's placeholder that a shape fills: "" for content, and None if it fills none."""
    return attribute(shape, "nvSpPr/nvPr/ph", "type")


def _read_shapes(builder: BlockBuilder, parent: Element, title: Element | None) -> None:
    for element in parent:
        if element is title or element.tag == "Fallback" or attribute(element, "*/cNvPr", "hidden") in _ON:
            continue
        if element.tag == "tbl":
            _read_table(builder, element)
        elif element.tag != "sp":
            _read_shapes(builder, element, title)
        elif _placeholder(element) not in _MARGINS:
            _read_paragraphs(builder, element, is_list=_placeholder(element) in ("", "body", "obj"))


def _read_paragraphs(builder: BlockBuilder, shape: Element, is_list: bool) -> None:
    for paragraph in shape.iter("p"):
        marks = {mark.tag for mark in paragraph.findall("pPr/*")}
        is_item = (is_list and "buNone" not in marks) or bool(marks & {"buChar", "buAutoNum", "buBlip"})
        with builder.element("li" if is_item else "p", indent=whole_number(attribute(paragraph, "pPr", "lvl"))):
            _read_runs(builder, paragraph)


def _read_runs(builder: BlockBuilder, paragraph: Element) -> None:
    for run in paragraph:
        if run.tag == "br":
            builder.line_break()
        elif run.tag in ("m", "AlternateContent"):
            builder.write("".join(map(equation, run.iter("oMath"))))
        elif run.tag in ("r", "fld"):
            style = BOLD if attribute(run, "rPr", "b") in _ON else 0
            style |= STRUCK if attribute(run, "rPr", "strike") in ("sngStrike", "dblStrike") else 0
            style |= LINK if "sldjump" in (attribute(run, "rPr/hlinkClick", "action") or "") else 0
            builder.set_raised(whole_number((attribute(run, "rPr", "baseline") or "").rstrip("%")) > 0)
            builder.write(run.findtext("t", ""), style)
    builder.set_raised(False)


def _read_table(builder: BlockBuilder, table: Element) -> None:
    has_header = attribute(table, "tblPr", "firstRow") in _ON
    with builder.element("table"):
        for number, row in enumerate(table.findall("tr")):
            with builder.element("tr"):
                for cell in row.findall("tc"):
                    if cell.get("hMerge") in _ON or cell.get("vMerge") in _ON:
                        continue
                    span = (whole_number(cell.get("gridSpan"), 1), whole_number(cell.get("rowSpan"), 1))
                    with builder.element("th" if has_header and number == 0 else "td", span=span):
                        _read_paragraphs(builder, cell, is_list=False)
