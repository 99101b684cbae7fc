"""Text that stands side by side with no rules: a table, terms beside their definitions, or columns of prose."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from hf_mrc.parsing.pdf.layout import Line, Run, Table, TableCell
from hf_mrc.parsing.typography import NAME_AND_VALUE, OPTION, ends_sentence, is_unspaced

_TALLEST_CELL = 8  # lines
_ROW_GAP = 3.5  # the most from one baseline to the next, in font sizes

Span = tuple[float, float]
Cells = list[list[Run]]
"""What stands side by side: for each cell or column, its parts from top to bottom."""


class _Band:
    """One line, or the lines of a row whose cells wrap, which are drawn cell by cell."""

    def __init__(self, lines: list[Line], cells: Cells) -> None:
        self.lines, self.cells = lines, cells
        self.size = lines[0].size
        self.top, self.bottom = min(line.baseline for line in lines), max(line.baseline for line in lines)


def arrange_columns(items: list[Line | Table]) -> list[Line | Table]:
    arranged: list[Line | Table] = []
    for are_lines, group in groupby(items, lambda item: isinstance(item, Line) and not item.is_aside):
        if are_lines:
            arranged += _arranged(_bands([line for line in group if isinstance(line, Line)]))
        else:
            arranged += group
    return arranged


def _bands(lines: list[Line]) -> list[_Band]:
    bands: list[_Band] = []
    for line in lines:
        band = _Band([line], [[part] for part in line.parts])
        last = bands[-1] if bands else None
        if last and line.left > last.lines[-1].right and line.baseline < last.bottom + line.size:
            # Back up, or a little down, and to the right: the next cell of a row, unless it is the next column.
            first = len(bands) - 1
            while first and len(bands) - first <= _TALLEST_CELL and _is_beside(bands[first - 1], bands[first], line):
                first -= 1
            row = bands[first:]
            is_clear = all(other.right < line.left for above in row for other in above.lines)
            if len(row) <= _TALLEST_CELL and is_clear and line.baseline > row[0].top - 3 * line.size:
                parts = [part for above in row for cell in above.cells for part in cell]
                bands[first:] = [
                    _Band([*(x for above in row for x in above.lines), line], _stacked(parts) + band.cells)
                ]
                continue
        elif last and len(last.lines) > 1 and _continues_last_cell(last, line):
            parts = last.cells.pop() + line.parts
            bands[-1] = _Band([*last.lines, line], last.cells + _stacked(parts))
            continue
        bands.append(band)
    return bands


def _is_beside(band: _Band, below: _Band, line: Line) -> bool:
    """Whether an earlier band is in the same row as the line, which may be centred beside a taller cell."""
    is_tight = 0 < below.top - band.bottom < 1.45 * band.size and len(band.cells) == 1 == len(below.cells)
    is_centred = line.baseline > below.top - line.size / 4 and is_tight and len(band.lines) == 1
    return line.baseline - line.size / 2 < band.bottom < below.bottom or (
        is_centred and band.lines[0].right < line.left
    )


def _continues_last_cell(band: _Band, line: Line) -> bool:
    above = band.cells[-1][-1]
    is_under = line.left > band.cells[-2][0].right and line.left < above.right if len(band.cells) > 1 else False
    return is_under and 0 < line.baseline - above.baseline < 1.7 * line.size


def _stacked(parts: list[Run]) -> Cells:
    """The parts, gathered into those that stand above one another."""
    columns = _columns(parts)
    return [[part for part in parts if left <= part.left <= right] for left, right in columns]


def _columns(parts: Sequence[Run]) -> list[Span]:
    """The stretches across the page that the parts cover."""
    spans: list[Span] = []
    for left, right in sorted((part.left, part.right) for part in parts):
        if spans and left <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(right, spans[-1][1]))
        else:
            spans.append((left, right))
    return spans


def _arranged(bands: list[_Band]) -> Iterator[Line | Table]:
    start = 0
    while start < len(bands):
        end = _end_of_region(bands, start)
        region = bands[start:end]
        found = _read_region(region) if len(region[0].cells) > 1 else []
        yield from found or (line for band in region for line in band.lines)
        start = end


def _end_of_region(bands: list[_Band], start: int) -> int:
    """Where the bands end that keep clear of the gap after this band's first cell."""
    first = bands[start]
    if len(first.cells) < 2:
        return start + 1
    gap = (max(part.right for part in first.cells[0]), min(part.left for part in first.cells[1]))
    for end in range(start + 1, len(bands)):
        above, band = bands[end - 1], bands[end]
        if not -band.size < band.top - above.bottom < _ROW_GAP * band.size or band.size > 1.3 * first.size:
            return end
        left, right = gap
        for part in (part for cell in band.cells for part in cell):
            if part.right < right:
                left = max(left, part.right)
            else:
                right = min(right, part.left)
        if right - left > band.size / 2:
            gap = (left, right)
        elif len(band.cells) < 3:  # a row of many cells may stand under a heading that spans them
            return end
    return len(bands)


def _read_region(bands: list[_Band]) -> list[Line | Table]:
    """The region in reading order, or nothing if its gaps are only wide spaces."""
    if all(line.is_mono for band in bands for line in band.lines):
        return []
    parts = [part for band in bands for cell in band.cells for part in cell]
    if len(stacks := _stacked(parts)) > 1 and (all(map(_is_prose, stacks)) or _are_separate_fields(stacks)):
        lines = [line for band in bands for line in band.lines]
        whole = {id(line.parts[0]): line for line in lines if len(line.parts) == 1}
        return [whole.get(id(part)) or Line.of([part]) for stack in stacks for part in stack]
    last = max(index for index, band in enumerate(bands) if len(band.cells) > 1)
    while last + 1 < len(bands) and _is_continuation(bands[last], bands[last + 1], bands[0].cells[0][0].right):
        last += 1
    rows, rest = bands[: last + 1], [line for band in bands[last + 1 :] for line in band.lines]
    found = _definitions(rows) or _table(rows)
    return [*found, *rest] if found else []


def _is_continuation(above: _Band, band: _Band, first_column_end: float) -> bool:
    return band.lines[0].left > first_column_end and band.top - above.bottom < 1.5 * band.size


def _is_prose(parts: list[Run]) -> bool:
    """Whether these are the lines of a column of text: long, and mostly going on from the line above."""
    if len(parts) < 2 or statistics.median(part.right - part.left for part in parts) < 9 * parts[0].size:
        return False
    wraps = [
        not ends_sentence(above.text) and (below.text[0].islower() or is_unspaced(below.text[0]))
        for above, below in pairwise(parts)
        if not above.is_mono and (above.text.count(" ") > 2 or (is_unspaced(above.text[-1]) and len(above.text) > 11))
    ]
    return sum(wraps) >= 0.5 * (len(parts) - 1)


def _are_separate_fields(stacks: Cells) -> bool:
    """Whether `Name: value` lines stand beside more of them or an address, as at the top of an invoice."""
    is_named = [_are_fields(stack) for stack in stacks]
    others = [stack for stack, named in zip(stacks, is_named, strict=True) if not named]
    if not any(is_named) or any(part.text.endswith(":") for stack in others for part in stack[1:]):
        return False
    return is_named[-1] or stacks[-1][0].text.endswith(":")


def _are_fields(parts: list[Run]) -> bool:
    """Whether each line is `Name: value`. In a table's column, the names would be the same."""
    names = {part.text.partition(":")[0] for part in parts}
    return len(names) == len(parts) > 1 and all(NAME_AND_VALUE.match(part.text) for part in parts)


def _definitions(bands: list[_Band]) -> list[Line | Table]:
    """Short terms that hang beside running text, each as a line of its own before that text."""
    entries = [band for band in bands if len(band.cells) > 1]
    hang = entries[0].cells[1][0].left
    terms = [band.cells[0][0] for band in entries]
    if any(len(band.cells[0]) > 1 or abs(band.cells[1][0].left - hang) > 1 for band in entries):
        return []
    if any(term.text.count(" ") > 3 for term in terms) or any(len(band.lines) > 1 for band in bands):
        return []
    is_wordy = statistics.mean(band.lines[0].text.count(" ") for band in entries) > 4
    if statistics.median(len(band.cells) for band in entries) > 2 and not (len(entries) == 1 and is_wordy):
        return []
    wraps = any(abs(band.lines[0].left - hang) < 1 for band in bands)
    are_names = all(term.is_mono or OPTION.match(term.text) for term in terms) and not entries[0].cells[1][0].is_mono
    has_header = len(entries) > 1 and entries[0].lines[0].is_bold
    if has_header or not ((wraps and is_wordy) or (are_names and hang - terms[0].right > terms[0].size)):
        return []
    lines: list[Line | Table] = []
    for band in bands:
        line = band.lines[0]
        if len(band.cells) > 1:
            term, line = Line.of(line.parts[:1]), Line.of(line.parts[1:])
            term.is_term = True
            lines.append(term)
        lines.append(line)
    return lines


def _table(bands: list[_Band]) -> list[Line | Table]:
    counts = Counter(len(band.cells) for band in bands if len(band.cells) > 1)
    width = max((count for count in counts if counts[count] > 1), key=lambda count: count * counts[count], default=0)
    width = max(width, len(bands[0].cells)) if width and counts[len(bands[0].cells)] > 1 else width
    full = [band for band in bands if len(band.cells) == width]
    if not full or any(line.has_bullet for line in bands[0].lines):
        return []
    if not all(_are_aligned([band.cells[column][0] for band in full]) for column in range(width)):
        return []
    columns = _columns([part for band in full for cell in band.cells for part in cell])
    if len(columns) < width:  # a heading may be wider than its column
        columns = _columns([part for band in full[1:] for cell in band.cells for part in cell])
    if len(columns) < 2:
        return []
    for part in (cell[0] for band in bands if len(band.cells) > width for cell in band.cells):
        if not any(left < part.right and part.left < right for left, right in columns):  # a column that is often empty
            columns = sorted([*columns, (part.left, part.right)])
    rows: list[list[TableCell]] = []
    for above, band in zip([None, *bands], bands, strict=False):
        row = _row(band, columns)
        if above and len(row) == len(rows[-1]) and _wraps(rows[-1], row, band.top - above.bottom, band.size):
            for cell, more in zip(rows[-1], row, strict=True):
                cell.parts += more.parts
        else:
            rows.append(row)
    return [Table(rows, columns[0][0])] if len(rows) > 1 else []


def _are_aligned(parts: list[Run]) -> bool:
    """Whether most of the parts share a left edge, a right edge or a centre. Figures may share a decimal point."""
    if not any(map(str.isalpha, "".join(part.text for part in parts[1:]))):
        return max(part.left for part in parts[1:]) < min(part.right for part in parts[1:])
    for edges in zip(*((part.left, part.right, (part.left + part.right) / 2) for part in parts), strict=True):
        middle = statistics.median_low(edges)
        if sum(abs(edge - middle) < 1 for edge in edges) >= max(2, len(edges) / 2):
            return True
    return False


def _row(band: _Band, columns: list[Span]) -> list[TableCell]:
    """The band's cells, each in the columns that it overlaps, or else in the nearest."""
    row: list[TableCell] = []
    taken = 0
    for parts in band.cells:
        left, right = min(part.left for part in parts), max(part.right for part in parts)
        gaps = [max(start - right, left - end) for start, end in columns]
        under = [index for index, gap in enumerate(gaps) if gap < 0] or [gaps.index(min(gaps))]
        if under[-1] < taken:
            row[-1].parts += parts
            continue
        first = max(under[0], taken)
        row += [*(TableCell() for _ in range(first - taken)), TableCell(list(parts), under[-1] + 1 - first)]
        taken = under[-1] + 1
    return row + [TableCell() for _ in range(len(columns) - taken)]


def _wraps(above: list[TableCell], row: list[TableCell], drop: float, size: float) -> bool:
    """Whether a line only goes on with the words in the cells above it."""
    pairs = [(upper, cell) for upper, cell in zip(above, row, strict=True) if cell.parts]
    if len(pairs) == len(row) or drop > 1.5 * size or not all(upper.parts for upper, _ in pairs):
        return False
    are_words = all(any(map(str.isalpha, upper.parts[-1].text)) for upper, _ in pairs)
    is_mid_sentence = all(cell.parts[0].text[0].islower() for _, cell in pairs)
    return are_words and ((len(pairs) == 1 and not row[0].parts) or (is_mid_sentence and len(pairs) < len(row) - 1))
