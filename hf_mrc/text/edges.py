"""Punctuation at the edges of an answer."""

from __future__ import annotations

import re

_CLOSERS = {"(": ")", "[": "]", "<": ">", "“": "”", "‘": "’", "（": "）", "《": "》"}
_CURRENCIES = "$£€¥₹₩₽₺₪"
_AMOUNT = re.compile(rf"[{_CURRENCIES}]?\d{{1,3}}(?:,\d{{3}})*(?:[.,]\d+)")
_MAY_NEED_TIDYING = re.compile(r"[^\w ]")
_STRAY_END = re.compile(r"(?:\s*[,;:(\[，。]|(?<![^\W\d])\.)$")  # the full stop of "Inc." stays
_BRACKETED_ADDRESS = re.compile(r"<[^\s<>@:]+(?:@|://)[^\s<>]+>")


def tidy(text: str, start: int, end: int) -> tuple[int, int]:
    """The span less a comma or the like at its end, and with no half of a pair of brackets at either edge.

    An address also loses the angle brackets around it, and an amount gains its sign.
    """
    if text[start].isdigit() and start and text[start - 1] in _CURRENCIES:
        start -= 1
    if text[end - 1].isdigit() and text.startswith(("%", *_CURRENCIES), end):
        end += 1
    if not _MAY_NEED_TIDYING.search(text, max(0, start - 1), end):
        return start, end
    if stray := _STRAY_END.search(text, start + 1, end):
        end = stray.start()
    for opener, closer in _CLOSERS.items():
        surplus = text.count(opener, start, end) - text.count(closer, start, end)
        if surplus > 0 and text.startswith(opener, start) and closer in text[end:]:
            start += 1
        elif surplus > 0 and text.startswith(closer, end):
            end += 1
        elif surplus < 0 and text.endswith(closer, start, end) and opener in text[:start]:
            end -= 1
    if text[start - 1 : start] == "(" and text.startswith(")", end) and _AMOUNT.fullmatch(text, start, end):
        return start - 1, end + 1  # in accounts, the brackets are the minus sign
    for quote in "\"'`":
        if text.count(quote, start, end) == 1 and end - start > 1:
            start += text.startswith(quote, start)
            end -= text.endswith(quote, start, end) and not text.endswith("s'", start, end)
    if _BRACKETED_ADDRESS.fullmatch(text, start, end):
        return start + 1, end - 1
    return start, end
