"""The most that is read, well above what people bring. docs/limits.md states each."""

from __future__ import annotations

MB = 1_000_000

QUESTION_FILE_BYTES = 2000 * MB
"""A file that is read a row at a time: JSON Lines, CSV or Parquet."""
JSON_BYTES = 500 * MB
"""A file that is one JSON value, which takes about five times its size in memory."""
PIPE_BYTES = 500 * MB
UNPACKED_BYTES = 1000 * MB
OFFICE_XML_BYTES = 200 * MB
LINE_CHARACTERS = 50_000_000
NESTING = 100
TOO_DEEP = f"is nested more than {NESTING} levels deep, which is the limit"

DOCUMENT_BYTES = 1000 * MB
"""A PDF or an office file, most of which is pictures."""
MIXED_BYTES = 200 * MB
"""A mailbox, RTF or an old Office file, which is held in memory with its pictures and attachments."""
RST_BYTES = 2 * MB
RST_MARKS = 5000
"""Asterisks and backticks between two empty lines, over which docutils takes quadratic time."""
SHEET_CELLS = 500_000
"""In an Excel file. Each takes nearly 3,000 bytes while it is converted."""
TABLE_COLUMNS = 100_000
DOCUMENT_TEXT_BYTES = 50 * MB
DOCUMENT_ELEMENTS = 3_000_000
"""The tags, cells and runs of text in one document, each of which takes some hundreds of bytes while it is parsed."""
TABLE_CHARACTERS = 80_000_000
"""A CSV file's rows as they are read, with the name of its column before each value."""
PDF_PAGES = 20_000

CONTEXT_CHARACTERS = 20_000_000
"""About six times the length of War and Peace."""
WINDOW_TOKENS = 4096
"""Self-attention takes memory by the square of this."""
ANSWERS_KEPT = 2_000_000


class TooLargeError(ValueError):
    """Raised by a parser that does not know its file's name. Its text is the limit, such as "50 MB of text"."""


def check_elements(count: int) -> None:
    if count > DOCUMENT_ELEMENTS:
        raise TooLargeError(f"{DOCUMENT_ELEMENTS:,} tags, cells and runs of text")


def check_size(name: object, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{name} is larger than the limit of {limit // MB:,} MB. Split it into smaller files.")
