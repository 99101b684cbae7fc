"""The text that `answer` and `explain` read: an argument, files or standard input."""

from __future__ import annotations

import argparse
import sys
import warnings
from typing import TYPE_CHECKING

from hf_mrc.cli.common import note

if TYPE_CHECKING:
    from hf_mrc.answering.calls import Context


def add_document_arguments(parser: argparse.ArgumentParser, *, several: bool) -> None:
    parser.add_argument("--context", "-c", metavar="TEXT", help="the text to read")
    kinds = "files or folders of documents" if several else "a document, or a folder of them"
    help_text = f"{kinds}; standard input if there is no file and no --context"
    parser.add_argument("files", nargs="*" if several else "?", metavar="FILE", help=help_text)
    for flag, help_text in (
        ("--include", "of a folder's files, read only those that match, as in '*.pdf'; may be repeated"),
        ("--exclude", "of a folder's files, leave out those that match, as in 'drafts/'; may be repeated"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar="PATTERN", help=help_text)
    parser.add_argument("--list-skipped", action="store_true", help="name each file that was skipped, and say why")
    parser.add_argument("--no-cache", action="store_true", help="read every file, and save no index of them")


def read_context(args: argparse.Namespace, files: list[str]) -> Context:
    """`--context` is read whole, as a pipeline reads a string. Files and standard input are searched."""
    if args.context is not None and files:
        raise ValueError(
            f"Got both --context and the file {files[0]}. Give one, and put quotes round text with spaces."
        )
    if args.context is not None:
        if not args.context.strip():
            raise ValueError("The context is empty. Give some text to read.")
        return args.context
    if not files and sys.stdin.isatty():
        raise ValueError("There is no text to read. Give --context TEXT or a file, or pipe the text in.")

    from hf_mrc.documents.collection import Documents
    from hf_mrc.documents.sources import STANDARD_INPUT

    with warnings.catch_warnings():
        if args.list_skipped:
            warnings.filterwarnings("ignore", "Skipped")  # the summary
        documents = Documents(
            files or [STANDARD_INPUT],
            encoding=args.encoding,
            progress=True,
            include=args.include,
            exclude=args.exclude,
            cache=not args.no_cache,
        )
    if args.list_skipped:
        for reason in documents.skipped.values():
            note(f"skipped: {reason}")
    return documents
