"""Give a finished run a no-answer threshold that suits data where half of the questions have no answer.

    python scripts/balance_threshold.py work/fusionnet train-v1.1.json squad2-unanswerable.json.gz

Training saves the threshold that suits the mix of its held-out questions, of which far fewer than half have no answer.
This chooses on the same questions, whose answers it looks up in the given files, and rewrites the run's config.
F1 is flat near its peak, so of the thresholds that score about as well as the best, the one that refuses least wins.
"""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hf_mrc.data.examples import ExampleReader
from hf_mrc.data.scoring import score
from hf_mrc.storage import write_text

# The steps are coarse, because a few thousand questions cannot tell closer thresholds apart.
THRESHOLDS = [step / 2 for step in range(-20, 21)]
# About one standard error of F1, on 2,700 held-out questions with an answer and 1,000 without.
TOLERANCE = 0.7
# Training puts this before the ids of questions held out of several files.
_FILE_NUMBER = re.compile(r"^\d+:")


def held_out_answers(keys: Iterable[str], files: Sequence[str]) -> dict[str, Sequence[str]]:
    answers = {example.id: example.answers for file in files for example in ExampleReader(file, "score")}
    ids = {key: key if key in answers else _FILE_NUMBER.sub("", key) for key in keys}
    if missing := sum(each not in answers for each in ids.values()):
        raise SystemExit(f"{missing:,} of the held-out questions are in none of these files. Give their file too.")
    return {key: answers[each] for key, each in ids.items()}


def balanced_f1(
    spans: Mapping[str, str], references: Mapping[str, Sequence[str]], odds: Mapping[str, float], threshold: float
) -> float:
    scores = score(spans, references, null_odds=odds, null_threshold=threshold)
    return (scores["HasAns_f1"] + scores["NoAns_f1"]) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, help="the output folder of `hf-mrc train --holdout`")
    parser.add_argument("files", nargs="+", help="the training files that the held-out questions came from")
    args = parser.parse_args()
    odds = json.loads((args.run / "eval_null_odds.json").read_bytes())
    candidates = json.loads((args.run / "eval_nbest_predictions.json").read_bytes())
    spans = {key: next((each["text"] for each in found if each["text"]), "") for key, found in candidates.items()}
    references = held_out_answers(odds, args.files)

    f1 = {threshold: balanced_f1(spans, references, odds, threshold) for threshold in THRESHOLDS}
    chosen = max(threshold for threshold in THRESHOLDS if f1[threshold] >= max(f1.values()) - TOLERANCE)
    config = json.loads((args.run / "config.json").read_bytes()) | {"null_score_diff_threshold": chosen}
    write_text(args.run / "config.json", json.dumps(config, indent=2) + "\n")
    print(f"Threshold {chosen}. Held-out F1, with both kinds of question counting alike, is {f1[chosen]:.1f}.")


if __name__ == "__main__":
    main()
