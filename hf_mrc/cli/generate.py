"""Write questions about documents, labelled by a teacher model, to tune a reader on."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from hf_mrc.cli import common

_GENERATOR, _TEACHER = "google/flan-t5-base", "deepset/tinyroberta-squad2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="documents, folders, or JSON Lines of title and text")
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="DIR", help="a new folder, or one to go on with"
    )
    parser.add_argument("--questions", type=common.positive, metavar="N", help="stop at about this many")
    parser.add_argument(
        "--per-excerpt", type=common.positive, default=3, metavar="N", help="questions for each 50 words (default: 3)"
    )
    parser.add_argument("--generator", default=_GENERATOR, metavar="MODEL", help=f"a T5 model (default: {_GENERATOR})")
    parser.add_argument("--teacher", default=_TEACHER, metavar="MODEL", help=f"run in int8 (default: {_TEACHER})")
    parser.add_argument(
        "--shard", type=_shard, default=(1, 1), metavar="I/N", help="do the Ith of N shares of the work"
    )
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    common.add_encoding_argument(parser)


def run(args: argparse.Namespace) -> None:
    common.quiet_transformers()
    from hf_mrc.generating.generator import Generator
    from hf_mrc.generating.parts import SETTINGS_FILE, Generation
    from hf_mrc.generating.sources import read_excerpts
    from hf_mrc.training.summary import public_name
    from hf_mrc.training.teacher import Teacher

    output = args.output.resolve()
    if output.is_file() or (any(output.glob("[!.]*")) and not (output / SETTINGS_FILE).exists()):
        raise FileExistsError(f"{args.output} already holds something else. Choose another --output.")
    if any(output.is_relative_to(Path(name).resolve()) for name in args.files):
        raise ValueError(f"{args.output} is among the documents, and would be read as one. Choose another --output.")
    excerpts = read_excerpts(args.files, args.encoding)
    models = Generator(args.generator), Teacher(args.teacher, int8=True)
    generation = Generation(args.output, excerpts, *models, public_name(args.teacher), args.per_excerpt, args.seed)
    generation.open()
    parts = generation.missing_parts(args.questions, *args.shard)
    written = sum(map(generation.write_part, common.progress(parts, desc="Generating", unit=" parts")))
    common.note(f"Wrote {written:,} model-labelled questions to {args.output}. Give that folder as --train_file.")


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"must look like 1/4, for the first of four shares, not {text!r}")
    return int(found[1]), int(found[2])
