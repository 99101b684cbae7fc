"""One document, of any number of sections, written in each format for `parsing.py` to read."""

from __future__ import annotations

import json
import textwrap
import zipfile
from collections.abc import Callable
from pathlib import Path

Writer = Callable[[Path, int], object]
PROSE = "The tenant must keep the garden tidy, and may not keep dogs or cats without the consent of the landlord. " * 6
ROWS = [["Item", "Price", "Due"], ["Permit", "85", "May"], ["Key", "25", "June"]]


def _table(row: str, cell: str) -> str:
    return "".join(row % "".join(cell % text for text in cells) for cells in ROWS)


def _text(section: str, whole: str = "%s", separator: str = "") -> Callable[[int], str]:
    return lambda count: whole % separator.join(section.replace("NUMBER", str(number)) for number in range(count))


def _file(text: Callable[[int], str]) -> Writer:
    return lambda path, count: path.write_text(text(count), encoding="utf-8")


def _zipped(members: dict[str, str], name: str, text: Callable[[int], str]) -> Writer:
    def write(path: Path, count: int) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in (members | {name: text(count)}).items():
                archive.writestr(member, content)

    return write


def _pdf(path: Path, count: int) -> None:
    import fpdf

    document = fpdf.FPDF()
    document.add_page()
    for number in range(count):
        for style, size, text in (("B", 14, f"Rule {number}"), ("", 10, PROSE)):
            document.set_font("Helvetica", style, size)
            document.multi_cell(0, size / 2, text, new_x="LMARGIN", new_y="NEXT")
        with document.table(ROWS):
            pass
    document.output(str(path))


def _word(path: Path, count: int) -> None:
    import docx

    document = docx.Document()
    for number in range(count):
        document.add_heading(f"Rule {number}")
        document.add_paragraph(PROSE)
    document.save(str(path))


def _slides(path: Path, count: int) -> None:
    import pptx

    slides = pptx.Presentation()
    for number in range(0, count, 5):
        title, body = slides.slides.add_slide(slides.slide_layouts[1]).placeholders
        title.text, body.text = f"Rule {number}", "\n".join([PROSE] * 5)
    slides.save(str(path))


def _sheet(path: Path, count: int) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in ROWS[:1] + ROWS[1:] * 10 * count:
        sheet.append(row)
    book.save(path)


_plain = _text(f"Rule NUMBER\n-----------\n\n{textwrap.fill(PROSE)}\n\n")
_html = _text(
    f"<h2>Rule NUMBER</h2><p>{PROSE}</p><table>{_table('<tr>%s</tr>', '<td>%s</td>')}</table>",
    "<html><body>%s</body></html>",
)
_MAIL = "From: ada@example.org\nSubject: Rule NUMBER\nDate: Mon, 1 Jan 2024 10:00:00 +0000\n\n"
_ODF = "urn:oasis:names:tc:opendocument:xmlns"
_EPUB = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": f'<container xmlns="{_ODF}:container"><rootfiles><rootfile full-path="book.opf"/>'
    "</rootfiles></container>",
    "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata/><manifest><item id="a" href="a.xhtml" '
    'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>',
}
_odt = _text(
    f"<text:h>Rule NUMBER</text:h><text:p>{PROSE}</text:p>",
    f'<office:document-content xmlns:office="{_ODF}:office:1.0" xmlns:text="{_ODF}:text:1.0">'
    "<office:body><office:text>%s</office:text></office:body></office:document-content>",
)
_notebook_cell = json.dumps({"cell_type": "markdown", "source": f"## Rule NUMBER\n\n{PROSE}"})

WRITERS: dict[str, Writer] = {
    "txt": _file(_plain),
    "pdf": _pdf,
    "md": _file(_text(f"## Rule NUMBER\n\n{PROSE}\n\n| Item | Price |\n|---|---|\n| Key | 25 |\n\n")),
    "html": _file(_html),
    "rst": _file(_plain),
    "tex": _file(_text(f"\\section{{Rule NUMBER}}\n{PROSE}\n\n", "\\begin{document}\n%s\\end{document}")),
    "rtf": _file(_text(f"{{\\b Rule NUMBER}}\\par {PROSE}\\par ", "{\\rtf1\\ansi %s}")),
    "csv": _file(_text("Permit NUMBER,85,May\n" * 20, "Item,Price,Due\n%s")),
    "json": _file(_text(json.dumps({"title": "Rule NUMBER", "text": PROSE}), "[%s]", ",")),
    "ipynb": _file(_text(_notebook_cell, '{"nbformat": 4, "metadata": {}, "cells": [%s]}', ",")),
    "eml": _file(_text(f"{textwrap.fill(PROSE)}\n\n", _MAIL + "%s")),
    "mbox": _file(_text(f"From ada@example.org Mon Jan  1 10:00:00 2024\n{_MAIL}{textwrap.fill(PROSE)}\n\n")),
    "docx": _word,
    "pptx": _slides,
    "xlsx": _sheet,
    "odt": _zipped({"mimetype": "application/vnd.oasis.opendocument.text"}, "content.xml", _odt),
    "epub": _zipped(_EPUB, "a.xhtml", _html),
}
