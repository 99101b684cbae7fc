"""Write a web page that shows how a reader found its answer."""

from __future__ import annotations

import argparse
from pathlib import Path

from hf_mrc.cli import common
from hf_mrc.cli.documents import add_document_arguments, read_context


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", "-q", required=True, help="the question")
    add_document_arguments(parser, several=False)
    common.add_output_arguments(parser, "PAGE", "HTML file")
    common.add_model_argument(parser)
    common.add_encoding_argument(parser)


def run(args: argparse.Namespace) -> None:
    files = [args.files] if args.files else []
    common.check_output(args, map(Path, files), _is_explanation)
    context = read_context(args, files)
    common.quiet_transformers()
    from hf_mrc.explaining.page import explain

    explain(args.question, context, args.model).save(args.output)
    common.note(f"Wrote {args.output}. Open it in a browser.")


def _is_explanation(path: Path) -> bool:
    """Whether the file starts as our page does, which no question changes, and has its list of answers."""
    template = (Path(__file__).parents[1] / "explaining" / "page.html").read_text("utf-8")
    head = template.partition("$")[0].encode()
    with path.open("rb") as file:
        return file.read(len(head)) == head and b'id="answers"' in file.read()
