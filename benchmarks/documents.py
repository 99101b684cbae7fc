"""Reading-comprehension sets as folders, and the second reader: F1 and time, on one thread.

    python benchmarks/documents.py dev-v1.1.json dev-v2.0.json train-v1.1.json cmrc-dev.json

The training set lends its articles to the larger folder. Folders are asked all their questions, and strings a sample.
Answers are kept in --work. Finding them takes about ten minutes of one core.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import (
    NAMES,
    RARE_WORDS,
    ROBERTA,
    among_ten,
    articles,
    f1,
    in_turns,
    pairs,
    print_machine,
    print_table,
    read_examples,
)
from remembered import remembered_answers

import hf_mrc
from hf_mrc.answering.calls import Context
from hf_mrc.data.examples import Example

TIMED = 200
Articles = dict[str, list[str]]


class Setting(NamedTuple):
    model: str
    assistant: str | None = None
    threshold: float | None = None

    def load(self, abstain: bool = False) -> Any:
        return hf_mrc.pipeline(
            self.model,
            assistant_model=self.assistant,
            assistant_confidence_threshold=self.threshold,
            backend="int8",
            num_threads=1,
            handle_impossible_answer=abstain,
        )

    def __str__(self) -> str:
        parts = [NAMES[self.model], "assisted" if self.assistant else ""]
        return ", ".join(filter(None, [*parts, f"threshold {self.threshold}" if self.threshold else ""]))


FAST, ASSISTED, WHOLE = Setting("fusionnet"), Setting(ROBERTA, "fusionnet"), Setting(ROBERTA)
SHORTCUT, CHINESE = Setting(ROBERTA, "fusionnet", 0.5), Setting("fusionnet-zh")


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
        ask(*RARE_WORDS)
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


def cases(args: argparse.Namespace, scratch: Path) -> list[Case]:
    def in_folder(name: str, collection: Articles, examples: list[Example]) -> list[tuple[str, Context]]:
        documents = hf_mrc.Documents(write_folder(collection, scratch / name), cache=False)
        return [(example.question, documents) for example in examples]

    dev, chinese = read_examples(args.dev), read_examples(args.chinese)
    own, others = articles(dev), articles(read_examples(args.train))
    some, some2 = read_examples(args.dev, args.sample), read_examples(args.dev2, args.sample)
    folder, ten = in_folder("squad", own, dev), among_ten(some, own)
    return [
        *(Case("SQuAD dev as a folder", setting, dev, folder) for setting in (FAST, ASSISTED)),
        Case("Ten times that folder", FAST, dev, in_folder("larger", ten_times(own, others), dev)),
        Case("CMRC dev as a folder", CHINESE, chinese, in_folder("cmrc", articles(chinese), chinese)),
        *(Case("The right paragraph", setting, some, pairs(some)) for setting in (FAST, SHORTCUT, ASSISTED, WHOLE)),
        *(Case("Ten paragraphs", setting, some, ten) for setting in (FAST, ASSISTED)),
        *(Case("SQuAD 2.0", setting, some2, pairs(some2)) for setting in (FAST, ASSISTED, WHOLE)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("dev2", help="dev-v2.0.json")
    parser.add_argument("train", help="train-v1.1.json")
    parser.add_argument("chinese", help="CMRC 2018's dev.json")
    parser.add_argument("--sample", type=int, default=1000, metavar="N", help=f"of strings; at least {TIMED}")
    parser.add_argument("--work", type=Path, default=Path("runs/answers"))
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        measured = cases(args, Path(scratch))
    scores = [case.f1(args.work) for case in measured]
    means = np.mean(in_turns([case.contestant() for case in measured], TIMED), axis=1)
    print_machine()
    rows = zip(measured, scores, means, strict=True)
    print_table(
        ["Text", "Reader", "Questions", "F1", "Mean ms"],
        ([case.text, case.setting, f"{len(case.examples):,}", f"{score:.1f}", f"{ms:.1f}"] for case, score, ms in rows),
    )


if __name__ == "__main__":
    main()
