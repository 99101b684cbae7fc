"""The text that `answer` and `explain` read: an argument, files or standard input."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hf_mrc.answering.calls import Context


def add_document_arguments(parser: argparse.ArgumentParser, *, several: bool) -> None:
    parser.add_argument("--context", "-c", metavar="TEXT", help="the text to read")
    kinds = (
        "text, Markdown, HTML, PDF or Word files, or folders" if several else "a text, Markdown, HTML, PDF or Word file"
    )
    help_text = f"{kinds}; standard input if there is no file and no --context"
    parser.add_argument("files", nargs="*" if several else "?", metavar="FILE", help=help_text)


def read_context(context: str | None, files: list[str], encoding: str | None) -> Context:
    """`--context` is read whole, as a pipeline reads a string. Files and standard input are searched."""
    from hf_mrc.documents.collection import STANDARD_INPUT, Documents

    if context is not None and files:
        raise ValueError(
            f"Got both --context and the file {files[0]}. Give one, and put quotes round text with spaces."
        )
    if context is not None:
        if not context.strip():
            raise ValueError("The context is empty. Give some text to read.")
        return context
    if not files and sys.stdin.isatty():
        raise ValueError("There is no text to read. Give --context TEXT or a file, or pipe the text in.")
    return Documents(files or [STANDARD_INPUT], encoding=encoding, progress=True)
