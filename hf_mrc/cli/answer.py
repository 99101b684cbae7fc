"""Answer a question from text, standard input or files."""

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
from hf_mrc.cli.documents import Document, add_document_arguments, read_documents

if TYPE_CHECKING:
    from hf_mrc.answering.calls import Options
    from hf_mrc.answering.decoding import Answer
    from hf_mrc.answering.engine import Engine

_REACH = 240  # the most characters of a sentence that are shown on each side of an answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", "-q", action="append", default=[], help="a question; may be repeated")
    parser.add_argument(
        "--interactive", "-i", action="store_true", help="read questions from standard input, one a line"
    )
    add_document_arguments(parser, several=True)
    parser.add_argument("--top-k", type=common.positive, default=1, metavar="N", help="answers to show (default: 1)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each question")
    common.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.answering.calls import check_pair

    if not args.question and not args.interactive:
        raise ValueError("There is no question. Give --question TEXT, or --interactive to ask one after another.")
    if args.interactive and ("-" in args.files or (args.context is None and not args.files)):
        raise ValueError("--interactive reads questions from standard input, so give the text as files or --context.")
    documents = read_documents(args.context, args.files)
    for question in args.question or ["?"]:
        for document in documents:
            check_pair(question, document.text, f" for {document.file}" if document.file else "")
    options = common.reading_options(args, top_k=args.top_k)
    engine = common.load_engine(common.choose_model(args.model, (document.text for document in documents)))

    for question in _questions(args):
        found = _ranked(engine, question, documents, options)
        if args.json:
            records = [_record(answer, document) for answer, document in found]
            print(json.dumps(records if args.top_k > 1 else records[0], ensure_ascii=False), flush=True)
        else:
            heading = [common.one_line(question)] if len(args.question) > 1 else []
            print(*heading, *(_display(answer, document) for answer, document in found), sep="\n", flush=True)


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


def _ranked(
    engine: Engine, question: str, documents: list[Document], options: Options
) -> list[tuple[Answer, Document]]:
    """The best answers of all the documents. "No answer" counts once, with its lowest score."""
    spans: list[tuple[Answer, Document]] = []
    nulls: list[tuple[Answer, Document]] = []
    with common.progress(unit=" windows", desc="Reading") as bar:
        decoders = engine.read(((question, each.text) for each in documents), options, lambda window: bar.update())
        for document, decoder in zip(documents, decoders, strict=True):
            for answer in engine.answers(decoder, options):
                (spans if answer["answer"] else nulls).append((answer, document))
    if len(nulls) == len(documents):
        spans.append((min(nulls, key=lambda pair: pair[0]["score"])[0], Document(None, "")))
    return sorted(spans, key=lambda pair: -pair[0]["score"])[: options.top_k]


def _sentence(answer: Answer, text: str) -> tuple[str, str]:
    """The rest of the answer's sentence, before it and after it."""
    from hf_mrc.text.sentences import sentences

    start, end = answer["start"], answer["end"]
    low, high = max(0, start - _REACH), min(len(text), end + _REACH)
    spans = [(low + begin, low + finish) for begin, finish in sentences(text[low:high])]
    begin = max(begin for begin, _ in spans if begin <= start)
    finish = min(finish for _, finish in spans if finish >= end)
    before, after = text[begin:start].lstrip(), text[end:finish].rstrip()
    return "…" * (begin == low > 0) + before, after + "…" * (finish == high < len(text))


def _record(answer: Answer, document: Document) -> dict[str, Any]:
    if not answer["answer"]:
        return {**answer, "file": None, "line": None, "sentence": None}
    line = 1 + len(re.findall(r"\r\n?|\n", document.text[: answer["start"]]))
    sentence = answer["answer"].join(_sentence(answer, document.text))
    return {**answer, "file": document.file, "line": line, "sentence": sentence}


def _display(answer: Answer, document: Document) -> str:
    if not answer["answer"]:
        return f"No answer  (score {answer['score']:.2f})"
    line = _record(answer, document)["line"]
    place = f"{common.one_line(document.file)}:{line}" if document.file else f"line {line}"
    text, before, after = map(common.one_line, (answer["answer"], *_sentence(answer, document.text)))
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        head, marked = f"\x1b[1m{text}\x1b[0m", f"\x1b[1;32m{text}\x1b[0m"
    else:
        head, marked = text, f"[{text}]"
    return f"{head}  (score {answer['score']:.2f}, {place})\n    {before}{marked}{after}"
