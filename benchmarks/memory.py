"""Peak memory over 2,000 batched calls of ever-changing shapes, as a server would make them.

python benchmarks/memory.py dev-v1.1.json
"""

from __future__ import annotations

import argparse
import random

from common import Pairs, in_fresh_process, pairs, peak_megabytes, print_machine, print_table, read_examples

import hf_mrc
from hf_mrc.pipelines.engines import Backend

MARKS = (100, 500, 1000, 1500, 2000)


def peaks(model: str, backend: Backend, questions: Pairs) -> list[str]:
    ask, chance = hf_mrc.pipeline(model, backend=backend, batch_size=16, num_threads=1), random.Random(0)
    found = []
    for call in range(1, MARKS[-1] + 1):
        ask(chance.sample(questions, chance.randint(2, 16)))
        if call in MARKS:
            found.append(f"{peak_megabytes():.0f}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("--models", nargs="+", default=["fusionnet"])
    args = parser.parse_args()
    questions = pairs(read_examples(args.dev))
    cases = [(model, backend) for model in args.models for backend in ("torch", "int8")]
    print_machine()
    header = ["Model", "Backend", *(f"Peak MB after {count:,}" for count in MARKS)]
    print_table(header, ([*case, *in_fresh_process(peaks, *case, questions)] for case in cases))


if __name__ == "__main__":
    main()
