"""PDF files, which hold only placed characters and shapes. Their structure is rebuilt from the layout.

On each page, `characters` gives runs of text and `graphics` the rules and pictures; `ruled_tables` takes the runs that
stand in a grid, and `lines` joins the rest. With all pages in hand, `furniture` drops running heads and contents,
`columns` finds tables without rules, `paragraphs` joins wrapped lines, and `headings` and `structure` name the result.
"""

from __future__ import annotations

import threading
from contextlib import closing
from itertools import groupby
from typing import IO

import pypdfium2

from hf_mrc import limits
from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.pdf.characters import Characters
from hf_mrc.parsing.pdf.columns import arrange_columns
from hf_mrc.parsing.pdf.forms import add_form_values
from hf_mrc.parsing.pdf.furniture import drop_contents, drop_running_heads
from hf_mrc.parsing.pdf.graphics import read_graphics
from hf_mrc.parsing.pdf.headings import OutlineEntry, mark_outline, read_outline
from hf_mrc.parsing.pdf.layout import Line, Page
from hf_mrc.parsing.pdf.lines import join_runs
from hf_mrc.parsing.pdf.paragraphs import join_lines
from hf_mrc.parsing.pdf.ruled_tables import take_ruled_tables
from hf_mrc.parsing.pdf.structure import to_blocks
from hf_mrc.parsing.typography import LineJoiner

_PDFIUM = threading.Lock()  # the library serves one thread at a time
_STAMP = 100  # the most characters that a scanner is taken to add to a page


def read_pdf(raw: IO[bytes], name: str) -> Content:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(raw)) as document:
            pages, outline, title = _read_document(document, name)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise ValueError(f"{name} is locked with a password. Save a copy without one.") from None
        raise ValueError(f"{name} is a damaged PDF. Save or download it again.") from None
    if all(page.is_scan or not page.items for page in pages):
        raise ValueError(f"{name} has no text, only pictures, as a scan does. Run it through OCR first.")

    _unmark_typewriting(pages)
    drop_running_heads(pages)
    drop_contents(pages)
    for page in pages:
        page.items = arrange_columns(page.items)
    mark_outline(pages, outline)
    text, page_starts = _write_text(pages)
    return Content(text, to_blocks(join_lines(pages), LineJoiner(text)), title, page_starts, unread=_unread(pages))


def _read_document(document: pypdfium2.PdfDocument, name: str) -> tuple[list[Page], list[OutlineEntry], str]:
    if len(document) > limits.PDF_PAGES:
        raise ValueError(f"{name} has more than the limit of {limits.PDF_PAGES:,} pages. Split it.")
    document.init_forms()
    pages: list[Page] = []
    length = count = 0
    for source in document:
        with closing(source):
            pages.append(_read_page(source))
        lengths = [len(part.text) for part in pages[-1].parts()]
        length, count = length + sum(lengths), count + len(lengths)
        if count > limits.DOCUMENT_ELEMENTS:
            raise ValueError(
                f"{name} has more than the limit of {limits.DOCUMENT_ELEMENTS:,} lines and cells. Split it."
            )
        limits.check_size(f"The text of {name}", length, limits.DOCUMENT_TEXT_BYTES)
    try:
        title = document.get_metadata_value("Title")
    except UnicodeDecodeError:
        title = ""
    return pages, read_outline(document), title


def _read_page(source: pypdfium2.PdfPage) -> Page:
    with closing(source.get_textpage()) as text_page:
        characters = Characters(text_page)
        graphics = read_graphics(source, characters.direction)
        runs = add_form_values(source, characters.runs(graphics), characters.direction)
    items = join_runs(take_ruled_tables(runs, graphics), graphics.dots)
    has_only_a_stamp = len(items) <= 2 and sum(len(run.text) for run in runs) < _STAMP
    return Page(items, graphics.page, is_scan=has_only_a_stamp and graphics.picture_share > (0.6 if items else 0.2))


def _unmark_typewriting(pages: list[Page]) -> None:
    """A monospaced font means code, unless the whole document is set in it."""
    parts = [part for page in pages for item in page.items if isinstance(item, Line) for part in item.parts]
    if sum(len(part.text) for part in parts if part.is_mono) > 0.9 * sum(len(part.text) for part in parts):
        for part in parts:
            part.is_mono = part.starts_mono = False


def _write_text(pages: list[Page]) -> tuple[str, list[int]]:
    """The text that offsets count, and where each page starts in it. Each part learns its own offset."""
    texts, page_starts, length = [], [], 0
    for page in pages:
        page_starts.append(length)
        for part in page.parts():
            part.start = length
            texts.append(part.text + "\n")
            length += len(part.text) + 1
        texts.append("\f")
        length += 1
    return "".join(texts), page_starts


def _unread(pages: list[Page]) -> str:
    scans = [number for number, page in enumerate(pages, 1) if page.is_scan]
    if len(scans) < 2:
        return f"Page {scans[0]} is a picture, as a scan is. Run the file through OCR to read it." if scans else ""
    spans = [[number for _, number in span] for _, span in groupby(enumerate(scans), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
    return f"Pages {listed} are pictures, as scans are. Run the file through OCR to read them."
