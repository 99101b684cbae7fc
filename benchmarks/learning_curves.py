"""Plot F1 against training time for the bundled readers, from the record that scripts/bundle_reader.py keeps.

python benchmarks/learning_curves.py docs/images/learning.png
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from common import NAMES, READERS


def hours_and_f1(rounds: list[dict[str, Any]]) -> tuple[list[float], list[float]]:
    """The rounds' curves, laid end to end."""
    hours, scores, spent = [], [], 0
    for each in rounds:
        for minutes, f1 in each["curve"]:
            hours.append((spent + minutes) / 60)
            scores.append(f1)
        spent += each["minutes"]
    return hours, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", metavar="PNG")
    args = parser.parse_args()
    records = json.loads(Path(__file__).with_name("training_rounds.json").read_bytes())
    figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
    for name in (name for name in READERS if name in records):
        axes.plot(*hours_and_f1(records[name]), marker="o", label=NAMES[name])
    axes.set(xlabel="Hours of one core", ylabel="F1 on held-out training articles", xlim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(args.output, dpi=130)


if __name__ == "__main__":
    main()
