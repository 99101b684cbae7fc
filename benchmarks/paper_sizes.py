"""One question on one thread: untrained readers at their papers' sizes against DistilBERT, taking turns.

python benchmarks/paper_sizes.py dev-v1.1.json
"""

from __future__ import annotations

import argparse

import numpy as np
from common import ARCHITECTURES, DISTILBERT, NAMES, pairs, print_machine, print_table, read_examples
from speed import latencies

import hf_mrc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("--questions", type=int, default=200)
    args = parser.parse_args()
    untrained = map(hf_mrc.create_reader, ARCHITECTURES)
    readers = [hf_mrc.pipeline(model, tokenizer=tokenizer, num_threads=1) for model, tokenizer in untrained]
    readers.append(hf_mrc.pipeline(DISTILBERT, num_threads=1))
    medians = np.median(latencies(readers, pairs(read_examples(args.dev, args.questions)))[0], axis=1)
    print_machine()
    named = zip((*ARCHITECTURES, DISTILBERT), medians, strict=True)
    print_table(
        ["Model", "Median ms", "Speed-up"],
        ([NAMES[name], f"{ms:.1f}", f"{medians[-1] / ms:.1f}"] for name, ms in named),
    )


if __name__ == "__main__":
    main()
