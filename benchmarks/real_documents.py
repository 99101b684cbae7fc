"""How often a result from real documents is right, how well its score says so, and how long it takes.

    python benchmarks/real_documents.py COLLECTIONS dev-v1.1.json

COLLECTIONS holds a folder for each collection, with docs/ and questions.jsonl; docs/benchmarks.md describes them. The
ranker was fitted on none of them. This takes a minute, and a quarter of an hour with the peer. Run nothing else.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import RARE_WORDS, ROBERTA, in_turns, pairs, print_machine, print_table, read_examples

import hf_mrc
from hf_mrc.answering.from_documents import NO_ANSWER_BELOW
from hf_mrc.data.evidence import Question, answer_f1, is_evidence, read_questions

TIMED = 200
Ask = Callable[[str, hf_mrc.Documents], Sequence[Any]]


class Case(NamedTuple):
    collection: str
    is_model_labelled: bool
    asked: Question
    documents: hf_mrc.Documents


class Verdict(NamedTuple):
    case: Case
    score: float
    first: bool
    one_of_three: bool
    short_answer: bool


def read_cases(root: Path) -> Iterator[Case]:
    """The collections that have unanswerable questions are the model-labelled ones."""
    documents = cache(partial(hf_mrc.Documents, cache=False))
    for folder in sorted(path.parent for path in root.glob("*/questions.jsonl")):
        questions = read_questions(folder / "questions.jsonl")
        is_model_labelled = not all(asked.evidence for asked in questions)
        for asked in questions:
            source = folder / "docs" / (asked.file if asked.scope == "file" and asked.file else "")
            yield Case(folder.name, is_model_labelled, asked, documents(source))


def judge(ask: Ask, case: Case) -> Verdict:
    results = ask(case.asked.question, case.documents)
    short = [answer_f1(each["answer"], case.asked.answers) >= 0.5 for each in results]
    evident = [is_evidence(each["sentence"], case.asked.evidence) for each in results]
    return Verdict(case, results[0]["score"], short[0] or evident[0], any(short + evident), short[0])


def shares(verdicts: list[Verdict]) -> list[str]:
    """Results are averaged by collection, and short answers by question."""
    verdicts = [each for each in verdicts if each.case.asked.evidence]
    names = {each.case.collection for each in verdicts}
    groups = [[each for each in verdicts if each.case.collection == name] for name in names]
    first, three = np.mean([np.mean([(each.first, each.one_of_three) for each in group], 0) for group in groups], 0)
    short = [each.short_answer for each in verdicts if each.case.asked.answers]
    return [f"{first:.1%}", f"{three:.1%}", f"{np.mean(short):.1%}" if short else ""]


def print_accuracy(verdicts: dict[str, list[Verdict]], cases: list[Case]) -> None:
    rows = []
    for label, is_model_labelled in (("**All model-labelled**", True), ("**All public**", False)):
        names = sorted({case.collection for case in cases if case.is_model_labelled == is_model_labelled})
        for title, chosen in (*((name, [name]) for name in names), (label, names)):
            count = sum(case.collection in chosen and bool(case.asked.evidence) for case in cases)
            cells = [shares([each for each in found if each.case.collection in chosen]) for found in verdicts.values()]
            rows.append([title, count, *(" / ".join(filter(None, each)) for each in cells)])
    print_table(["Collection", "Answerable questions", *verdicts], rows)


def print_scores(verdicts: list[Verdict]) -> None:
    verdicts = [each for each in verdicts if each.case.is_model_labelled]
    kept = np.mean([each.score >= NO_ANSWER_BELOW for each in verdicts if each.first])
    refused = np.mean([each.score < NO_ANSWER_BELOW for each in verdicts if not each.case.asked.evidence])
    print(f'\nWith "no answer" on, {kept:.1%} of right answers are kept, and {refused:.1%} of unanswerable refused.\n')
    rows = []
    for fifth in range(5):
        band = np.array([(each.score, each.first) for each in verdicts if min(int(5 * each.score), 4) == fifth])
        rows.append([f"{fifth / 5} to {(fifth + 1) / 5}", len(band), *(f"{mean:.0%}" for mean in band.mean(0))])
    print_table(["Score", "First results", "Mean score", "Right"], rows)


def print_times(systems: dict[str, Ask], cases: list[Case], dev: str) -> None:
    """One result for each of some questions to the model-labelled folders, beside a SQuAD paragraph."""
    folders = [case for case in cases if case.is_model_labelled]
    timed, paragraphs = folders[:: len(folders) // TIMED], pairs(read_examples(dev, TIMED))
    reader = hf_mrc.pipeline(num_threads=1)
    reader(*RARE_WORDS)
    contestants: dict[str, Callable[[int], object]] = {"A SQuAD paragraph": lambda item: reader(*paragraphs[item])}
    for name, ask in systems.items():
        ask = partial(ask, top_k=1) if isinstance(ask, partial) else ask
        contestants[name] = partial(lambda ask, item: ask(timed[item].asked.question, timed[item].documents), ask)
    means = in_turns(list(contestants.values()), TIMED).mean(axis=1)
    print()
    print_table(
        ["Question to", "Mean ms", "A paragraph = 1", "hf-mrc = 1"],
        (
            [name, f"{ms:.1f}", f"{ms / means[0]:.1f}", f"{ms / means[1]:.1f}"]
            for name, ms in zip(contestants, means, strict=True)
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collections", type=Path)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json, whose paragraphs are the unit of time")
    parser.add_argument("--no-peer", action="store_true", help="leave out the usual stack and the second reader")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # on skipped files

    def ours(*model: str, **more: Any) -> Ask:
        ask: Any = hf_mrc.pipeline(*model, num_threads=1, handle_impossible_answer=False, **more)
        return partial(ask, top_k=3)

    systems = {"hf-mrc": ours()}
    if not args.no_peer:
        from usual_stack import UsualStack

        systems["With a second reader"] = ours(ROBERTA, assistant_model="fusionnet", backend="int8")
        systems["The usual stack"] = UsualStack()
    cases = list(read_cases(args.collections))
    verdicts = {name: [judge(ask, case) for case in cases] for name, ask in systems.items()}
    print_machine()
    print("Each cell: the first result is right / one of three is / the short answer is.\n")
    print_accuracy(verdicts, cases)
    print_scores(verdicts["hf-mrc"])
    print_times(systems, cases, args.dev)


if __name__ == "__main__":
    main()
