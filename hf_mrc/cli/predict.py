"""Answer every question in a file, and write the answers as SQuAD's {id: answer} JSON."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from hf_mrc.cli import common

if TYPE_CHECKING:
    from hf_mrc.data.examples import Example, Purpose


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="questions as JSON, JSON Lines, CSV, TSV or Parquet")
    parser.add_argument("--skip-bad-rows", action="store_true", help="leave out unusable rows rather than stop")
    common.add_reading_arguments(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="P", help="the file to write")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.storage import write_text

    common.check_output(args.output, args.file)
    answers = predict(read_examples(args.file, "predict", skip_bad_rows=args.skip_bad_rows), args)
    write_text(args.output, json.dumps(answers, indent=1, ensure_ascii=False) + "\n")
    common.note(f"Wrote {len(answers):,} answer{'s' * (len(answers) != 1)} to {args.output}.")


def read_examples(path: Path, purpose: Purpose, *, skip_bad_rows: bool) -> list[Example]:
    from hf_mrc.data.examples import ExampleReader

    reader = ExampleReader(path, purpose, skip_bad_rows=skip_bad_rows)
    examples = list(reader)
    for line in reader.notes():
        common.note(line)
    return examples


def predict(examples: list[Example], args: argparse.Namespace) -> dict[str, str]:
    """Each id's answer. If the file marks any question as unanswerable, the empty answer competes."""
    from hf_mrc.answering.calls import check_pair

    pairs = [check_pair(example.question, example.context, f" of {example.id}") for example in examples]
    abstain = args.allow_no_answer or any(example.labelled and not example.answers for example in examples)
    options = common.reading_options(args, handle_impossible_answer=abstain)
    engine = common.load_engine(common.choose_model(args.model, (context for _, context in pairs)))
    decoders = common.progress(engine.read(pairs, options), total=len(pairs), unit=" questions", desc="Answering")
    found = (engine.answers(decoder, options)[0]["answer"] for decoder in decoders)
    return dict(zip((example.id for example in examples), found, strict=True))
