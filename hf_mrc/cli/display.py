"""How `hf-mrc answer` shows its results: to a person, or as JSON."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hf_mrc.messages import one_line

if TYPE_CHECKING:
    from hf_mrc.answering.quoting import Quote

SHOWN_IF_UNSURE = 3
_SURE = 0.6
_JSON_KEYS = ("score", "start", "end", "answer", "file", "line", "sentence", "page", "section")
_BOLD, _GREEN, _DIM, _PLAIN = "\x1b[1m", "\x1b[1;32m", "\x1b[2m", "\x1b[0m"


def as_json(quotes: list[Quote], top_k: int) -> str:
    """One line. `json` itself escapes only the first block of control codes."""
    records = [_record(quote) for quote in quotes[:top_k]]
    text = json.dumps(records if top_k > 1 else records[0], ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text)


def as_lines(quotes: list[Quote], top_k: int, on_terminal: bool) -> Iterator[str]:
    """The `top_k` best results. On a terminal, the others follow "no answer" or an unsure answer."""
    in_colour = on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for quote in quotes[:top_k]:
        yield from _lines(quote, in_colour)
    best = quotes[0].answer
    if on_terminal and quotes[top_k:] and (not best["answer"] or best["score"] < _SURE):
        yield "\nOr perhaps:" if best["answer"] else "\nThe nearest passages:"
        for quote in quotes[top_k:]:
            yield from _lines(quote, in_colour)


def _record(quote: Quote) -> dict[str, Any]:
    from hf_mrc.documents.collection import STANDARD_INPUT

    source = quote.answer["source"]
    record = {**quote.answer, "file": None if source == STANDARD_INPUT else source}
    return {name: record[name] for name in _JSON_KEYS}


def _lines(quote: Quote, in_colour: bool) -> Iterator[str]:
    """The answer with its score and place, then its headings, then its sentence unless that is the answer."""

    def styled(style: str, text: str) -> str:
        return f"{style}{text}{_PLAIN}" if in_colour else text

    record = _record(quote)
    if not record["answer"]:
        yield f"No answer  (score {record['score']:.2f})"
        return
    if record["page"]:
        place = ", ".join(filter(None, [record["file"], f"{quote.numbering} {record['page']}"]))
    else:
        place = f"{record['file']}:{record['line']}" if record["file"] else f"line {record['line']}"
    first, *rest = map(one_line, record["answer"].split("\n\n"))
    yield f"{styled(_BOLD, first)}  (score {record['score']:.2f}, {one_line(place)})"
    yield from (f"  - {styled(_BOLD, item)}" for item in rest)
    if record["section"]:
        yield f"    {styled(_DIM, one_line(record['section']))}"

    sentence = record["sentence"]
    if quote.marked is None:
        yield f"    {_on_one_line(sentence)}"
    elif sentence != record["answer"]:
        start, end = quote.marked
        before, answer, after = map(_on_one_line, (sentence[:start], sentence[start:end], sentence[end:]))
        yield f"    {before}{styled(_GREEN, answer) if in_colour else f'[{answer}]'}{after}"


def _on_one_line(text: str) -> str:
    return one_line(text.replace("\n\n", " • "))
