"""E-mail: one message, a mailbox of them, or a web page that was saved as one (MHTML)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from typing import Any

from hf_mrc.files import decode
from hf_mrc.parsing.blocks import Block, Content, Kind, named_row
from hf_mrc.parsing.extracted import extracted
from hf_mrc.parsing.html import read_html
from hf_mrc.parsing.plain import read_plain
from hf_mrc.parsing.source_map import Segment

_SEPARATOR = re.compile(rb"^From \S+ .*\d:\d\d.*\n", re.MULTILINE)
_FIELDS = ("From", "To", "Cc", "Date")
_LOOSE_LABELS = ("us-ascii", "iso-8859-1", "gb2312", "unknown-8bit")  # mail so labelled often holds more
_NAMES_SHOWN = 5
_LONGEST_FIELD = 5000  # characters. The email package takes quadratic time over a header.
_HEADERS = HeaderRegistry()
_POLICY = policy.default.clone(header_factory=lambda name, value: _HEADERS(name, value[:_LONGEST_FIELD]))


def read_mail(data: bytes, name: str) -> Content:
    data = data.removeprefix(b"\xef\xbb\xbf")
    messages = _SEPARATOR.split(data)[1:] if _SEPARATOR.match(data) else [data]
    unread: list[str] = []
    content = extracted(_blocks(message_from_bytes(raw, policy=_POLICY), name, unread) for raw in messages)
    if unread:
        more = f" and {len(unread) - _NAMES_SHOWN} more" if len(unread) > _NAMES_SHOWN else ""
        content.unread = f"{name} has attachments that were not read: {', '.join(unread[:_NAMES_SHOWN])}{more}."
    return content


def _blocks(message: EmailMessage, name: str, unread: list[str]) -> Iterator[Block]:
    """The subject as a heading, a row that says who wrote to whom and when, and the body."""
    subject = _field(message, "Subject")
    if subject or message["From"]:
        yield Block(subject or [Segment.inserted("No subject")], Kind.HEADING, 1)
    if fields := [(field, value) for field in _FIELDS if (value := _field(message, field))]:
        yield named_row(fields)
    for block in _body(message, name, unread):
        yield block._replace(level=block.level + 1) if block.level and subject else block


def _field(message: EmailMessage, name: str) -> list[Segment]:
    text = " ".join(str(message.get(name, "")).split())
    return [Segment(text, 0, len(text))] if text else []


def _body(part: Any, name: str, unread: list[str]) -> Iterator[Block]:
    kind = part.get_content_type()
    if kind == "message/rfc822":
        yield from _blocks(part.get_payload(0), name, unread)
    elif kind in ("multipart/alternative", "multipart/related"):
        if (best := part.get_body(("html", "plain"))) is not None:
            yield from _body(best, name, unread)
    elif part.is_multipart():
        for inner in part.get_payload():
            yield from _body(inner, name, unread)
    elif kind in ("text/html", "text/plain") and not part.is_attachment():
        charset = part.get_content_charset()
        try:
            text = decode(part.get_payload(decode=True), name, None if charset in _LOOSE_LABELS else charset)
        except ValueError:
            unread.append(f"text in {charset}")
        else:
            yield from (read_html(text) if kind == "text/html" else read_plain(text)).blocks
    elif not kind.startswith("image/") and not kind.endswith("signature"):
        unread.append(part.get_filename() or kind)
