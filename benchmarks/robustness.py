"""F1 when questions are retyped or their paragraph is hidden among others, and abstention on unrelated text.

python benchmarks/robustness.py dev-v1.1.json fusionnet qanet rnet
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Iterator

from common import Pairs, among_ten, articles, f1, pairs, print_table, read_examples

import hf_mrc
from hf_mrc.data.examples import Example


def variations(examples: list[Example], everything: list[Example]) -> dict[str, Pairs]:
    chance, paragraphs = random.Random(0), articles(everything)

    def unrelated(example: Example) -> str:
        return chance.choice(paragraphs[chance.choice([title for title in paragraphs if title != example.title])])

    return {
        "As written": pairs(examples),
        "Question in lower case, no question mark": [(q.lower().rstrip("? "), c) for q, c in pairs(examples)],
        "Question and passage in capitals": [(q.upper(), c.upper()) for q, c in pairs(examples)],
        "Among nine other paragraphs of the article": among_ten(examples, paragraphs),
        "Unrelated": [(each.question, unrelated(each)) for each in examples],
    }


def measure(model: str, examples: list[Example], cases: dict[str, Pairs]) -> Iterator[str]:
    ask = hf_mrc.pipeline(model, backend="onnx")
    for name, questions in cases.items():
        if name != "Unrelated":
            yield f"{f1([found['answer'] for found in ask(questions)], examples):.1f}"
    for name in ("Unrelated", "As written"):
        empty = [not found["answer"] for found in ask(cases[name], handle_impossible_answer=True)]
        yield f"{sum(empty) / len(empty):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", help="a file of questions with article titles")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--questions", type=int, help="use a sample of this size")
    args = parser.parse_args()
    examples = read_examples(args.dev, args.questions)
    cases = variations(examples, read_examples(args.dev))
    labels = [*(f"{name}: F1" for name in list(cases)[:-1]), "No answer, on another article's paragraph"]
    columns = [list(measure(model, examples, cases)) for model in args.models]
    print_table(["", *args.models], zip([*labels, "No answer, on the right paragraph"], *columns, strict=True))


if __name__ == "__main__":
    main()
