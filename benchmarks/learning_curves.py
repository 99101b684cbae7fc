"""Plot F1 against training time from the logs of finished runs.

python benchmarks/learning_curves.py docs/images/learning.png FusionNet=runs/fusionnet QANet=runs/qanet
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", metavar="PNG")
    parser.add_argument("runs", nargs="+", metavar="NAME=FOLDER")
    args = parser.parse_args()
    figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
    for name, folder in (run.split("=", 1) for run in args.runs):
        log = json.loads((Path(folder) / "trainer_state.json").read_bytes())["log_history"]
        points = [
            (entry["cpu_minutes"] / 60, entry["eval_f1"]) for entry in log if {"eval_f1", "cpu_minutes"} <= entry.keys()
        ]
        axes.plot(*zip(*points, strict=True), marker=".", label=name)
    axes.set(xlabel="Hours of one core", ylabel="F1 on SQuAD 1.1 dev", xlim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(args.output, dpi=130)


if __name__ == "__main__":
    main()
