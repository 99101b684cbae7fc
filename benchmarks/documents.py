"""Searching a folder, a collection ten times its size, and the second reader: F1 and time, on one thread.

    python benchmarks/documents.py dev-v1.1.json dev-v2.0.json train-v1.1.json

The training set lends its articles to the larger collection. Whole-set answers are kept in --work. Finding them takes
about eight hours of one core, half of it for the transformer that reads ten paragraphs whole; --sample N takes less.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import (
    DISTILBERT,
    NAMES,
    ROBERTA,
    among_ten,
    articles,
    f1,
    in_fresh_process,
    in_turns,
    pairs,
    peak_megabytes,
    print_machine,
    print_table,
    read_examples,
)
from remembered import remembered_answers

import hf_mrc
from hf_mrc.answering.calls import Context
from hf_mrc.data.examples import Example
from hf_mrc.pipelines.engines import Backend

TIMED = 200
Articles = dict[str, list[str]]


class Setting(NamedTuple):
    model: str
    assistant: str | None = None
    threshold: float | None = None
    backend: Backend = "int8"

    def load(self, abstain: bool = False) -> Any:
        return hf_mrc.pipeline(
            self.model,
            assistant_model=self.assistant,
            assistant_confidence_threshold=self.threshold,
            backend=self.backend,
            num_threads=1,
            handle_impossible_answer=abstain,
        )

    def __str__(self) -> str:
        parts = [NAMES[self.model], "assisted" if self.assistant else "", "PyTorch" if self.backend == "torch" else ""]
        return ", ".join(filter(None, [*parts, f"threshold {self.threshold}" if self.threshold else ""]))


FAST, ASSISTED, WHOLE = Setting("fusionnet"), Setting(ROBERTA, "fusionnet"), Setting(ROBERTA)
SHORTCUT = Setting(ROBERTA, "fusionnet", 0.5)


class Case(NamedTuple):
    text: str
    setting: Setting
    examples: list[Example]
    questions: Sequence[tuple[str, Context]]

    def f1(self, work: Path) -> float:
        load = partial(self.setting.load, self.abstains)
        return f1(remembered_answers((*self.setting, self.abstains), load, self.questions, work), self.examples)

    def contestant(self) -> Any:
        ask, step = self.setting.load(self.abstains), max(1, len(self.questions) // TIMED)
        return lambda item: ask(*self.questions[item * step])

    @property
    def abstains(self) -> bool:
        return not all(example.answers for example in self.examples)


def write_folder(collection: Articles, folder: Path) -> Path:
    folder.mkdir()
    for title, paragraphs in collection.items():
        (folder / f"{title.replace('/', ' ')}.txt").write_text("\n\n".join(paragraphs), encoding="utf-8")
    return folder


def ten_times(own: Articles, others: Articles) -> Articles:
    """Other articles, over again under new titles if need be, until there are ten times the characters."""
    collection, missing = dict(own), 9 * sum(len(text) for paragraphs in own.values() for text in paragraphs)
    while missing > 0:
        for title, paragraphs in others.items():
            if missing > 0:
                collection[f"{title} {len(collection)}" if title in collection else title] = paragraphs
                missing -= sum(map(len, paragraphs))
    return collection


def read_alone(folder: Path, questions: list[str]) -> list[str]:
    """Seconds to read and index, and peak megabytes once the questions are answered too."""
    ask = FAST.load()
    hf_mrc.Documents({"a": "So that the imports", "b": "are not timed."})
    started = time.perf_counter()
    documents = hf_mrc.Documents(folder)
    seconds = time.perf_counter() - started
    ask(questions, documents)
    return [f"{seconds:.1f}", f"{peak_megabytes():.0f}"]


def cases(args: argparse.Namespace, folder: Path, larger: Path) -> list[Case]:
    dev, dev2 = read_examples(args.dev, args.sample), read_examples(args.dev2, args.sample)
    ten, plain = among_ten(dev, articles(read_examples(args.dev))), pairs(dev)
    in_folder, in_larger = ([(each.question, docs) for each in dev] for docs in map(hf_mrc.Documents, (folder, larger)))
    on_paragraphs = FAST, SHORTCUT, ASSISTED, WHOLE, Setting(DISTILBERT, backend="torch")
    return [
        *(Case("The right paragraph", setting, dev, plain) for setting in on_paragraphs),
        *(Case("Ten paragraphs", setting, dev, ten) for setting in (FAST, ASSISTED, WHOLE)),
        *(Case("The folder", setting, dev, in_folder) for setting in (FAST, ASSISTED)),
        Case("Ten times the folder", FAST, dev, in_larger),
        *(Case("SQuAD 2.0", setting, dev2, pairs(dev2)) for setting in (FAST, ASSISTED, WHOLE)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("dev2", help="dev-v2.0.json")
    parser.add_argument("train", help="train-v1.1.json")
    parser.add_argument("--sample", type=int, metavar="N", help=f"score only so many questions, at least {TIMED}")
    parser.add_argument("--work", type=Path, default=Path("runs/answers"))
    args = parser.parse_args()

    own = articles(read_examples(args.dev))
    collections = {"The folder": own, "Ten times the folder": ten_times(own, articles(read_examples(args.train)))}
    with tempfile.TemporaryDirectory() as scratch:
        folders = [write_folder(collection, Path(scratch) / name) for name, collection in collections.items()]
        measured = cases(args, *folders)
        scores = [case.f1(args.work) for case in measured]
        means = np.mean(in_turns([case.contestant() for case in measured], TIMED), axis=1)
        print_machine()
        rows = zip(measured, scores, means, strict=True)
        print_table(
            ["Text", "Reader", "F1", "Mean ms"],
            ([case.text, case.setting, f"{score:.1f}", f"{ms:.1f}"] for case, score, ms in rows),
        )
        print()
        questions = [example.question for example in read_examples(args.dev, TIMED)]
        words = [sum(len(text.split()) for texts in each.values() for text in texts) for each in collections.values()]
        print_table(
            ["Collection", "Words", "Seconds to read and index", "Peak MB"],
            (
                [folder.name, f"{count:,}", *in_fresh_process(read_alone, folder, questions)]
                for folder, count in zip(folders, words, strict=True)
            ),
        )


if __name__ == "__main__":
    main()
