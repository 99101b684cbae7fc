"""The texts that `answer` and `explain` read: an argument, files or standard input."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

from hf_mrc.cli.common import note


class Document(NamedTuple):
    file: str | None
    text: str


def add_document_arguments(parser: argparse.ArgumentParser, *, several: bool) -> None:
    parser.add_argument("--context", "-c", metavar="TEXT", help="the text to read")
    help_text = "text to read; standard input if there is no file and no --context"
    parser.add_argument("files", nargs="*" if several else "?", metavar="FILE", help=help_text)


def read_documents(context: str | None, files: list[str]) -> list[Document]:
    """The documents that hold any text."""
    from hf_mrc.text.files import decode, read_text

    if context is not None and files:
        raise ValueError(
            f"Got both --context and the file {files[0]}. Give one, and put quotes round text with spaces."
        )
    if context is not None:
        documents = [Document(None, context)]
    elif not files and sys.stdin.isatty():
        raise ValueError("There is no text to read. Give --context TEXT or a file, or pipe the text in.")
    else:
        documents = [
            Document(None, decode(sys.stdin.buffer.read(), "Standard input"))
            if name == "-"
            else Document(name, read_text(Path(name)))
            for name in dict.fromkeys(files or ["-"])
        ]
    filled = [document for document in documents if document.text.strip()]
    if not filled:
        raise ValueError(f"{', '.join(files) or 'The context'} is empty. Give some text to read.")
    for document in documents:
        if not document.text.strip():
            note(f"warning: {document.file} is empty, so it is left out.")
    return filled
