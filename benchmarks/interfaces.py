"""Each way of answering, through each way of calling it, on both short and long texts.

python benchmarks/interfaces.py sleepqa.json covidqa.json xquad.zh.json PROSE.jsonl.gz [--only folder]

The first file has paragraphs, the second whole papers, and the third Chinese paragraphs. The prose fills the folders.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import transformers
from common import ROBERTA, Pairs, pairs, print_machine, print_table, read_examples
from saved_index import write_collection

import hf_mrc

WAYS = ["One at a time", "A list", "A `Dataset`", "A command", "`transformers.pipeline`", "The same, a list"]
ROUNDS = 3
PROGRAM = sys.executable, "-m", "hf_mrc"


@dataclass
class Feature:
    name: str
    questions: Pairs
    folder: Path | None = None
    """If there is one, it is asked instead of the questions' own contexts."""
    loading: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


def features(args: argparse.Namespace, scratch: Path) -> Iterator[Feature]:
    paragraphs, papers = pairs(read_examples(args.paragraphs, 300)), pairs(read_examples(args.papers, 10))
    chinese = pairs(read_examples(args.chinese, 150))
    second_reader = {"model": ROBERTA, "assistant_model": "fusionnet", "backend": "int8"}
    yield Feature("A paragraph", paragraphs)
    yield Feature("A paragraph, 20 answers", paragraphs, options={"top_k": 20})
    yield Feature("A paragraph, with a second reader", paragraphs[:60], loading=second_reader)
    yield Feature("A Chinese paragraph", chinese)
    yield Feature("A whole paper", papers)

    write_collection([args.prose], scratch / "large", millions=1)
    yield Feature("A folder of 150,000 words", paragraphs, scratch / "large" / "part-0")
    yield Feature("A folder of a million words", paragraphs, scratch / "large")
    yield Feature("That folder, 10 answers", paragraphs[:100], scratch / "large", options={"top_k": 10})
    yield Feature("That folder, with a second reader", paragraphs[:40], scratch / "large", loading=second_reader)
    (scratch / "chinese").mkdir()
    for number, context in enumerate(sorted({example.context for example in read_examples(args.chinese)})):
        (scratch / "chinese" / f"{number}.txt").write_text(context, encoding="utf-8")
    yield Feature("A Chinese folder", chinese, scratch / "chinese")


def command(feature: Feature, scratch: Path) -> list[str] | None:
    """The command that asks all of a feature's questions, if there is one."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (feature.loading | feature.options).items()]
    if feature.folder:
        return ["answer", str(feature.folder), *(f"--question={question}" for question, _ in feature.questions), *flags]
    if feature.options:
        return None
    rows = [{"question": question, "context": context} for question, context in feature.questions]
    (scratch / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return ["predict", str(scratch / "questions.jsonl"), f"--output={scratch / 'answers.json'}", "--overwrite", *flags]


def calls(feature: Feature, scratch: Path) -> list[Callable[[], object] | None]:
    """For each of the `WAYS`, a call that asks all the questions."""
    questions, contexts = map(list, zip(*feature.questions, strict=True))
    table = datasets.Dataset.from_dict({"question": questions, "context": contexts})
    documents = hf_mrc.Documents(feature.folder) if feature.folder else None
    rows = [{"question": question, "context": documents or context} for question, context in feature.questions]
    ask, options, arguments = hf_mrc.pipeline(**feature.loading), feature.options, command(feature, scratch)
    loading = {name: value for name, value in feature.loading.items() if name != "backend"}
    stock = transformers.pipeline("question-answering", device="cpu", **loading)  # type: ignore[call-overload]
    return [
        lambda: [ask(**row, **options) for row in rows],
        lambda: ask(rows, **options),
        lambda: ask(question=table["question"], context=documents, **options) if documents else ask(table, **options),
        partial(subprocess.run, [*PROGRAM, *arguments], check=True, capture_output=True) if arguments else None,
        lambda: [stock(**row, **options) for row in rows],
        lambda: stock(rows, **options),
    ]


def milliseconds(feature: Feature, scratch: Path) -> list[str]:
    """The time of a question in each way, in the best of a few rounds, in which the ways take turns."""
    ways = calls(feature, scratch)
    rounds = [[seconds(call) if call else 0.0 for call in ways] for _ in range(ROUNDS)]
    best = map(min, zip(*rounds, strict=True))
    return [f"{1000 * took / len(feature.questions):.1f}" if took else "" for took in best]


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("paragraphs", "papers", "chinese", "prose"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", default="", metavar="TEXT", help="time only the rows whose names hold this")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["HF_MRC_CACHE"] = str(scratch / "cache")
        chosen = (feature for feature in features(args, scratch) if args.only in feature.name)
        rows = ([feature.name, len(feature.questions), *milliseconds(feature, scratch)] for feature in chosen)
        print("Each way's milliseconds a question:\n")
        print_table(["Text", "Questions", *WAYS], rows)


if __name__ == "__main__":
    main()
