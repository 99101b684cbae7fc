"""Telling a file's format, and giving it to the parser of that format. A parser is imported only when it is needed."""

from __future__ import annotations

import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO
from zipfile import BadZipFile

from hf_mrc import limits
from hf_mrc.files import as_text, open_bytes, read_stream, starts_with, zip_members
from hf_mrc.parsing.blocks import Block, Content

_ADVICE = "Save it as PDF, DOCX, HTML, Markdown or text."
_SUFFIXES = {
    "html": ".html .htm .xhtml",
    "markdown": ".md .markdown .mdx .qmd .rmd",
    "delimited": ".csv .tsv",
    "json": ".json .jsonl .ndjson .ipynb",
    "mail": ".eml .mbox .mht .mhtml",
    "rst": ".rst .rest",
    "latex": ".tex .ltx",
    "XML": ".xml .xsd .xsl .xslt .svg .rss .atom .dita .docbook .plist .fodt .fods .fodp",
    "PostScript": ".ps .eps",
    "a TeX package or bibliography": ".sty .cls .bib .texi .texinfo",
    "AsciiDoc": ".adoc .asciidoc",
    "wiki markup": ".wiki .mediawiki .textile .org .pod",
    "a calendar or an address card": ".ics .vcf",
    "a style sheet or a source map": ".css .map",
}
_FORMATS = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_HEADER_LINE = r"(?:[\w-]+:.*\n(?:[ \t].*\n)*)"
_BEGINNINGS = {
    "html": r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?"
    r"<(?:!doctype html|html|head|body|meta|p|div|table|h[1-6])[\s>]",
    "XML": r"\s*<(?:\?xml|svg\s|!DOCTYPE\s|[\w:]+\s+xmlns)",
    "PostScript": r"%!PS",
    "latex": r"(?:\s|%.*\n)*\\documentclass",
    "the source of a man page": r"""(?:['.]\\".*\n)*\.(?:TH|Dd) """,
    "mail": rf"(?i)From \S+ .*\d:\d\d.*\n[\w-]+:|{_HEADER_LINE}+(?:MIME-Version|Message-ID|Content-Type|Received):",
}
_BEGINNING_LENGTH = 4000
_MARKDOWN_SIGN = re.compile(r"^(?:#{1,6} \S.*\r?\n\r?\n|```|\[?!\[)", re.MULTILINE)


def read_file(path: Path, encoding: str | None = None) -> Content:
    with open_bytes(path, limits.DOCUMENT_BYTES) as raw:
        return read_bytes(raw, str(path), encoding)


def read_standard_input(encoding: str | None = None) -> Content:
    data = read_stream(sys.stdin.buffer, "Standard input", limits.DOCUMENT_TEXT_BYTES)
    return read_bytes(io.BytesIO(data), "Standard input", encoding)


def read_bytes(raw: IO[bytes], name: str, encoding: str | None = None) -> Content:
    """Parse a file. A binary format is known by its content."""
    if starts_with(raw, b"%PDF-") or _suffix(name) == ".pdf":
        from hf_mrc.parsing.pdf import read_pdf

        return read_pdf(raw, name)
    if starts_with(raw, b"PK\x03\x04"):
        return _read_zipped(raw, name)
    is_office = starts_with(raw, b"\xd0\xcf\x11\xe0") or starts_with(raw, b"{\\rtf")
    is_mail = not is_office and _format(raw.read(_BEGINNING_LENGTH).decode("latin-1"), name) == "mail"
    limits.check_size(
        name, raw.seek(0, os.SEEK_END), limits.MIXED_BYTES if is_office or is_mail else limits.DOCUMENT_TEXT_BYTES
    )
    raw.seek(0)
    if is_office:
        from hf_mrc.parsing.converted import read_converted

        with _explained(name):
            return read_converted(raw.read(), name)
    if is_mail:  # each of its parts has an encoding of its own
        return _read_mail(raw.read(), name)
    with as_text(raw, name, encoding) as text:
        return read_string(text.read(), name)


def read_string(text: str, name: str) -> Content:
    """Parse a text. The name's extension gives its format, or else the way that it begins."""
    form = _format(text, name)
    if form == "mail":
        return _read_mail(text.encode(errors="replace"), name)
    with _explained(name):
        if form == "html":
            from hf_mrc.parsing.html import read_html

            return read_html(text)
        if form == "markdown":
            from hf_mrc.parsing.markdown import read_markdown

            return read_markdown(text)
        if form == "delimited":
            from hf_mrc.parsing.delimited import read_delimited

            return _lazily_explained(read_delimited(text), name)
        if form == "json":
            from hf_mrc.parsing.json_files import read_json

            return _lazily_explained(read_json(text, name), name)
        if form == "rst":
            from hf_mrc.parsing.restructured import read_restructured

            return read_restructured(text, name)
        if form == "latex":
            from hf_mrc.parsing.latex import read_latex

            return read_latex(text)
        if form == "plain":
            from hf_mrc.parsing.plain import read_plain

            return read_plain(text)
    raise ValueError(f"{name} is {form}, which cannot be read. {_ADVICE}")


def _format(text: str, name: str) -> str:
    """The name of a parser, or the words for a format that has none."""
    suffix = _suffix(name)
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    beginning = text[:_BEGINNING_LENGTH]
    for form, pattern in _BEGINNINGS.items():
        if re.match(pattern, beginning):
            return form
    if re.match(r'\s*(?:\[\s*)?\{\s*"', beginning) and suffix != ".txt":
        from hf_mrc.parsing.json_files import is_json

        if is_json(text):
            return "json"
    if suffix:
        return "plain"
    from hf_mrc.parsing.delimited import is_delimited

    return "markdown" if _MARKDOWN_SIGN.search(text) else "delimited" if is_delimited(text) else "plain"


def _read_zipped(raw: IO[bytes], name: str) -> Content:
    from hf_mrc.parsing import epub, office, opendocument, powerpoint, word

    members = zip_members(raw, name)
    folders = {member.partition("/")[0] for member in members}
    with _explained(name):
        package = office.Package(raw)
        if "word" in folders:
            return word.read_word(package, lambda data, part: read_bytes(io.BytesIO(data), f"{name}/{part}"))
        if "ppt" in folders:
            return powerpoint.read_powerpoint(package)
        if "xl" in folders:
            from hf_mrc.parsing.converted import read_workbook

            return read_workbook(package, raw, name)
        if "content.xml" in members or "encrypted-package" in members:
            return opendocument.read_opendocument(package, name)
        if "META-INF/container.xml" in members:
            return epub.read_epub(package, name)
    raise ValueError(f"{name} is an archive. Unpack it, and give its folder.")


def _read_mail(data: bytes, name: str) -> Content:
    from hf_mrc.parsing.mail import read_mail

    with _explained(name):
        return read_mail(data, name)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn what a parser or its library raises on a bad file into an error that names the file and the fix."""
    try:
        yield
    except limits.TooLargeError as limit:
        raise ValueError(f"{name} is larger than the limit of {limit}. Split it into smaller files.") from None
    except RecursionError:
        raise ValueError(f"{name} {limits.TOO_DEEP}.") from None
    except (BadZipFile, zlib.error, SyntaxError, LookupError, AttributeError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} is damaged or incomplete ({error}). Open it and save it again.") from error


def _lazily_explained(content: Content, name: str) -> Content:
    """Explain errors too that arise later, while the blocks are being made."""

    def blocks() -> Iterator[Block]:
        with _explained(name):
            yield from content.blocks

    return replace(content, blocks=blocks())


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix
