"""Rewriting an Excel file's struck and raised text, which anydoc reads as if it were ordinary.

A cell's style gives its font. Its text is its own or a shared string, and may be made of runs with fonts of their own.
"""

from __future__ import annotations

import io
import re
from copy import deepcopy
from xml.etree.ElementTree import Element, fromstring, tostring
from zipfile import ZipFile

from hf_mrc.parsing.inline import superscript
from hf_mrc.parsing.office import Package, attribute, whole_number

_STRINGS, _STYLES = "xl/sharedStrings.xml", "xl/styles.xml"
_STYLE_NUMBER = re.compile(rb"""\ss=["'](\d{1,9})""")


def with_plain_text(package: Package, sheets: list[str]) -> bytes | None:
    """The file less its struck text, and with raised text as `superscript` writes it. None if it has neither."""
    struck_styles = _struck_styles(package.xml(_STYLES))
    parts = [part for part in (*sheets, _STRINGS) if part in package.parts and part.endswith(".xml")]
    changing = {part for part in parts if _may_change(package.unpack(part), struck_styles)}
    if not changing:
        return None

    trees = {part: fromstring(package.read(part)) for part in parts if part in changing or part == _STRINGS}
    shared = trees[_STRINGS].findall("{*}si") if _STRINGS in trees else []
    for tree in trees.values():
        for cell in tree.iterfind("{*}sheetData/{*}row/{*}c"):
            is_struck = whole_number(cell.get("s")) in struck_styles
            if is_struck:
                _keep_only_own_text(cell, shared)
            for string in cell.findall("{*}is"):
                _rewrite(string, is_struck)
    for string in shared:
        _rewrite(string, is_in_struck_cell=False)

    result = io.BytesIO()
    with ZipFile(result, "w") as archive:
        for part in sorted(package.parts):
            if part.endswith((".xml", ".rels")):  # and no pictures
                archive.writestr(part, tostring(trees[part]) if part in trees else package.unpack(part))
    return result.getvalue()


def _may_change(xml: bytes, struck_styles: set[int]) -> bool:
    """Whether a part names struck or raised text, or uses a struck style. A cell that names no style has style 0."""
    if b"strike" in xml or b"superscript" in xml or 0 in struck_styles:
        return True
    return bool(struck_styles) and not struck_styles.isdisjoint(map(int, _STYLE_NUMBER.findall(xml)))


def _struck_styles(styles: Element) -> set[int]:
    struck_fonts = {number for number, font in enumerate(styles.iterfind("fonts/font")) if _is_struck(font)}
    fonts = [whole_number(style.get("fontId")) for style in styles.iterfind("cellXfs/xf")]
    return {number for number, font in enumerate(fonts) if font in struck_fonts}


def _is_struck(font: Element) -> bool:
    return attribute(font, "{*}strike") not in (None, "0", "false")


def _keep_only_own_text(cell: Element, shared: list[Element]) -> None:
    """Take a struck cell's value out. A shared string is copied in, since some of its runs may not be struck."""
    if cell.get("t") == "s":
        string = deepcopy(shared[whole_number(cell.findtext("{*}v"))])
        string.tag = string.tag.removesuffix("si") + "is"
        cell.append(string)
    cell[:] = cell.findall("{*}is")
    cell.set("t", "inlineStr")


def _rewrite(string: Element, is_in_struck_cell: bool) -> None:
    before = ""
    for run in (string, *string.findall("{*}r")):
        text, font = run.find("{*}t"), run.find("{*}rPr")
        if text is None:
            continue
        if is_in_struck_cell if font is None else _is_struck(font):
            text.text = ""
        elif attribute(font, "{*}vertAlign") == "superscript":
            text.text = superscript(before, text.text or "")
        before += text.text or ""
