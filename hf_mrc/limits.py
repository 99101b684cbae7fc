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
"""A PDF or a Word file, most of which is pictures."""
DOCUMENT_TEXT_BYTES = 100 * MB
PDF_PAGES = 20_000

CONTEXT_CHARACTERS = 20_000_000
"""About six times the length of War and Peace."""
WINDOW_TOKENS = 4096
"""Self-attention takes memory by the square of this."""
ANSWERS_KEPT = 2_000_000


def check_size(name: object, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{name} is larger than the limit of {limit // MB:,} MB. Split it into smaller files.")
