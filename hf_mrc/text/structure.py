"""What plain text shows of its structure: where an answer must stop, what it must keep whole, and what is markup."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

Span = tuple[int, int]

LIST_MARKER = r"(?:[-*+•◦▪●‣·\uf0b7]|\(?(?:\d{1,3}|[a-z]|[ivx]{1,4})[.)]|\d{1,3}(?:\.\d{1,3})+\.)"
COLUMN_GAP = re.compile(r"[ \t]*\t[ \t]*| +\| +|(?<![.?! ]) {3,}")

_LINE = re.compile(r"\S[^\r\n\f\u2028\u2029]*")
_BREAK_OR_TAB = re.compile(r"[\r\n\f\t\u2028\u2029]")
_ONE_BREAK = re.compile(r"[ \t\xa0]*(?:\r\n?|\n)[ \t\xa0]*")
_STARTS_ITEM = re.compile(rf"{LIST_MARKER}\s|#{{1,6}}\s|\|")
_NAME_AND_VALUE = re.compile(r"[^\W\d][\w ()/'’-]{0,40}(?::\s|：)")
_RULE = re.compile(r"[-=~_*+|:` ]{3,}\s*$")
_ENDS_SENTENCE = re.compile(r"[.!?:。！？：][\"'”’)」]*\s*$")
_NARROWEST_COLUMN, _FULL_LINE = 40, 60  # characters

_CURRENCY = "[$£€¥₹₩₽₺₪]"
_NUMBER = r"\d+(?:[.,]\d+|[\xa0\u202f'’ ]\d{3}(?!\d))*"
_WHOLE = re.compile(
    rf"""
      (?:[a-z][a-z0-9+]{{1,15}}://|www\.) (?:[-.~:?@!$&'+,;%]*(?:[\w/=#]|\([\w.,%-]*\)))+   # a URL
    | [\wÀ-ɏ.%+-]{{1,64}} @ [\wÀ-ɏ-]+ (?:\.[\w-]+)+                           # an e-mail address
    | (?<![\w/]) (?:~|\.\.?|[A-Z]:)? (?:[/\\][\w.-]*\w){{2,}} /?              # a path
    | (?<![\w-]) --?[a-z][\w-]*                                               # a flag
    | (?<!\w) (?:\+\d{{1,3}}[ -]?)? \(?\d{{2,5}}\)? (?:[ .-]\d{{3,6}}){{2,3}} (?!\d)   # a phone number
    | (?:\b[A-Z]{{1,3}})? {_CURRENCY}\ ?{_NUMBER} (?:[kKmM]\b|bn\b)?          # an amount
    | (?<![\w.,]) {_NUMBER} (?:%|\ ?{_CURRENCY}(?!\ ?\d))
    | \b\d{{1,4}} (?:[-/]\d{{1,2}}[-/]\d{{1,4}} | (?::\d\d){{1,2}}) \b        # a date or a time
    | \b[A-Z][A-Z\d]{{0,15}} (?:[-/][A-Z]+){{0,4}} [-/]\d[A-Z\d]* (?:[-/][A-Z\d]+)* \b   # INV-2024-17
    | (?<![\w.-]) \.? (?:[\w-]{{1,64}}/){{0,16}} [\w-]{{1,128}} (?:\.[a-z_\d]\w*|::\w+)+  # nohup.out, os.path
    | \b(?=\w*[_\d]) \w+                                                      # snake_case, f64
    """,
    re.VERBOSE | re.ASCII,
)
# Each of the above holds one of these. Looking for them first saves trying all of it at every word.
_HINT = re.compile(
    rf"""[@/\\_%{_CURRENCY[1:-1]}\d.:-]
    (?: (?<![\d.:-]) | (?<=[.:])(?=[\w:]) | (?<=[A-Za-z]\d) | (?<=[A-Za-z]-\d) | (?<=\d)(?=[A-Za-z-]|\)?\ \d)
      | (?<=-)(?<!\w-)(?=[a-z-]) )""",
    re.VERBOSE | re.ASCII,
)
_REACH = 400  # how far from a hint its e-mail address or URL may begin
_MARKUP = re.compile(
    r"""
      ^[ \t]* (?:\#{1,6}(?=\s) | [-*+•>](?=\s) | ```\w* | [-=_*|: ]{3,}(?=\r?$))
    | \[?!\[[^\]\n]{0,200}\]\([^)\s]{0,500}\) | \]\([^)\s]{0,500}\) | \[(?=[^\]\n]{1,200}\]\()
    | </?[a-z][a-z\d]*(?:\s+[\w-]+=[^<>]{0,500})?\s*/?> | \*\* | ` | (?<!\S)\|(?!\S)
    """,
    re.VERBOSE | re.MULTILINE,
)
_MAY_HAVE_MARKUP = re.compile(r"[\n#*`<|•\]]")


def blocks(text: str, begin: int = 0, finish: int | None = None) -> Iterator[Span]:
    """The paragraphs, headings, list items and table rows of a stretch of text. Wrapped lines stay together."""
    paragraph: list[re.Match[str]] = []
    for line in _LINE.finditer(text, begin, len(text) if finish is None else finish):
        if paragraph and not _ONE_BREAK.fullmatch(text, paragraph[-1].end(), line.start()):
            yield from _split_paragraph(paragraph)
            paragraph = []
        paragraph.append(line)
    yield from _split_paragraph(paragraph)


def boundaries(text: str, begin: int, finish: int) -> list[int]:
    """The characters before which a block or a table's cell ends."""
    if not _BREAK_OR_TAB.search(text, max(0, begin - _REACH), finish + _REACH):
        return []
    starts = [start for start, _ in blocks(text, max(0, begin - _REACH), finish + _REACH)]
    return sorted([*starts, *(gap.end() for gap in COLUMN_GAP.finditer(text, begin, finish))])


def whole_spans(text: str, begin: int, finish: int) -> list[Span]:
    """The addresses, file names, identifiers and amounts that reach into this stretch."""
    found: list[Span] = []
    done, last = max(0, begin - _REACH), min(len(text), finish + _REACH)
    while hint := _HINT.search(text, done, last):
        low = _back_to_a_space(text, hint.start(), done)
        high = _on_to_a_space(text, hint.end(), last)
        found += [match.span() for match in _WHOLE.finditer(text, low, high)]
        done = high
    return [(start, end) for start, end in found if start < finish and end > begin]


def markup_spans(text: str, begin: int, finish: int) -> list[Span]:
    """The Markdown and HTML syntax in this stretch."""
    if not _MAY_HAVE_MARKUP.search(text, begin, finish):
        return []
    return [match.span() for match in _MARKUP.finditer(text, max(0, begin - _REACH), finish + _REACH)]


def _split_paragraph(lines: list[re.Match[str]]) -> Iterator[Span]:
    if not lines:
        return
    width = max(_NARROWEST_COLUMN, *(len(line[0]) for line in lines))
    begin = lines[0].start()
    for above, below in pairwise(lines):
        if not _is_wrapped(above[0].rstrip(), below[0].rstrip(), width):
            yield begin, above.start() + len(above[0].rstrip())
            begin = below.start()
    yield begin, lines[-1].start() + len(lines[-1][0].rstrip())


def _is_wrapped(above: str, below: str, width: int) -> bool:
    """Whether the lower line goes on with the upper one's text."""
    if _STARTS_ITEM.match(below) or above.startswith(("#", "|")) or _RULE.match(above) or _RULE.match(below):
        return False
    if _NAME_AND_VALUE.match(above) and _NAME_AND_VALUE.match(below):
        return False
    if COLUMN_GAP.search(above) and COLUMN_GAP.search(below):
        return False
    if below[0].islower():
        return True
    if _ENDS_SENTENCE.search(above[-8:]):
        return len(above) + len(below.split()[0]) >= 0.9 * width and width <= 2 * _FULL_LINE
    return len(above) + len(below.split()[0]) >= min(0.75 * width, _FULL_LINE)


def _back_to_a_space(text: str, place: int, least: int) -> int:
    """Spaces beside a digit do not count, since amounts and phone numbers hold them."""
    least = max(least, place - _REACH)
    while (place := text.rfind(" ", least, place)) > least and text[place - 1] in "0123456789)":
        pass
    return max(place, least)


def _on_to_a_space(text: str, place: int, most: int) -> int:
    place -= 1
    while 0 <= (place := text.find(" ", place + 1, most)) < most - 1 and text[place + 1] in "0123456789(":
        pass
    return most if place < 0 else min(place + 3, most) if text[place + 1 : place + 2] in "€£$" else place
