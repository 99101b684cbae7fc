"""A record's reference answers, in all the forms in which they are written."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from hf_mrc.data.cells import BadRowError, plain, unpacked

MARKERS = ("NOT_GIVEN", "ANSWERNOTFOUND", "CANNOTANSWER")
"""What data sets write for "no answer". Some add it to each context too, so that it is a span."""
_MARKERS_UNLESS_IN_CONTEXT = ("no answer", "<no answer>", "noanswer", "no_answer", "unanswerable", "[cls]")
_TRUE, _FALSE = ("true", "1", "1.0", "yes", "y"), ("false", "0", "0.0", "no", "n", "", "none")


class Reference(NamedTuple):
    text: str
    offset: int | None


def references(fields: Mapping[str, Any], context: str) -> list[Reference] | None:
    """An empty list if the question is unanswerable; None if the row does not say."""
    flag = plain(fields.get("is_impossible")).strip().lower()
    if flag not in _TRUE + _FALSE:
        raise BadRowError(f"is_impossible should be true or false, but is {flag!r}")
    if flag in _TRUE or fields.get("answer_category") == "NOT_GIVEN":
        return []
    if (value := fields.get("answers")) is None:
        return None
    if isinstance(value, str) and (value.strip() == "[]" or value.strip() not in context):
        value = unpacked(value, strict=True)
    pairs = _pairs(value, unpacked(fields.get("answer_start")))
    return [Reference(_whole_number(text, context), _offset(at)) for text, at in pairs if _is_answer(text, context)]


def is_left_blank(fields: Mapping[str, Any]) -> bool:
    """Whether the answer's cell is merely empty, with nothing to say that the question has no answer."""
    return not plain(fields.get("answers")).strip() and not plain(fields.get("is_impossible")).strip()


def _pairs(value: object, offsets: object) -> list[tuple[str, object]]:
    if isinstance(value, Mapping):
        inner = {str(key).lower(): item for key, item in value.items()}
        if inner.get("answer_category") == "NOT_GIVEN" or not inner:
            return []
        if "text" not in inner:
            raise BadRowError(f"its answer has no 'text', only {', '.join(inner)}")
        return _pairs(inner["text"], inner.get("answer_start", inner.get("start")))
    places = offsets if isinstance(offsets, list) else [offsets]
    if isinstance(value, list):
        places = places + [None] * len(value)
        return [pair for item, place in zip(value, places, strict=False) for pair in _pairs(item, place)]
    return [(plain(value), places[0] if places else None)]


def _is_answer(text: str, context: str) -> bool:
    text = text.strip()
    if not text or text.upper() in MARKERS:
        return False
    return text.lower() not in _MARKERS_UNLESS_IN_CONTEXT or text in context


def _whole_number(text: str, context: str) -> str:
    """pandas writes 1889 as 1889.0 in a column that has a gap."""
    found = re.fullmatch(r"\s*(-?\d+)[.,]0\s*", text)
    return found[1] if found and not re.search(rf"(?<!\d){re.escape(text.strip())}(?!\d)", context) else text


def _offset(value: object) -> int | None:
    text = plain(value).strip()
    if re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", text):  # an offset has no fraction, so these mark thousands
        text = re.sub(r"\D", "", text)
    if text.lower() in ("", "nan", "none", "null", "na", "n/a", "-"):
        return None
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))).is_integer():
            return int(number) if number >= 0 else None
    raise BadRowError(f"its answer_start should be a whole number, but is {text!r:.40}")
