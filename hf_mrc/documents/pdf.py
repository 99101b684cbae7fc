"""PDF files. Their text is taken to be each page's lines, with a blank line between paragraphs."""

from __future__ import annotations

import re
import statistics
import threading
import unicodedata
from contextlib import closing
from itertools import pairwise
from typing import IO, NamedTuple

import pypdfium2

from hf_mrc import limits
from hf_mrc.documents.blocks import Content
from hf_mrc.documents.plain import plain_blocks

_PDFIUM = threading.Lock()  # the library serves one thread at a time
_LINE = re.compile(r"\S[^\r\n]*")
_BROKEN_WORD = re.compile("[\x02\ufffe\xad]")  # how a hyphen at the end of a line comes out
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_PARAGRAPH_GAP, _OTHER_SIZE = 1.25, 1.2


class _Line(NamedTuple):
    text: str
    bottom: float
    height: float
    last_bottom: float
    """Lower than `bottom` where a broken word has joined two lines."""


def read_pdf(raw: IO[bytes], name: str) -> Content:
    pages: list[str] = []
    length = 0
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(raw)) as document:
            if len(document) > limits.PDF_PAGES:
                raise ValueError(f"{name} has more than the limit of {limits.PDF_PAGES:,} pages. Split it.")
            title = document.get_metadata_value("Title")
            for page in document:
                with closing(page):
                    pages.append(_page_text(page.get_textpage()) + "\f")
                length += len(pages[-1])
                limits.check_size(f"The text of {name}", length, limits.DOCUMENT_TEXT_BYTES)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise ValueError(f"{name} is locked with a password. Save a copy without one.") from None
        raise ValueError(f"{name} is a damaged PDF. Save or download it again.") from None

    content = Content("".join(pages), [], title)
    if not content.text.strip():
        raise ValueError(f"{name} has no text, only pictures, as a scan does. Run it through OCR first.")
    start = 0
    for page_text in pages:
        content.page_starts.append(start)
        content.blocks += plain_blocks(content.text, start, start + len(page_text))
        start += len(page_text)
    return content


def _page_text(page: pypdfium2.PdfTextPage) -> str:
    text = page.get_text_range(errors="replace")
    lines = [_line(page, found) for found in _LINE.finditer(text)]
    drops = [above.last_bottom - below.bottom for above, below in pairwise(lines)]
    usual_drop = statistics.median_low([drop for drop in drops if drop > 1] or [0])
    parts = [line.text for line in lines[:1]]
    for (above, below), drop in zip(pairwise(lines), drops, strict=True):
        small, large = sorted((above.height, below.height))
        goes_on = below.text[0].islower()
        apart = drop > _PARAGRAPH_GAP * usual_drop or (large > _OTHER_SIZE * small and not goes_on)
        parts += ["\n\n" if apart else "\n", below.text]
    joined = _BROKEN_WORD.sub("", "".join(parts))
    return _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), joined)


def _line(page: pypdfium2.PdfTextPage, found: re.Match[str]) -> _Line:
    text = found[0].rstrip()
    (bottom, top), (last_bottom, _) = (_extent(page, at) for at in (found.start(), found.start() + len(text) - 1))
    return _Line(text, bottom, top - bottom, last_bottom if _BROKEN_WORD.search(text) else bottom)


def _extent(page: pypdfium2.PdfTextPage, offset: int) -> tuple[float, float]:
    """The bottom and the top of the font at this character of the page's text."""
    index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(page, offset)
    if index < 0:
        return 0.0, 0.0
    _, bottom, _, top = page.get_charbox(index, loose=True)
    return bottom, top
