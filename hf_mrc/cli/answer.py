"""Answer a question from text, standard input, files or folders."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hf_mrc.cli import common
from hf_mrc.cli.display import SHOWN_IF_UNSURE, as_json, as_lines
from hf_mrc.cli.documents import add_document_arguments, read_context
from hf_mrc.messages import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", "-q", action="append", default=[], help="a question; may be repeated")
    parser.add_argument(
        "--interactive", "-i", action="store_true", help="read questions from standard input, one a line"
    )
    add_document_arguments(parser, several=True)
    parser.add_argument("--top-k", type=common.positive, default=1, metavar="N", help="answers to show (default: 1)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each question")
    parser.add_argument(
        "--passages",
        type=_passages,
        metavar="N|all",
        help="how many passages to rank the sentences of (default: 16)",
    )
    common.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.answering.calls import check_pair

    if not args.question and not args.interactive:
        raise ValueError("There is no question. Give --question TEXT, or --interactive to ask one after another.")
    if args.interactive and ("-" in args.files or (args.context is None and not args.files)):
        raise ValueError("--interactive reads questions from standard input, so give the text as files or --context.")
    options = common.reading_options(args, top_k=args.top_k, passages=args.passages)
    context = read_context(args, args.files)
    for question in args.question or ["?"]:
        check_pair(question, context)
    answerer = common.load_answerer(args)

    on_terminal = sys.stdout.isatty() and not args.json
    if on_terminal and not isinstance(context, str):  # there, an unsure answer is followed by the next ones
        options = replace(options, top_k=max(args.top_k, SHOWN_IF_UNSURE))
    for question in _questions(args):
        try:
            with common.progress(unit=" windows", desc="Reading") as bar:
                quotes = answerer.quote(question, context, options, lambda window: bar.update())
        except ValueError as error:
            if not args.interactive:
                raise
            common.note(f"error: {error}")  # and the next question may be a better one
            continue
        if args.json:
            print(as_json(quotes, args.top_k), flush=True)
        else:
            heading = [one_line(question)] if len(args.question) > 1 else []
            print(*heading, *as_lines(quotes, args.top_k, on_terminal), sep="\n", flush=True)


def _passages(text: str) -> int | str:
    return text if text == "all" else common.positive(text)


def _questions(args: argparse.Namespace) -> Iterator[str]:
    yield from args.question
    if not args.interactive:
        return
    typed = sys.stdin.isatty()
    if typed:
        with suppress(ImportError):
            import readline  # noqa: F401  # gives input() editing and history
        common.note("Type a question. Ctrl-D ends.")
    try:
        while True:
            if question := input("? " if typed and sys.stdout.isatty() else "").strip():
                yield question
    except EOFError:
        return
    finally:
        if typed:  # end the prompt's line, after Ctrl-C too
            print(file=sys.stderr)
