"""What only helps to find a page: page numbers, running heads, tables of contents and indexes."""

from __future__ import annotations

import math
import re
from collections import Counter

from hf_mrc.parsing.pdf.layout import Line, Page
from hf_mrc.parsing.typography import CONTENTS_TITLE, is_contents_line

_PAGE_NUMBER = re.compile(
    r"(?:^\W{0,3}(?=[\d /]+(?:of \d+)?\W{0,3}$)|\b(?:[Pp]age|Seite|[Pp]ágina) |第 ?)(\d{1,5})(?!\d)(?: ?(?:of|/) ?\d+)?"
)
_ROMAN = re.compile(r"(?=.)x{0,3}(?:ix|iv|v?i{0,3})")
_INDEX_ENTRY = re.compile(r", \d{1,4}(?:[-–]\d{1,4})?,?$")
_RUNNING_PAGES = 3
_BOOKLET = 10  # pages, from which a document may have chapters and contents
_LONGEST_INNER = 70  # characters, in a running head's second or third line
_MARGIN = 0.1  # of the page's height

Mark = tuple[str, int]


def drop_running_heads(pages: list[Page]) -> None:
    """Page numbers and running heads go. One that is on most pages stays once, since it may hold an address."""
    marks = [{line: _marks(line, number) for line in _outermost(page)} for number, page in enumerate(pages, 1)]
    counts = Counter(mark for page in marks for line_marks in page.values() for mark in line_marks)
    running = {
        line
        for page, on_page in zip(pages, marks, strict=True)
        for line, line_marks in on_page.items()
        if _is_running(line, page, max(counts[mark] for mark in line_marks), len(pages))
        or (_is_in_margin(line, page) and ("[0]", round(line.baseline)) in line_marks and len(line.parts) == 1)
    }
    running -= {line for page in pages for line in _among_the_text(page, running)}
    # A short chapter's head does not recur, but it stands where the others do.
    heights = Counter(round(line.baseline) for line in running)
    lines_at = Counter(round(line.baseline) for on_page in marks for line in on_page)
    sizes = {(round(line.baseline), round(line.size)) for line in running}
    wordings = Counter(_wording(line) for line in running)
    for page, on_page in zip(pages, marks, strict=True):
        dropped = set()
        for line in on_page:
            height = round(line.baseline)
            is_usual_place = heights[height] >= max(_RUNNING_PAGES, 0.6 * lines_at[height])
            is_like_the_others = is_usual_place and (height, round(line.size)) in sizes and len(pages) >= _BOOKLET
            is_roman_number = _ROMAN.fullmatch(line.text) and len(pages) >= _RUNNING_PAGES
            if line in running and (wording := _wording(line)) and wordings.pop(wording, 0) > len(pages) / 2:
                line.is_aside = True
            elif line in running or is_like_the_others or is_roman_number:
                dropped.add(line)
        page.items = [item for item in page.items if item not in dropped]


def _outermost(page: Page) -> list[Line]:
    """The lines at the page's top and foot, and those next to them that are in the margin too."""
    lines = [line for line in page.lines() if not line.is_aside]
    heights = sorted({round(line.baseline) for line in lines})
    outer, inner = heights[:1] + heights[-1:], heights[1:3] + heights[-3:-1]
    found = []
    for line in lines:
        height = round(line.baseline)
        if height in outer or (height in inner and _is_in_margin(line, page) and len(line.text) < _LONGEST_INNER):
            is_close_above_text = any(0 < below - height < 2.5 * line.size for below in heights[1:-3])
            if len(line.parts) == 1 or _has_page_number(line) or not is_close_above_text:  # else it is a table's header
                found.append(line)
    return found


def _among_the_text(page: Page, recurring: set[Line]) -> list[Line]:
    """The recurring lines that do not stand clear of the page's own, as a value in a long table may not."""
    lines = page.lines()
    own = [line.baseline for line in lines if line not in recurring and not line.is_aside]
    top, bottom = min(own, default=math.inf), max(own, default=-math.inf)
    return [
        line
        for line in lines
        if line in recurring and top - 1.4 * line.size < line.baseline < bottom + 1.4 * line.size
        if not _has_page_number(line)
    ]


def _has_page_number(line: Line) -> bool:
    return any(_PAGE_NUMBER.search(part.text) for part in line.parts)


def _is_in_margin(line: Line, page: Page) -> bool:
    return not _MARGIN < (line.baseline - page.box.top) / (page.box.bottom - page.box.top) < 1 - _MARGIN


def _is_running(line: Line, page: Page, count: int, page_count: int) -> bool:
    if page_count >= _BOOKLET and count < page_count / 4 and not _is_in_margin(line, page):
        return count >= _RUNNING_PAGES and _has_page_number(line)
    return count >= _RUNNING_PAGES or (count == page_count == 2 and _is_in_margin(line, page))


def _marks(line: Line, page_number: int) -> set[Mark]:
    """What would be the same on other pages: the line in its place, or a number that rises with the pages."""
    numbers = (_PAGE_NUMBER.search(part.text) for part in (line.parts[0], line.parts[-1]))
    texts = [line.text, *(f"[{int(number[1]) - page_number}]" for number in numbers if number)]
    return {(text, round(line.baseline)) for text in texts}


def _wording(line: Line) -> str:
    text = " ".join(_PAGE_NUMBER.sub("", part.text) for part in line.parts).strip()
    return text if sum(map(str.isalpha, text)) > 3 else ""


def drop_contents(pages: list[Page]) -> None:
    """Drop the entries of tables of contents and of indexes, which repeat every topic and answer nothing."""
    follows_contents = False
    for page in pages:
        lines = page.lines()
        title = next((at for at, line in enumerate(lines) if CONTENTS_TITLE.fullmatch(line.text[:60])), None)
        is_expected = follows_contents or title is not None
        entries = [at for at, line in enumerate(lines) if _is_entry(line, len(pages), is_expected)]
        follows_contents = False
        if len(entries) < (1 if is_expected and entries and is_contents_line(lines[entries[0]].text) else 3):
            continue
        first = title if title is not None and title < entries[0] else entries[0]
        if len(entries) > (entries[-1] - first) / 3 and (is_expected or len(pages) >= _BOOKLET):
            dropped = set(lines[first : entries[-1] + 1])
            page.items = [item for item in page.items if item not in dropped]
            follows_contents = len(lines) - entries[-1] < 5


def _is_entry(line: Line, page_count: int, is_expected: bool) -> bool:
    """Whether the line ends in a page's number. With no title to say so, only a row of dots shows that it is one."""
    if not line.text[-1].isdigit():
        return is_expected and is_contents_line(line.text)
    if is_contents_line(line.text):
        return is_expected or int(re.findall(r"\d+", line.text[-5:])[-1]) <= page_count
    ends_in_number = len(line.parts) > 1 and line.parts[-1].text.isdigit()
    return is_expected and (ends_in_number or bool(_INDEX_ENTRY.search(line.text[-12:])))
