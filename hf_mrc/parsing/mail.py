"""E-mail: one message, a mailbox of them, or a web page that was saved as one (MHTML)."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from typing import Any

from hf_mrc.files import decode
from hf_mrc.parsing.blocks import Block, Content, Kind, named_row
from hf_mrc.parsing.extracted import extracted
from hf_mrc.parsing.mail_quotes import read_body
from hf_mrc.parsing.source_map import Segment

_SEPARATOR = re.compile(rb"^From \S+ .*\d:\d\d.*\n", re.MULTILINE)
_FIELDS = ("From", "To", "Cc", "Date")
_LOOSE_LABELS = ("us-ascii", "iso-8859-1", "gb2312", "unknown-8bit")  # mail so labelled often holds more
_NAMES_SHOWN = 5
_LONGEST_FIELD = 5000  # characters. The email package takes quadratic time over a header.
_BODY_START = re.compile(rb"\n\r?\n|\Z")
_SOUGHT, _REACH = 20, 3000  # how many of a segment's characters are sought in the file, and within how many bytes
_HEADERS = HeaderRegistry()
_POLICY = policy.default.clone(header_factory=lambda name, value: _HEADERS(name, value[:_LONGEST_FIELD]))


def read_mail(data: bytes, name: str) -> Content:
    data = data.removeprefix(b"\xef\xbb\xbf")
    spans = [(0, len(data))]
    if _SEPARATOR.match(data):
        separators = list(_SEPARATOR.finditer(data))
        ends = [*(separator.start() for separator in separators[1:]), len(data)]
        spans = [(separator.end(), end) for separator, end in zip(separators, ends, strict=True)]
    reader, lines = _MessageReader(name), _FileLines(data)
    content = extracted(
        lines.follow(reader.blocks(message_from_bytes(data[start:end], policy=_POLICY)), start, end)
        for start, end in spans
    )
    content.page_starts, content.page_name = lines.starts, "line"
    unread = reader.unread
    if unread:
        more = f" and {len(unread) - _NAMES_SHOWN} more" if len(unread) > _NAMES_SHOWN else ""
        content.unread = f"{name} has attachments that were not read: {', '.join(unread[:_NAMES_SHOWN])}{more}."
    return content


class _MessageReader:
    def __init__(self, name: str) -> None:
        self.unread: list[str] = []
        self._name = name
        self._seen: set[str] = set()

    def blocks(self, message: EmailMessage) -> Iterator[Block]:
        """The subject as a heading, a row that says who wrote to whom and when, and the body."""
        subject = Block(_field(message, "Subject") or [Segment.inserted("No subject")], Kind.HEADING, 1)
        if message["Subject"] or message["From"]:
            yield subject
        if fields := [(field, value) for field in _FIELDS if (value := _field(message, field))]:
            yield named_row(fields)
        yield from self._body(message, subject)

    def _body(self, part: Any, subject: Block) -> Iterator[Block]:
        kind = part.get_content_type()
        if kind == "message/rfc822":
            yield from self.blocks(part.get_payload(0))
        elif kind in ("multipart/alternative", "multipart/related"):
            if (best := part.get_body(("html", "plain"))) is not None:
                yield from self._body(best, subject)
        elif part.is_multipart():
            for inner in part.get_payload():
                yield from self._body(inner, subject)
        elif kind in ("text/html", "text/plain") and not part.is_attachment():
            charset = part.get_content_charset()
            try:
                text = decode(part.get_payload(decode=True), self._name, None if charset in _LOOSE_LABELS else charset)
            except ValueError:
                self.unread.append(f"text in {charset}")
            else:
                yield from read_body(text, kind == "text/html", subject, self._seen)
        elif not kind.startswith("image/") and not kind.endswith("signature"):
            self.unread.append(part.get_filename() or kind)


class _FileLines:
    """Finds the extracted text in the file again, so that a result names a line of the file."""

    def __init__(self, data: bytes) -> None:
        self.starts = [0]
        """For each line of the file, where it starts in the extracted text."""
        self._data = data
        self._position = self._length = 0  # in the file, and in the extracted text

    def follow(self, blocks: Iterable[Block], start: int, end: int) -> Iterator[Block]:
        """Pass on the blocks of the message at `data[start:end]`. Text that is not found stays on the last line."""
        self._move_to(start)
        body = next(_BODY_START.finditer(self._data, start, end)).end()
        for number, block in enumerate(blocks):
            is_header = number < 2 and block.kind in (Kind.HEADING, Kind.ROW)
            for segment in block.segments:
                sought = segment.text.strip()[:_SOUGHT].encode(errors="replace")
                if not is_header and segment.start >= 0 and len(sought) > 2:
                    self._move_to(body)
                    found = self._data.find(sought, self._position, min(self._position + _REACH, end))
                    if found >= 0:
                        self._move_to(found + len(sought.partition(b"\n")[0]))
                self._length += len(segment.text)
            self._length += 1
            yield block

    def _move_to(self, position: int) -> None:
        if position > self._position:
            self.starts += [self._length] * self._data.count(b"\n", self._position, position)
            self._position = position


def _field(message: EmailMessage, name: str) -> list[Segment]:
    text = " ".join(str(message.get(name, "")).split())
    return [Segment(text, 0, len(text))] if text else []
