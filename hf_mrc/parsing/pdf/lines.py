"""Runs joined into lines, with note marks taken out and bullets taken off."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from hf_mrc.parsing.inline import superscript
from hf_mrc.parsing.pdf.layout import WIDE_GAP, Box, Line, Run, Table
from hf_mrc.parsing.typography import BULLET, ITEM_NUMBER, is_unspaced

_LABEL = re.compile(r"[^\Wa-z][^.:]{0,40}[:：]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufefc]")
_SPACE = 0.2  # the narrowest, in font sizes
_MOST_DOTS = 200  # more are a chart's


def join_runs(items: Iterable[Run | Table], dots: Sequence[Box] = ()) -> list[Line | Table]:
    """The lines and tables in the order in which they are drawn, which is nearly always the order for reading."""
    groups: list[list[Run] | Table] = []
    main = None  # the largest run of the last line
    for item in items:
        if isinstance(item, Table):
            groups.append(item)
            main = None
        elif main and isinstance(groups[-1], list) and _are_on_one_line(main, item):
            groups[-1].append(item)
            main = item if item.size > main.size else main
        else:
            groups.append([item])
            main = item
    dots = dots if len(dots) < _MOST_DOTS else ()
    lines = [group if isinstance(group, Table) else _line(group, dots) for group in groups]
    return _with_values_beside_labels(lines)


def _are_on_one_line(main: Run, run: Run) -> bool:
    if main.is_turned or run.is_turned:
        return main.is_turned == run.is_turned and abs(main.left - run.left) < main.size / 2
    small, large = (main.size, run.size) if main.size < run.size else (run.size, main.size)
    return abs(run.baseline - main.baseline) < min(0.55 * large, small)


def _line(runs: list[Run], dots: Sequence[Box]) -> Line:
    # Glyphs from a fallback font, and a form's values, may be drawn after the rest of their line.
    is_shuffled = any(run.right < last.left for last, run in pairwise(runs))
    if is_shuffled and not any(_RIGHT_TO_LEFT.search(run.text) for run in runs):
        runs = sorted(runs, key=lambda run: run.left)
    groups = [[runs[0]]]
    for run in runs[1:]:
        last = groups[-1][-1]
        if max(run.left - last.right, last.left - run.right) > WIDE_GAP * max(run.size, last.size):
            groups.append([run])
        else:
            groups[-1].append(run)
    if len(groups) > 1 and (ITEM_NUMBER.fullmatch(groups[0][0].text + " ") or _is_raised(runs[0], groups[1][0])):
        groups[:2] = [groups[0] + groups[1]]
    starts_note = len(runs) > 1 and _is_raised(runs[0], runs[1])
    bullet_left = _take_bullet(groups, dots)
    line = Line.of([_part(group) for group in groups])
    line.starts_note, line.is_aside = starts_note, runs[0].is_turned
    if bullet_left is not None:
        line.has_bullet, line.bullet_left = True, bullet_left
    return line


def _take_bullet(groups: list[list[Run]], dots: Sequence[Box]) -> float | None:
    """Remove the line's bullet, and return where it stood."""
    first = groups[0][0]
    left = first.left
    if len(first.text) == 1:
        rest = [group for group in (groups[0][1:], *groups[1:]) if group]
        if rest and _is_bullet(first.text, (rest[0][0].left - first.right) / first.size, rest):
            groups[:] = rest
            return left
    elif (bullet := BULLET.match(first.text)) and _is_bullet(first.text[0], _SPACE, groups):
        first.left += (first.right - first.left) * bullet.end() / len(first.text)
        first.text = first.text[bullet.end() :]
        return left
    for dot in dots:
        if 0 < left - dot.right < 2 * first.size and first.baseline - first.size < dot.top < first.baseline:
            return dot.left
    return None


def _is_bullet(mark: str, gap: float, rest: list[list[Run]]) -> bool:
    """Whether a mark that stands this many font sizes before the rest of its line is a bullet."""
    if mark in "o§":  # Word's, in fonts of symbols
        return 2 * _SPACE < gap < 3 and len(rest) == 1
    if mark in "-+*–—":  # which may be code, or the sign of a number
        has_words = any(character.isalpha() for run in rest[0] for character in run.text)
        return _SPACE <= gap < 3 and len(rest) == 1 and has_words and not all(run.is_mono for run in rest[0])
    return bool(BULLET.match(mark)) or "\ue000" <= mark <= "\uf8ff"


def _is_raised(run: Run, main: Run) -> bool:
    rise = main.baseline - run.baseline
    return rise > main.size * (0.12 if run.size < 0.9 * main.size else 0.3) and not run.is_turned


def _part(runs: list[Run]) -> Run:
    """Runs with no wide gap between them, as one."""
    if len(runs) == 1:
        return runs[0]
    largest = max(run.size for run in runs)
    main = max((run for run in runs if run.size > 0.85 * largest), key=lambda run: len(run.text))
    text, last = "", runs[0]
    for is_raised, group in groupby(runs, lambda run: _is_raised(run, main)):
        added = ""
        for run in group:
            added += f" {run.text}" if run is not last and _is_spaced(last, run) else run.text
            last = run
        if is_raised:
            added = superscript(text, added.strip()) if len(added) < 20 else added
        text += added.lstrip() if text.endswith(" ") else added
    words = [run for run in runs if run.size > 0.85 * largest and run.text.strip(" .,:;()")] or runs
    is_bold = any(run.is_bold for run in words) and all(run.is_bold or run.is_mono for run in words)
    left, right = min(run.left for run in runs), max(run.right for run in runs)
    is_mono = all(run.is_mono for run in words)
    return Run(text.strip() or main.text, left, right, main.baseline, main.size, is_bold, is_mono, runs[0].is_mono)


def _is_spaced(last: Run, run: Run) -> bool:
    gap = max(run.left - last.right, last.left - run.right)
    if is_unspaced(last.text[-1]) and is_unspaced(run.text[0]):
        return gap > 0.4 * run.size
    return run.follows_space or gap > _SPACE * max(run.size, last.size)


def _with_values_beside_labels(items: list[Line | Table]) -> list[Line | Table]:
    """A filled form often draws all of its labels first, and its values afterwards."""
    labels: list[Line] = []
    kept: list[Line | Table] = []
    for item in items:
        if isinstance(item, Line):
            label = next((line for line in labels[-100:] if _is_value_of(line, item)), None)
            if label:
                label.parts, label.text, label.right = label.parts + item.parts, f"{label.text} {item.text}", item.right
                labels.remove(label)
                continue
            if item.text[-1] in ":：" and _LABEL.fullmatch(item.text):
                labels.append(item)
        kept.append(item)
    return kept


def _is_value_of(label: Line, line: Line) -> bool:
    is_beside = abs(label.baseline - line.baseline) < label.size / 3 and 0 < line.left - label.right < 15 * label.size
    return is_beside and len(line.text) < 30 and not (line.text.endswith(".") or line.is_bold)
