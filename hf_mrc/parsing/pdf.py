"""PDF files. Their text is taken to be each page's lines, with a blank line between paragraphs."""

from __future__ import annotations

import re
import statistics
import threading
import unicodedata
from collections import Counter
from contextlib import closing
from itertools import pairwise
from typing import IO, NamedTuple

import pypdfium2

from hf_mrc import limits
from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.plain import plain_blocks

_PDFIUM = threading.Lock()  # the library serves one thread at a time
_LINE = re.compile(r"\S[^\r\n]*")
_BROKEN_WORD = re.compile("[\x02\ufffe\xad]")  # how a hyphen at the end of a line comes out
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_PAGE_NUMBER = re.compile(r"(?:^\W*(?=\d+\W*$)|\b[Pp]age )(\d{1,5})\b(?: ?(?:of|/) ?\d+)?")
_RUNNING_PAGES = 3
_PARAGRAPH_GAP, _OTHER_SIZE = 1.25, 1.2


class _Line(NamedTuple):
    text: str
    bottom: float
    height: float
    last_bottom: float
    """Lower than `bottom` where a broken word has joined two lines."""


def read_pdf(raw: IO[bytes], name: str) -> Content:
    lines: list[list[_Line]] = []
    length = 0
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(raw)) as document:
            if len(document) > limits.PDF_PAGES:
                raise ValueError(f"{name} has more than the limit of {limits.PDF_PAGES:,} pages. Split it.")
            title = document.get_metadata_value("Title")
            for page in document:
                with closing(page):
                    lines.append(_lines(page.get_textpage()))
                length += sum(len(line.text) for line in lines[-1])
                limits.check_size(f"The text of {name}", length, limits.DOCUMENT_TEXT_BYTES)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise ValueError(f"{name} is locked with a password. Save a copy without one.") from None
        raise ValueError(f"{name} is a damaged PDF. Save or download it again.") from None

    pages = [_page_text(page) + "\f" for page in _without_running_heads(lines)]
    content = Content("".join(pages), [], title)
    if not content.text.strip():
        raise ValueError(f"{name} has no text, only pictures, as a scan does. Run it through OCR first.")
    start = 0
    for page_text in pages:
        content.page_starts.append(start)
        content.blocks += plain_blocks(content.text, start, start + len(page_text))
        start += len(page_text)
    return content


def _lines(page: pypdfium2.PdfTextPage) -> list[_Line]:
    return [_line(page, found) for found in _LINE.finditer(page.get_text_range(errors="replace"))]


def _without_running_heads(pages: list[list[_Line]]) -> list[list[_Line]]:
    """Page numbers go. A line that heads or ends several pages stays only once, since it may hold an address."""
    marks = [{line: _marks(line, number) for line in _outermost(page)} for number, page in enumerate(pages)]
    counts = Counter(mark for page in marks for both in page.values() for mark in both)
    seen: set[str] = set()

    def stays(line: _Line, both: set[tuple[str, int]]) -> bool:
        if max((counts[mark] for mark in both), default=0) < _RUNNING_PAGES:
            return True
        wording = _PAGE_NUMBER.sub("", line.text, count=1)
        is_new = wording not in seen
        seen.add(wording)
        return is_new and any(map(str.isalpha, wording))

    return [[line for line in page if stays(line, on.get(line, set()))] for page, on in zip(pages, marks, strict=True)]


def _outermost(page: list[_Line]) -> list[_Line]:
    heights = [round(line.bottom) for line in page]
    edges = min(heights, default=0), max(heights, default=0)
    return [line for line, height in zip(page, heights, strict=True) if height in edges]


def _marks(line: _Line, page: int) -> set[tuple[str, int]]:
    """What would be the same on other pages: the line in its place, as it is or with its page number rising."""
    rising = _PAGE_NUMBER.sub(lambda found: f"[{int(found[1]) - page}]", line.text, count=1)
    return {(line.text, round(line.bottom)), (rising, round(line.bottom))}


def _page_text(lines: list[_Line]) -> str:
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
