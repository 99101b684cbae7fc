"""Tables whose cells are drawn with rules. A missing rule means that two cells are merged."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hf_mrc.parsing.pdf.graphics import Graphics
from hf_mrc.parsing.pdf.layout import Box, Line, Run, Table, TableCell
from hf_mrc.parsing.pdf.lines import join_runs

_NEAR = 3.0  # points
_MOST_RULES = 400  # in one direction, after joining. More are a chart's.

Rule = tuple[float, float, float]
"""Where a rule lies, and where it starts and ends along its own direction."""
Position = tuple[int, int]
"""A row and a column."""


def take_ruled_tables(runs: list[Run], graphics: Graphics) -> list[Run | Table]:
    """The runs, with a table in place of those that stand in a grid of rules."""
    items: list[Run | Table] = list(runs)
    if not graphics.vertical or len(graphics.horizontal) < 2:
        return items
    across = _joined([((box.top + box.bottom) / 2, box.left, box.right) for box in graphics.horizontal])
    down = _joined([((box.left + box.right) / 2, box.top, box.bottom) for box in graphics.vertical])
    if max(len(across), len(down)) > _MOST_RULES:
        return items
    for grid in _grids(across, down):
        inside = [index for index, run in enumerate(items) if isinstance(run, Run) and grid.box.holds(*_middle(run))]
        if table := grid.table([run for index in inside if isinstance(run := items[index], Run)]):
            items[inside[0]] = table
            taken = set(inside[1:])
            items = [item for index, item in enumerate(items) if index not in taken]
    return items


def _middle(run: Run) -> tuple[float, float]:
    return (run.left + run.right) / 2, run.baseline - run.size / 3


def _joined(rules: list[Rule]) -> list[Rule]:
    """Join the rules that continue or double each other, as those drawn round each cell do."""
    levels = _distinct([at for at, _, _ in rules])
    joined: list[Rule] = []
    for at, start, end in sorted((levels[bisect(levels, at) - 1], start, end) for at, start, end in rules):
        if joined and joined[-1][0] == at and start <= joined[-1][2] + _NEAR:
            joined[-1] = (at, joined[-1][1], max(end, joined[-1][2]))
        else:
            joined.append((at, start, end))
    return joined


def _distinct(values: list[float]) -> list[float]:
    """The values in order, less those that are near the one before."""
    kept: list[float] = []
    for value in sorted(values):
        if not kept or value > kept[-1] + 1.5 * _NEAR:
            kept.append(value)
    return kept


def _grids(across: list[Rule], down: list[Rule]) -> Iterator[_Grid]:
    """Each set of rules that touch one another."""
    y, left, right = np.array(across).T[:, :, None]
    x, top, bottom = np.array(down).T[:, None, :]
    reach = 1.5 * _NEAR
    touch = (left - reach < x) & (x < right + reach) & (top - reach < y) & (y < bottom + reach)
    while touch.any():
        rows = np.arange(len(across)) == touch.any(axis=1).argmax()
        while (more := touch[:, touch[rows].any(axis=0)].any(axis=1)).sum() > rows.sum():
            rows = more
        columns = touch[rows].any(axis=0)
        touch[rows] = False
        yield _Grid([across[at] for at in np.flatnonzero(rows)], [down[at] for at in np.flatnonzero(columns)])


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._across, self._down = across, down
        # A table may be open at its sides, its top or its foot.
        self._xs = _distinct([*(x for x, _, _ in down), min(r[1] for r in across), max(r[2] for r in across)])
        self._ys = _distinct([*(y for y, _, _ in across), min(r[1] for r in down), max(r[2] for r in down)])
        self.box = Box(self._xs[0], self._ys[0], self._xs[-1] - 0.01, self._ys[-1] - 0.01)

    def table(self, runs: list[Run]) -> Table | None:
        """The table that these runs fill, or None if the rules are a frame or a chart, or do not divide the rows."""
        if len(self._xs) < 3 or len(self._ys) < 2 or not runs:
            return None
        owners = self._owners()
        contents: defaultdict[Position, list[Run]] = defaultdict(list)
        for run in runs:
            x, y = _middle(run)
            contents[owners[bisect(self._ys, y) - 1, bisect(self._xs, x) - 1]].append(run)
        cells: dict[Position, TableCell] = {}
        for (row, column), owner in owners.items():
            cell = cells.setdefault(owner, TableCell())
            cell.rows, cell.columns = max(cell.rows, row - owner[0] + 1), max(cell.columns, column - owner[1] + 1)
        if len({column for _, column in contents}) < 2 or len(contents) < len(cells) / 5:
            return None
        for owner, inside in contents.items():
            cells[owner].parts = [part for line in join_runs(inside) if isinstance(line, Line) for part in line.parts]
        rows: list[list[TableCell]] = [[] for _ in self._ys[1:]]
        for (row, _), cell in cells.items():
            rows[row].append(cell)
        return None if any(_holds_many_rows(row, len(rows)) for row in rows) else Table(rows, self.box.left)

    def _owners(self) -> dict[Position, Position]:
        """For each position, the top left position of the cell that covers it."""
        owners: dict[Position, Position] = {}
        across, down = _by_edge(self._across, self._ys), _by_edge(self._down, self._xs)
        for row, (top, bottom) in enumerate(pairwise(self._ys)):
            for column, (left, right) in enumerate(pairwise(self._xs)):
                if column and not any(start < (top + bottom) / 2 < end for _, start, end in down[column]):
                    owners[row, column] = owners[row, column - 1]
                elif row and not any(start < (left + right) / 2 < end for _, start, end in across[row]):
                    owners[row, column] = owners[row - 1, column]
                else:
                    owners[row, column] = (row, column)
        return owners


def _by_edge(rules: list[Rule], edges: list[float]) -> defaultdict[int, list[Rule]]:
    found: defaultdict[int, list[Rule]] = defaultdict(list)
    for rule in rules:
        found[bisect(edges, rule[0]) - 1].append(rule)
    return found


def _holds_many_rows(row: list[TableCell], row_count: int) -> bool:
    """Whether the cells' lines are rows with no rules between them, and not wrapped text."""
    filled = [cell.parts for cell in row if cell.parts]
    counts = [len({round(part.baseline) for part in parts}) for parts in filled]
    if len(counts) < 2 or min(counts) < 2:
        return False
    figures = [len(parts) for parts in filled[1:] if not any(map(str.isalpha, "".join(part.text for part in parts)))]
    is_even = len(set(counts)) == 1
    return counts[0] in figures or (row_count <= 3 and min(counts) > (2 if is_even else 5))
