"""Answer a question from text, standard input, files or folders."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hf_mrc.cli import common
from hf_mrc.cli.documents import add_document_arguments, read_context
from hf_mrc.messages import one_line

if TYPE_CHECKING:
    from hf_mrc.answering.quoting import Quote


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
        help="how many of the best-matching passages to read (default: 8)",
    )
    common.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.answering.calls import check_pair

    if not args.question and not args.interactive:
        raise ValueError("There is no question. Give --question TEXT, or --interactive to ask one after another.")
    if args.interactive and ("-" in args.files or (args.context is None and not args.files)):
        raise ValueError("--interactive reads questions from standard input, so give the text as files or --context.")
    options = common.reading_options(args, top_k=args.top_k, passages=args.passages)
    context = read_context(args.context, args.files, args.encoding)
    for question in args.question or ["?"]:
        check_pair(question, context)
    answerer = common.load_answerer(args)

    for question in _questions(args):
        with common.progress(unit=" windows", desc="Reading") as bar:
            quotes = answerer.quote(question, context, options, lambda window: bar.update())
        if args.json:
            records = [_record(quote) for quote in quotes]
            print(_json(records if args.top_k > 1 else records[0]), flush=True)
        else:
            heading = [one_line(question)] if len(args.question) > 1 else []
            print(*heading, *map(_display, quotes), sep="\n", flush=True)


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


def _record(quote: Quote) -> dict[str, Any]:
    """An answer with the keys of `--json`."""
    from hf_mrc.documents.collection import STANDARD_INPUT

    source = quote.answer["source"]
    record = {**quote.answer, "file": None if source == STANDARD_INPUT else source}
    return {name: record[name] for name in ("score", "start", "end", "answer", "file", "line", "sentence", "page")}


def _json(value: object) -> str:
    """`json` escapes only the first block of control codes."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _display(quote: Quote) -> str:
    record = _record(quote)
    if not record["answer"]:
        return f"No answer  (score {record['score']:.2f})"
    if record["page"]:
        place = ", ".join(filter(None, [record["file"], f"page {record['page']}"]))
    else:
        place = f"{record['file']}:{record['line']}" if record["file"] else f"line {record['line']}"
    before, text, after = map(one_line, (quote.before, record["answer"], quote.after))
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        head, marked = f"\x1b[1m{text}\x1b[0m", f"\x1b[1;32m{text}\x1b[0m"
    else:
        head, marked = text, f"[{text}]"
    return f"{head}  (score {record['score']:.2f}, {one_line(place)})\n    {before}{marked}{after}"
