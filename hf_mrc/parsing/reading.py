"""Finding the files that someone means, and giving each to the reader of its format."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hf_mrc import limits
from hf_mrc.files import as_text, open_bytes, read_stream, starts_with, zip_members
from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.delimited import read_delimited
from hf_mrc.parsing.html import read_html
from hf_mrc.parsing.plain import read_plain

_MARKDOWN, _HTML = (".md", ".markdown", ".mdx"), (".html", ".htm", ".xhtml")
_HTML_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|p|div|h[1-6])[\s>]", re.IGNORECASE)
_MARKDOWN_SIGN = re.compile(r"^(?:#{1,6} \S.*\r?\n\r?\n|```|\[?!\[)", re.MULTILINE)
_FORMATS = "Save it as PDF, DOCX, HTML, Markdown or text."


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in order of name, less hidden ones and Word's lock files.

    A folder that cannot be listed is given too, so that it is reported.
    """
    seen: set[str] = set()
    closed: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=closed.append, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # links may lead in a circle
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith((".", "~$")))
    yield from (Path(error.filename) for error in closed)


def read_file(path: Path, encoding: str | None = None) -> Content:
    with open_bytes(path, limits.DOCUMENT_BYTES) as raw:
        return read_bytes(raw, str(path), encoding)


def read_standard_input(encoding: str | None = None) -> Content:
    data = read_stream(sys.stdin.buffer, "Standard input", limits.DOCUMENT_TEXT_BYTES)
    return read_bytes(io.BytesIO(data), "Standard input", encoding)


def read_bytes(raw: IO[bytes], name: str, encoding: str | None = None) -> Content:
    """PDF and Word are known by their content. Their libraries are imported only when they are needed."""
    suffix = _suffix(name)
    if starts_with(raw, b"%PDF-") or suffix == ".pdf":
        from hf_mrc.parsing.pdf import read_pdf

        return read_pdf(raw, name)
    if starts_with(raw, b"PK\x03\x04"):
        if not any(member.startswith("word/") for member in zip_members(raw, name)):
            raise ValueError(f"{name} is an archive, or an office file other than Word's. {_FORMATS}")
        from hf_mrc.parsing.word import read_word

        return read_word(raw, name)
    if starts_with(raw, b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{name} is an old or a password-locked Office file. {_FORMATS}")
    if starts_with(raw, b"{\\rtf") or starts_with(raw, b"%!PS") or suffix == ".svg":
        raise ValueError(f"{name} is in a format that cannot be read (RTF, PostScript or SVG). {_FORMATS}")
    limits.check_size(name, raw.seek(0, os.SEEK_END), limits.DOCUMENT_TEXT_BYTES)
    raw.seek(0)
    with as_text(raw, name, encoding) as text:
        return read_string(text.read(), name)


def read_string(text: str, name: str) -> Content:
    """The name's extension says whether this is HTML, Markdown or a table. Without one, the text does."""
    suffix = _suffix(name)
    if suffix in (".csv", ".tsv"):
        return read_delimited(text)
    if suffix in _HTML or (suffix not in _MARKDOWN and _HTML_START.match(text)):
        return read_html(text)
    if suffix in _MARKDOWN or (not suffix and _MARKDOWN_SIGN.search(text)):
        from hf_mrc.parsing.markdown import read_markdown

        return read_markdown(text)
    return read_plain(text)


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix
