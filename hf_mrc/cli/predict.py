"""Answer every question in a file, and write the answers as SQuAD's {id: answer} JSON."""

from __future__ import annotations

import argparse
import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

from hf_mrc.cli import common, outputs

if TYPE_CHECKING:
    from hf_mrc.data.examples import Example, Purpose


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="questions as JSON, CSV, Excel or Parquet")
    add_row_arguments(parser)
    common.add_reading_arguments(parser)


def add_row_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--skip-bad-rows", action="store_true", help="leave out unusable rows rather than stop")
    for name in ("question", "context", "answer"):
        parser.add_argument(f"--{name}-column", metavar="NAME", help=f"the column of the {name}, if it is not found")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    outputs.add_output_arguments(parser, "P", "JSON file")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.storage import write_text

    examples = with_a_reader(read_examples(args.file, "predict", args), args)
    questions = _checksum(examples)
    outputs.check_output(args, [args.file], questions)
    answers = predict(examples, args)
    write_text(args.output, json.dumps(answers, indent=1, ensure_ascii=False) + "\n")
    outputs.record_output(args.output, questions)
    common.note(f"Wrote {len(answers):,} answer{'s' * (len(answers) != 1)} to {args.output}.")


def _checksum(examples: list[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.id, example.question, example.context]).encode())
    return digest.hexdigest()


def read_examples(path: Path, purpose: Purpose, args: argparse.Namespace) -> list[Example]:
    from hf_mrc.data.columns import ColumnNames
    from hf_mrc.data.examples import ExampleReader

    columns = ColumnNames(args.question_column, args.context_column, args.answer_column)
    reader = ExampleReader(path, purpose, skip_bad_rows=args.skip_bad_rows, encoding=args.encoding, columns=columns)
    examples = list(reader)
    for line in reader.notes():
        common.note(line)
    return examples


def with_a_reader(examples: list[Example], args: argparse.Namespace) -> list[Example]:
    """Leave out, or refuse, the questions that no bundled reader can read. A named model gets them all."""
    from hf_mrc.pipelines.languages import reader_for

    if args.model:
        return examples
    kept, faults = [], []
    for example in examples:
        try:
            reader_for(example.question)
            kept.append(example)
        except ValueError as error:
            faults.append(f"{args.file}, id {example.id}: {error}")
    if faults and not (args.skip_bad_rows and kept):
        advice = f" Or pass --skip-bad-rows to leave out such rows ({len(faults):,})." if kept else ""
        raise ValueError(faults[0] + advice)
    if faults:
        common.note(f"Skipped {len(faults):,} of the rows for their script. The first is {faults[0]}")
    return kept


def predict(examples: list[Example], args: argparse.Namespace) -> dict[str, str]:
    """Each id's answer. If the file marks any question as unanswerable, the empty answer competes by default."""
    from hf_mrc.answering.calls import check_pair

    pairs = [check_pair(example.question, example.context, f" of {example.id}") for example in examples]
    abstain = args.handle_impossible_answer
    if abstain is None:
        abstain = any(example.labelled and not example.answers for example in examples)
    options = common.reading_options(args, handle_impossible_answer=abstain)
    answerer = common.load_answerer(args)
    found = common.progress(answerer.answer_all(pairs, options), total=len(pairs), unit=" questions", desc="Answering")
    return {example.id: answers[0]["answer"] for example, answers in zip(examples, found, strict=True)}
