"""How often an answer is right, by its score.

python benchmarks/score_bands.py dev-v1.1.json dev-v2.0.json elsewhere/
"""

from __future__ import annotations

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import f1, pairs, print_table, read_examples

import hf_mrc

BANDS = list(pairwise([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]))[::-1]
RIGHT_F1 = 50


def column(model: str, source: Path) -> list[str]:
    """For each band, the share of its answers that are right, and its share of all the answers."""
    examples = [
        each for file in (sorted(source.iterdir()) if source.is_dir() else [source]) for each in read_examples(file)
    ]
    found = hf_mrc.pipeline(model, backend="onnx")(pairs(examples))
    scores = np.array([each["score"] for each in found])
    right = np.array(
        [f1([each["answer"]], [example]) >= RIGHT_F1 for each, example in zip(found, examples, strict=True)]
    )
    bands = ((scores > low) & (scores <= high) for low, high in BANDS)
    return [f"{right[band].mean():.0%} ({band.mean():.0%})" if band.any() else "" for band in bands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="files of questions; a folder's files count as one")
    parser.add_argument("--model", default="fusionnet")
    args = parser.parse_args()
    columns = [column(args.model, source) for source in args.data]
    labels = [f"{low} to {high}" for low, high in BANDS]
    print_table(["Score", *(source.name for source in args.data)], zip(labels, *columns, strict=True))


if __name__ == "__main__":
    main()
