"""What one cell holds: text, or a list or dict as JSON, Python or NumPy prints it."""

from __future__ import annotations

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from hf_mrc import limits

_TOKEN = re.compile(
    r"""[\s,]*(?:
        dtype=(?:'[^']*'|[\w.]+)
      | (?P<literal> u?'(?:[^'\\]|\\.)*' | u?"(?:[^"\\]|\\.)*" | -?\d+\.?\d*(?:e[-+]?\d+)? | None | True | False )
      | (?P<missing> nan | null | <NA> )
      | (?P<opening> [\[{(] | (?:array|list|n(?:um)?py?\.\w+)\( )
      | (?P<closing> [\]})] )
      | :
    )""",
    re.VERBOSE | re.DOTALL,
)
_LOOKS_PRINTED = re.compile(r"""\s*(?:\[\s*(?:u?['"]|[\[{\]]|array\(|list\(|np\.)|\{\s*['"}]|array\(|\(['"].*\)\s*$)""")


class BadRowError(Exception):
    """Why a row cannot be used, in words that follow its place."""


def plain(value: object) -> str:
    """A cell as text. Spreadsheets and data frames turn 1857 into a number, and nothing into NaN."""
    if value is None or value != value:
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def unpacked(value: object, *, strict: bool = False) -> Any:
    """The list or dict that was printed into this cell, or else the cell.

    With `strict`, a cell that begins as such a list does but cannot be parsed is a bad row.
    """
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{", "array(", "('", '("')):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    try:
        return _parse_printed(value.strip())
    except (ValueError, SyntaxError, TypeError):
        if strict and _LOOKS_PRINTED.match(value):
            raise BadRowError(f"the cell {value!r:.60} looks like a list, but cannot be read as one") from None
        return value


def _parse_printed(text: str) -> object:
    """Commas are optional, since NumPy prints none. `array(...)` and `np.int64(...)` stand for what they hold."""
    open_lists: list[tuple[str, list[object]]] = [("", [])]
    place = 0
    while place < len(text):
        token = _TOKEN.match(text, place)
        if token is None or (token["closing"] and len(open_lists) == 1):
            raise ValueError(text)
        place = token.end()
        if token["opening"]:
            open_lists.append((token["opening"], []))
            if len(open_lists) > limits.NESTING:
                raise BadRowError(f"a cell {limits.TOO_DEEP}")
        elif token["closing"]:
            opening, items = open_lists.pop()
            open_lists[-1][1].append(_closed(opening, items))
        elif token["literal"]:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # a backslash that escapes nothing
                open_lists[-1][1].append(ast.literal_eval(token["literal"]))
        elif token["missing"]:
            open_lists[-1][1].append(None)
    ((_, (value,)),) = open_lists
    return value


def _closed(opening: str, items: list[object]) -> object:
    if opening == "{":
        return dict(zip(items[::2], items[1::2], strict=True))
    if opening in "[(":
        return items
    (inner,) = items
    return inner
