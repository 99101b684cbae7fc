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
    from hf_mrc.answering.calls import Context
    from hf_mrc.answering.decoding import Answer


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
    answerer = common.load_answerer(args, [context] if isinstance(context, str) else context._texts())

    for question in _questions(args):
        with common.progress(unit=" windows", desc="Reading") as bar:
            answers = answerer.answer(question, context, options, lambda window: bar.update())
        records = [_record(answer, context) for answer in answers]
        if args.json:
            print(_json(records if args.top_k > 1 else records[0]), flush=True)
        else:
            heading = [one_line(question)] if len(args.question) > 1 else []
            print(*heading, *map(_display, records), sep="\n", flush=True)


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


def _record(answer: Answer, context: Context) -> dict[str, Any]:
    """An answer with the keys of `--json`."""
    from hf_mrc.answering.answerer import SENTENCE_REACH
    from hf_mrc.documents.collection import STANDARD_INPUT
    from hf_mrc.text.sentences import sentence_around

    record: dict[str, Any] = {**answer}
    source = record.pop("source", None)
    record["file"] = None if source == STANDARD_INPUT else source
    if isinstance(context, str) and answer["answer"]:
        begin, finish = sentence_around(context, answer["start"], answer["end"], SENTENCE_REACH)
        line = 1 + len(re.findall(r"\r\n?|\n", context[: answer["start"]]))
        record |= {"line": line, "sentence": context[begin:finish]}
    return {name: record.get(name) for name in ("score", "start", "end", "answer", "file", "line", "sentence", "page")}


def _json(value: object) -> str:
    """`json` escapes only the first block of control codes."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _display(record: dict[str, Any]) -> str:
    if not record["answer"]:
        return f"No answer  (score {record['score']:.2f})"
    if record["page"]:
        place = ", ".join(filter(None, [record["file"], f"page {record['page']}"]))
    else:
        place = f"{record['file']}:{record['line']}" if record["file"] else f"line {record['line']}"
    text, sentence = one_line(record["answer"]), one_line(record["sentence"])
    found = re.search(rf"(?<!\w){re.escape(text)}(?!\w)", sentence)
    before, _, after = (sentence[: found.start()], text, sentence[found.end() :]) if found else sentence.partition(text)
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        head, marked = f"\x1b[1m{text}\x1b[0m", f"\x1b[1;32m{text}\x1b[0m"
    else:
        head, marked = text, f"[{text}]"
    return f"{head}  (score {record['score']:.2f}, {one_line(place)})\n    {before}{marked}{after}"
