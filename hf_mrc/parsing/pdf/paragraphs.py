"""Lines joined into paragraphs, also over the break of a column or page, and round footnotes and tables."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from hf_mrc.parsing.pdf.layout import Line, Page, Table
from hf_mrc.parsing.typography import ITEM_NUMBER, are_named_values, ends_sentence, is_contents_line, is_unspaced

CAPTION = re.compile(r"(Table|Tab\.|Figure|Fig\.|Exhibit|Tabelle|[表图]) ?[A-Z]?[\d.-]*\d(?:[:.：—–]| [^a-z]|$)", re.I)
_USUAL_LEADING = 1.35  # font sizes, where no wrapped line shows it
_FURTHEST_INDENT = 80  # points
_MOST_ASIDES = 60  # paragraphs between the two halves of one


@dataclass(slots=True, eq=False)
class Paragraph:
    lines: list[Line]
    indent: float
    """How far its first line, or its bullet, stands from the margin of its column."""
    body_indent: float
    """The same for its last line."""
    room: float = 0.0
    """What is left after its last line."""
    is_justified: bool = False
    space_above: float = 0.0
    """From the baseline above to its first. Infinite at the top of a column."""

    @property
    def starts_column(self) -> bool:
        return math.isinf(self.space_above)

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def size(self) -> float:
        return self.lines[0].size


def join_lines(pages: list[Page]) -> list[Paragraph | Table]:
    flows = [(number, flow) for number, page in enumerate(pages) for flow in _flows(page)]
    leading = _leading([flow for _, flow in flows if isinstance(flow, list)])
    margins = Counter((number % 2, round(_left(flow))) for number, flow in flows if isinstance(flow, list))
    common = [margin for margin, count in margins.most_common(12) if count >= max(2, len(pages) / 10)]
    found: list[Paragraph | Table] = []
    previous_page, margin = -1, 0
    for number, flow in flows:
        left = round(flow.left if isinstance(flow, Table) else _left(flow))
        # A page may hold only indented text, so the margin is the one that such pages usually have.
        usual = [at for side, at in common if side == number % 2] + [margin] * (number == previous_page)
        margin = min(at for at in [left, *usual] if left - _FURTHEST_INDENT < at <= left)
        if isinstance(flow, Table):
            flow.left -= margin
            _add_table(found, flow, number != previous_page)
        else:
            _add_paragraphs(found, _paragraphs(flow, margin, leading, pages[number]))
        previous_page = number if isinstance(flow, Table) or not flow[0].is_aside else previous_page
    return found


def _left(lines: list[Line]) -> float:
    return min(map(_start, lines))


def _start(line: Line) -> float:
    return line.bullet_left if line.has_bullet else line.left


def _flows(page: Page) -> list[list[Line] | Table]:
    """The page's tables, and its stretches of lines that go down one column."""
    flows: list[list[Line] | Table] = []
    for item in page.items:
        flow = flows[-1] if flows else None
        if isinstance(item, Table):
            flows.append(item)
        elif isinstance(flow, list) and item.baseline >= flow[-1].baseline - 1 and item.is_aside == flow[-1].is_aside:
            flow.append(item)
        else:
            flows.append([item])
    return flows


def _leading(flows: list[list[Line]]) -> dict[int, float]:
    """For each font size, the usual distance between the lines of a paragraph, in font sizes."""
    drops: defaultdict[int, Counter[float]] = defaultdict(Counter)
    for flow in flows:
        for above, below in pairwise(flow):
            if _is_mid_sentence(above, below) and abs(above.size - below.size) < 0.5:
                drops[round(above.size)][round((below.baseline - above.baseline) / above.size, 2)] += 1
    return {size: max(1.0, counts.most_common(1)[0][0]) for size, counts in drops.items()}


def _is_mid_sentence(above: Line, below: Line) -> bool:
    if is_unspaced(above.text[-1]):
        return len(above.text) >= max(10, len(below.text) - 2) and not ends_sentence(above.text)
    if not below.text[0].islower() or below.has_bullet or ends_sentence(above.text):
        return False
    return above.right - above.left > 0.7 * (below.right - below.left) and above.text.count(" ") > 2


def _paragraphs(flow: list[Line], margin: float, leading: dict[int, float], page: Page) -> list[Paragraph]:
    groups = [[flow[0]]]
    for above, below in pairwise(flow):
        limit = leading.get(round(above.size), _USUAL_LEADING) + (0.35 if _is_mid_sentence(above, below) else 0.17)
        if 1 < below.baseline - above.baseline < limit * above.size and _are_alike(above, below):
            groups[-1].append(below)
        else:
            groups.append([below])
    # If no line is seen to wrap, they may be a list of short lines, with the whole page to fill.
    page_right = page.box.right - min(_left(flow) - page.box.left, (page.box.right - page.box.left) / 5)
    flow_right = _wrapping_edge(flow) or max(page_right, *(line.right for line in flow))
    paragraphs: list[Paragraph] = []
    baseline = -math.inf
    for group in groups:
        right = _wrapping_edge(group) or flow_right
        is_justified = sum(abs(line.right - right) < 1 for line in group) > max(1, len(group) / 2)
        for line in group:
            if line is group[0] or not _is_wrapped(paragraphs[-1], line, line.left - margin):
                paragraphs.append(Paragraph([], _start(line) - margin, 0, 0, is_justified, line.baseline - baseline))
            paragraphs[-1].lines.append(line)
            paragraphs[-1].body_indent, paragraphs[-1].room = line.left - margin, right - line.right
            baseline = line.baseline
    return paragraphs


def _wrapping_edge(lines: list[Line]) -> float | None:
    """Where the lines wrap, if any is seen to."""
    ends = [above.right for above, below in pairwise(lines) if _is_mid_sentence(above, below)]
    if len(ends) > 2 or (ends and max(ends) > max(line.right for line in lines) - 3 * lines[0].size):
        return sorted(ends)[len(ends) * 9 // 10]  # a long address may stick out
    return None


def _are_alike(above: Line, below: Line) -> bool:
    """Whether two lines could be of one paragraph, by their fonts and marks."""
    if below.outline_level or above.outline_level:
        return below.continues_heading
    if below.has_bullet or below.starts_note or below.is_term or above.is_term or is_contents_line(above.text):
        return False
    tolerance = 0.2 if above.is_mono != below.is_mono or _is_mid_sentence(above, below) else 0.07
    return abs(above.size - below.size) < tolerance * above.size


def _is_wrapped(paragraph: Paragraph, line: Line, indent: float) -> bool:
    """Whether the line goes on with the paragraph."""
    above = paragraph.lines[-1]
    if line.continues_heading:
        return True
    is_first = len(paragraph.lines) == 1
    is_closed, is_mid_sentence = ends_sentence(above.text), _is_mid_sentence(above, line)
    word = line.text[:1] if is_unspaced(line.text[0]) else line.text.split()[0]
    word_width = (line.right - line.left) * (len(word) + 1) / len(line.text)
    is_full = paragraph.room < (2 if paragraph.is_justified and is_closed else word_width * 1.15 + line.size / 2)
    is_full = is_full or (not is_closed and paragraph.room < 0.15 * (above.right - above.left))
    if above.is_mono and is_first and (line.is_mono or not is_full):
        return False
    if line.is_mono and not above.is_mono and indent > paragraph.body_indent + line.size / 2 and not is_first:
        return False
    if ITEM_NUMBER.match(line.text) and not (is_full and above.text[-1].isalpha() and abs(line.left - above.left) < 1):
        return False
    if is_first and are_named_values(above.text, line.text):
        return False
    if above.is_bold != line.is_bold and is_first and not (is_full and is_mid_sentence):
        return False
    shift = indent - paragraph.body_indent
    if abs(shift) > line.size / 2:
        is_centred = abs(line.left + line.right - above.left - above.right) < 3
        if is_centred and not is_closed and not line.is_mono and (line.is_bold or is_mid_sentence or is_full):
            return True
        # Only a first line has an indent of its own. A short one above indented text is a term.
        hangs = shift < 0 or not (is_closed or line.is_mono) or above.has_bullet or bool(ITEM_NUMBER.match(above.text))
        return is_full and (hangs if is_first else is_mid_sentence)
    return is_full or (is_mid_sentence and not line.is_mono and paragraph.room < 0.6 * (above.right - above.left))


def _add_table(found: list[Paragraph | Table], table: Table, starts_page: bool) -> None:
    """A table that goes on from the page before takes that one's header."""
    last = next((item for item in reversed(found[-3:]) if isinstance(item, Table) or not item.lines[0].is_aside), None)
    if starts_page and isinstance(last, Table) and _width(last) == _width(table):
        last.rows += table.rows
    else:
        found.append(table)


def _width(table: Table) -> int:
    return sum(cell.columns for cell in table.rows[0])


def _add_paragraphs(found: list[Paragraph | Table], paragraphs: list[Paragraph]) -> None:
    """Add a column's paragraphs. The first in each size may be the second half of one that a break cut."""
    sizes: set[int] = set()
    for paragraph in paragraphs:
        is_first = round(paragraph.size) not in sizes and not _is_aside(paragraph)
        if is_first and (half := _first_half(found, paragraph)):
            half.lines += paragraph.lines
            half.body_indent, half.room = paragraph.body_indent, paragraph.room
        else:
            found.append(paragraph)
        if is_first and paragraph.text.count(" ") > 2:  # a figure's labels may come before the text
            sizes.add(round(paragraph.size))


def _is_aside(paragraph: Paragraph) -> bool:
    return paragraph.lines[0].is_aside or bool(CAPTION.match(paragraph.lines[0].text))


def _first_half(found: list[Paragraph | Table], paragraph: Paragraph) -> Paragraph | None:
    """The paragraph that this one goes on with, looking back past footnotes, tables and captions."""
    line = paragraph.lines[0]
    for distance, earlier in enumerate(reversed(found[-_MOST_ASIDES:])):
        if isinstance(earlier, Table) or _is_aside(earlier):
            continue
        above = earlier.lines[-1]
        if above.outline_level:
            return None
        if abs(above.size - line.size) > 0.07 * line.size:
            continue
        is_closed = ends_sentence(above.text)
        is_next_in_column = not distance and not paragraph.starts_column
        if is_next_in_column or not _are_alike(above, line) or (is_closed and (distance or len(earlier.lines) == 1)):
            return None
        # The two columns' margins need not be known alike, so the indent counts only after a whole sentence.
        indent = paragraph.indent if is_closed or not line.text[0].islower() else earlier.body_indent
        return earlier if _is_wrapped(earlier, line, indent) else None
    return None
