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
    parser.add_argument("file", type=Path, metavar="FILE", help="questions as JSON, CSV, Excel or Parquet")
    add_row_arguments(parser)
    common.add_reading_arguments(parser)


def add_row_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--skip-bad-rows", action="store_true", help="leave out unusable rows rather than stop")
    for name in ("question", "context", "answer"):
        parser.add_argument(f"--{name}-column", metavar="NAME", help=f"the column of the {name}, if it is not found")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_output_arguments(parser, "P", "JSON file")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.storage import write_text

    common.check_output(args, [args.file], _is_predictions)
    answers = predict(read_examples(args.file, "predict", args), args)
    write_text(args.output, _as_json(answers))
    common.note(f"Wrote {len(answers):,} answer{'s' * (len(answers) != 1)} to {args.output}.")


def _as_json(answers: dict[str, str]) -> str:
    return json.dumps(answers, indent=1, ensure_ascii=False) + "\n"


def _is_predictions(path: Path) -> bool:
    """Whether the file is a mapping of ids to answers, laid out exactly as this command writes one."""
    try:
        text = path.read_text("utf-8")
        answers = json.loads(text)
    except (ValueError, RecursionError):
        return False
    is_mapping = isinstance(answers, dict) and all(isinstance(answer, str) for answer in answers.values())
    return is_mapping and text == _as_json(answers)


def read_examples(path: Path, purpose: Purpose, args: argparse.Namespace) -> list[Example]:
    from hf_mrc.data.columns import ColumnNames
    from hf_mrc.data.examples import ExampleReader

    columns = ColumnNames(args.question_column, args.context_column, args.answer_column)
    reader = ExampleReader(path, purpose, skip_bad_rows=args.skip_bad_rows, encoding=args.encoding, columns=columns)
    examples = list(reader)
    for line in reader.notes():
        common.note(line)
    return examples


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
