"""JSON, JSON Lines and Jupyter notebooks. The `json` module checks them, but would not say where a value stands."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from hf_mrc import limits
from hf_mrc.parsing.blocks import Block, Content, Kind, named_row
from hf_mrc.parsing.drafts import trimmed
from hf_mrc.parsing.extracted import mapped_back
from hf_mrc.parsing.html import read_html
from hf_mrc.parsing.markdown import read_markdown
from hf_mrc.parsing.source_map import MappedText, Segment

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[^\s,:\[\]{}"]+')
_STRING_PART = re.compile(r"(?:\\u[dD][89abAB]\w\w)?\\u\w{4}|\\.|[^\\]+")
_NEXT_VALUE = re.compile(r"\S")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_LONGEST_VALUE = 300  # characters. A longer string is prose.

Value = Any
"""A dict or a list of values, or the `slice` of the source that holds a string or a number."""


def is_json(text: str) -> bool:
    try:
        _check(text, "")
    except ValueError:
        return False
    return True


def read_json(source: str, name: str) -> Content:
    """Read a record as a row, any other field as a row of its own, and a nested object as a term with its fields."""
    limits.check_elements(sum(map(source.count, ('":', "[", "{", ",", "\\"))) // 2)
    _check(source, name)
    values = _parse(source)
    root = values[0] if len(values) == 1 else values
    if isinstance(root, dict) and "nbformat" in root and isinstance(root.get("cells"), list):
        return Content(source, [block for cell in root["cells"] for block in _cell_blocks(cell, source)])
    return Content(source, _blocks("", root, source, 0))


def _check(source: str, name: str) -> None:
    decoder, position = json.JSONDecoder(strict=False), 0
    try:
        while start := _NEXT_VALUE.search(source, position):
            _, position = decoder.raw_decode(source, start.start())
    except json.JSONDecodeError as error:
        raise ValueError(f"{name} is not valid JSON ({error}). Mend it, or rename it to .txt.") from None
    except RecursionError:
        raise ValueError(f"{name} {limits.TOO_DEEP}.") from None


def _parse(source: str) -> list[Value]:
    """The values of valid JSON, one after another."""
    stack: list[list[Value]] = [[]]
    for token in _TOKEN.finditer(source):
        character = source[token.start()]
        if character in "[{":
            stack.append([])
            if len(stack) > limits.NESTING + 1:
                raise RecursionError
        elif character == "]":
            stack[-2].append(stack.pop())
        elif character == "}":
            items = stack.pop()
            keys = [json.loads(source[key], strict=False) for key in items[::2]]
            stack[-1].append(dict(zip(keys, items[1::2], strict=True)))
        else:
            stack[-1].append(slice(*token.span()))
    return stack[0]


def _segments(value: Value, source: str) -> list[Segment]:
    """The text of a string or a number, with its escapes undone. `null` has none."""
    if not isinstance(value, slice) or source[value] == "null":
        return []
    if source[value.start] != '"':
        return [Segment.of(source, value.start, value.stop)]
    parts = _STRING_PART.finditer(source, value.start + 1, value.stop - 1)
    return [Segment(_unescaped(part[0]) if part[0][0] == "\\" else part[0], *part.span()) for part in parts]


def _unescaped(escape: str) -> str:
    return str(json.loads(f'"{escape}"')).encode(errors="replace").decode()  # half of a surrogate pair is no text


def _short_value(value: Value, source: str) -> list[Segment] | None:
    """The text of a value that fits in a cell, such as a number or a list of names. None for any other."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, slice) for item in items):
        return None
    if sum(item.stop - item.start for item in items) > _LONGEST_VALUE:
        return None
    return [segment for item in items for segment in (Segment.inserted(", "), *_segments(item, source))][1:]


def _blocks(key: str, value: Value, source: str, depth: int) -> Iterator[Block]:
    if (short := _short_value(value, source)) is not None:
        if short:
            yield named_row([(key, short)], depth)
        return
    if key:
        yield Block([Segment.inserted(key)], Kind.TERM, depth=depth)
        depth += 1
    if isinstance(value, slice):
        yield Block(_segments(value, source), depth=depth)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _blocks(name, inner, source, depth)
    else:
        for item in value:
            yield from _record(item, source, depth) if isinstance(item, dict) else _blocks("", item, source, depth)


def _record(record: dict[str, Value], source: str, depth: int) -> Iterator[Block]:
    """One row of the short fields. Any others stand under the record's first text, which usually names it."""
    shorts = {key: _short_value(value, source) for key, value in record.items()}
    cells = [(key, short) for key, short in shorts.items() if short]
    others = [key for key, short in shorts.items() if short is None]
    if cells:
        yield named_row(cells, depth)
    if cells and others:
        name = next((short for _, short in cells if any(map(str.isalpha, Block(short).text))), cells[0][1])
        yield Block(name, Kind.TERM, depth=depth)
        depth += 1
    for key in others:
        yield from _blocks(key, record[key], source, depth)


def _cell_blocks(cell: Value, source: str) -> Iterator[Block]:
    """A notebook cell's Markdown, or its code and what that printed."""

    def text_of(lines: Value) -> MappedText:
        return MappedText(
            part for line in (lines if isinstance(lines, list) else [lines]) for part in _segments(line, source)
        )

    text = text_of(cell.get("source"))
    if text_of(cell.get("cell_type")).text == "markdown":
        yield from mapped_back(read_markdown(text.text).blocks, text)
        return
    yield from _code(text)
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "text/markdown" in data:
            text = text_of(data["text/markdown"])
            yield from mapped_back(read_markdown(text.text).blocks, text)
        elif "text/html" in data:
            text = text_of(data["text/html"])
            yield from mapped_back(read_html(text.text).blocks, text)
        elif not any(kind.startswith("image/") for kind in data):
            yield from _code(text_of(output.get("text") or data.get("text/plain")))


def _code(text: MappedText) -> Iterator[Block]:
    edges = [0, *(edge for colour in _COLOUR.finditer(text.text) for edge in colour.span()), len(text.text)]
    segments = [part for span in zip(edges[::2], edges[1::2], strict=True) for part in text.part(*span)]
    if text.text.strip():
        yield Block(trimmed(segments), Kind.CODE)
