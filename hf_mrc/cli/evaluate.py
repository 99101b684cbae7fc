"""Score a model, or a file of predictions, by exact match and F1."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from hf_mrc.cli import common, predict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--predictions", "-p", type=Path, metavar="P", help="score this {id: answer} JSON, not a model")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--by-character",
        action=argparse.BooleanOptionalAction,
        help="count each Han character as a word and drop all punctuation (default: if the answers are Chinese)",
    )
    predict.add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.data.scoring import is_chinese, score

    if args.predictions and args.model:
        raise ValueError("--predictions and --model both say what to score. Give one of them.")
    examples = predict.read_examples(args.file, "score", args)
    if not args.predictions:
        examples = predict.with_a_reader(examples, args)
    references = {example.id: example.answers for example in examples}
    answers = _read_predictions(args.predictions) if args.predictions else predict.predict(examples, args)
    if missing := references.keys() - answers.keys():
        if len(missing) == len(references):
            raise ValueError(f"{args.predictions} has none of the ids in {args.file}. Check that they belong together.")
        common.note(f"warning: {len(missing):,} questions have no prediction and score 0, such as {min(missing)}.")

    by_character = args.by_character
    if by_character is None:
        by_character = is_chinese(answer for example in examples for answer in example.answers)
    scores = score(answers, references, by_character=by_character)
    if args.json:
        print(json.dumps(scores))
        return
    name = "F1 by characters" if by_character else "F1"
    print(f"Exact match {scores['exact_match']:.2f}, {name} {scores['f1']:.2f}, on {scores['total']:,} questions")
    for key, label in (("HasAns", "with an answer"), ("NoAns", "without one")):
        if f"{key}_total" in scores:
            print(f"  {scores[f'{key}_total']:,} {label}: {scores[f'{key}_exact']:.2f}, {scores[f'{key}_f1']:.2f}")


def _read_predictions(path: Path) -> dict[str, str]:
    from hf_mrc.files import read_json_object

    answers = read_json_object(path, example='{"id": "answer"}')
    for key, answer in answers.items():
        if not isinstance(answer, str):
            raise ValueError(f'{path}: the answer for {key} is {answer!r:.40}. Each must be text, or "" for no answer.')
    return answers
