"""F1 when questions are retyped or their paragraph is hidden among others, and abstention on unrelated text.

python benchmarks/robustness.py dev-v1.1.json fusionnet qanet rnet
"""

from __future__ import annotations

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator

from common import pairs, print_table, read_examples

import hf_mrc
from hf_mrc.data.examples import Example
from hf_mrc.data.scoring import score
from hf_mrc.hub.loading import load_checkpoint

Pairs = list[tuple[str, str]]


def variations(examples: list[Example], everything: list[Example]) -> dict[str, Pairs]:
    rng = random.Random(0)
    articles: dict[str, dict[str, None]] = defaultdict(dict)
    for example in everything:
        articles[example.title][example.context] = None

    def among_others(example: Example) -> str:
        others = [context for context in articles[example.title] if context != example.context]
        paragraphs = [example.context, *rng.sample(others, min(9, len(others)))]
        return "\n\n".join(rng.sample(paragraphs, len(paragraphs)))

    def unrelated(example: Example) -> str:
        return rng.choice(list(articles[rng.choice([title for title in articles if title != example.title])]))

    return {
        "As written": pairs(examples),
        "Question in lower case, no question mark": [(q.lower().rstrip("? "), c) for q, c in pairs(examples)],
        "Question and passage in capitals": [(q.upper(), c.upper()) for q, c in pairs(examples)],
        "Among nine other paragraphs of the article": [(each.question, among_others(each)) for each in examples],
        "Unrelated": [(each.question, unrelated(each)) for each in examples],
    }


def measure(model: str, examples: list[Example], cases: dict[str, Pairs]) -> Iterator[str]:
    reader = hf_mrc.QuestionAnsweringPipeline(*load_checkpoint(model), batch_size=16)
    references = {example.id: example.answers for example in examples}
    for name, questions in cases.items():
        if name != "Unrelated":
            answers = [found["answer"] for found in reader(questions)]
            yield f"{score(dict(zip(references, answers, strict=True)), references)['f1']:.1f}"
    for name in ("Unrelated", "As written"):
        empty = [not found["answer"] for found in reader(cases[name], handle_impossible_answer=True)]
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
