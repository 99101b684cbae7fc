"""Addresses, paths and identifiers, which are of no use when cut in two."""

from __future__ import annotations

import re

_ADDRESS = re.compile(
    r"""
      (?:[a-z][a-z0-9+]{1,15}://|www\.) (?:[-.~:?@!$&'+,;%]*(?:[\w/=#]|\([\w.,%-]*\)))+   # a URL
    | [\wÀ-ɏ.%+-]{1,64} @ [\wÀ-ɏ-]+ (?:\.[\w-]+)+                           # an e-mail address
    | (?<![\w/]) (?:~|\.\.?|[A-Z]:|%\w+%|\$\w+)? (?:[/\\][\w.-]*\w){2,} /?  # a path
    | (?<![\w-]) --?[a-z][\w-]*                                             # a flag
    | \b\d{1,4} (?:[-/]\d{1,2}[-/]\d{1,4} | (?::\d\d){1,2}) \b              # 2024-01-05, 6:30
    | \b[A-Z][A-Z\d]{0,15} (?:[-/][A-Z]+){0,4} [-/]\d[A-Z\d]* (?:[-/][A-Z\d]+)* \b   # INV-2024-17
    | (?<![\w.-]) \.? (?:[\w-]{1,64}/){0,16} [\w-]{1,128} (?:\.[a-z_\d]\w*|::\w+)+   # nohup.out, os.path
    | \b(?=\w*[_\d]) \w+                                                    # snake_case, f64
    """,
    re.VERBOSE | re.ASCII,
)
_MAY_HOLD_ADDRESS = re.compile(r"(?<!\S)(?:\W?-|[^\s@/_]*[@/_]|[^\s.]*\.\w)\S*")
_UNBROKEN = re.compile(r"[!-~À-ɏ]*")
_LONGEST = 400


def widen_to_addresses(text: str, start: int, end: int) -> tuple[int, int]:
    """The span, with the rest of any address in which it starts or ends."""
    return _address_around(text, start)[0], _address_around(text, end)[1]


def find_addresses(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The addresses within a stretch of text, less plain numbers."""
    chunks = _MAY_HOLD_ADDRESS.finditer(text, start, end)
    return [
        found.span() for chunk in chunks for found in _ADDRESS.finditer(text, *chunk.span()) if not found[0].isdigit()
    ]


def _address_around(text: str, offset: int) -> tuple[int, int]:
    """The address that an offset falls inside, or else the empty span there."""
    if text[offset : offset + 1].isspace() or text[offset - 1 : offset].isspace():
        return offset, offset
    after = _unbroken_length(text[offset : offset + _LONGEST])
    before = after and _unbroken_length(text[max(0, offset - _LONGEST) : offset][::-1])
    if before:
        for address in _ADDRESS.finditer(text, offset - before, offset + after):
            if address.start() < offset < address.end():
                return address.span()
    return offset, offset


def _unbroken_length(text: str) -> int:
    found = _UNBROKEN.match(text)
    return found.end() if found else 0
