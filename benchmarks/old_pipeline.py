"""Our pipeline against the stock one of Transformers 4.57, which runs in an environment of its own. They take turns.

python benchmarks/old_pipeline.py dev-v1.1.json .venv-lowest/bin/python
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from typing import Any

from common import DISTILBERT, print_machine, print_table, read_examples

from hf_mrc.data.scoring import score

WORKER = """
import json, sys, time, transformers
if not transformers.__version__.startswith("4."):
    import hf_mrc
reader = transformers.pipeline("question-answering", model=sys.argv[1], device="cpu")
for line in sys.stdin:
    started = time.perf_counter()
    found = reader(**json.loads(line))
    print(json.dumps([found["answer"], time.perf_counter() - started]), flush=True)
"""


def ask(worker: Any, **call: Any) -> Any:
    print(json.dumps(call), file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", help="a file of questions; if some have no answer, the empty answer competes")
    parser.add_argument("python", help="the Python that has Transformers 4.57")
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--questions", type=int, default=500)
    args = parser.parse_args()
    examples = read_examples(args.dev, args.questions)
    references = {example.id: example.answers for example in examples}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    pipes["env"] = os.environ | {"OMP_NUM_THREADS": "1"}
    with (
        subprocess.Popen([args.python, "-c", WORKER, args.model], **pipes) as stock,
        subprocess.Popen([sys.executable, "-c", WORKER, args.model], **pipes) as ours,
    ):
        options = {"handle_impossible_answer": not all(references.values())}
        results = [
            [ask(worker, question=each.question, context=each.context, **options) for worker in (stock, ours)]
            for each in examples
        ]

    for example, ((theirs, _), (mine, _)) in zip(examples, results, strict=True):
        if theirs != mine:
            print(f"{example.question}\n  stock {theirs!r}\n  ours  {mine!r}\n  right {set(example.answers)}")
    rows = []
    for name, column in zip(("Stock", "Ours"), zip(*results, strict=True), strict=True):
        scores = score({key: answer for key, (answer, _) in zip(references, column, strict=True)}, references)
        milliseconds = 1000 * sum(seconds for _, seconds in column) / len(column)
        rows.append([name, f"{scores['exact_match']:.2f}", f"{scores['f1']:.2f}", f"{milliseconds:.1f}"])
    print_machine()
    print_table(["Pipeline", "Exact match", "F1", "Mean ms"], rows)


if __name__ == "__main__":
    main()
