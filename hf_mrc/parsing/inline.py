"""Characters that are not read as they are stored: raised ones, and ones that do not show."""

from __future__ import annotations

import re

from hf_mrc.parsing.source_map import Segment

_INVISIBLE = re.compile(r"[\xad\u200b\u2060\ufeff\0]+|\x1b\[[\d;]*[mK]")

_RAISED = str.maketrans("0123456789+-−–n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻ⁿ")
_POWER = re.compile(r"[-+−–]?(?:\d{1,3}|n)|\d?[-+−]")
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[a-z]|[ivx]{1,4}|[*†‡§¶]{1,3})[\])]?(?:[,–-]? ?[\[(]?\d{1,3}[\])]?){0,9},?")
_UNIT = re.compile(r"(?<![^\W\d])(?:[kcdmµμn]?m|ft|in|yd|mi|s|sec|mc)$")
# Ten, one digit that is not a price, or a letter that stands for a quantity
_BASE = re.compile(r"(?<![\w$£€¥.,'’])(?:10|\d|[a-zα-ωR])$|(?<=\d[x×])10$|\d[a-z]$|[a-z\d] ?[-+−] ?\w\)$")
_ORDINAL = re.compile(r"st|nd|rd|th|[eè]re?|[eè]me|[eoaºª]")


def visible_parts(segment: Segment) -> list[Segment]:
    """Cut out soft hyphens, spaces of no width and a terminal's colour codes. A no-break space becomes a space."""
    if segment.text.isprintable():
        return [segment]
    segment = Segment(segment.text.replace("\xa0", " "), segment.start, segment.end)
    edges = [0, *(edge for unseen in _INVISIBLE.finditer(segment.text) for edge in unseen.span()), len(segment.text)]
    return [segment.part(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def superscript(before: str, raised: str) -> str:
    """How to write text that is raised after `before`: `10³`, `m²` and `4th`, but nothing for the mark of a note."""
    before, mark = before[-12:], raised.strip()
    if not before.strip():  # the number with which a note itself begins
        return f"{mark} "
    space = " " if raised[-1:].isspace() else ""
    if not mark or (before[-1].isdigit() and _ORDINAL.fullmatch(mark) and mark != "a"):
        return raised
    is_signed = any(sign in (mark[0], mark[-1]) for sign in "-+−–")
    if _POWER.fullmatch(mark) and (is_signed or _BASE.search(before) or (mark in "23" and _UNIT.search(before))):
        return mark.translate(_RAISED) + space
    if _NOTE_MARK.fullmatch(mark) and not (mark in "xyk" and _BASE.search(before)):
        return space
    if mark[0] == "[":  # such as [citation needed]
        return space
    return f"^{raised}" if before[-1].isdigit() or _BASE.search(before) else raised
