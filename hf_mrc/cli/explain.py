"""Write a web page that shows how a reader found its answer."""

from __future__ import annotations

import argparse
from pathlib import Path

from hf_mrc.cli import common, outputs
from hf_mrc.cli.documents import add_document_arguments, read_context


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", "-q", required=True, help="the question")
    add_document_arguments(parser, several=False)
    outputs.add_output_arguments(parser, "PAGE", "HTML file")
    common.add_model_argument(parser)
    common.add_encoding_argument(parser)


def run(args: argparse.Namespace) -> None:
    files = [args.files] if args.files else []
    outputs.check_output(args, map(Path, files), "explanation")
    context = read_context(args, files)
    common.quiet_transformers()
    from hf_mrc.explaining.page import explain

    explain(args.question, context, args.model).save(args.output)
    outputs.record_output(args.output, "explanation")
    common.note(f"Wrote {args.output}. Open it in a browser.")
