"""Exact match and F1 as SQuAD 1.1 and 2.0 define them, and by characters for Chinese."""

from __future__ import annotations

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from hf_mrc.text.scripts import HAN_CHARACTER

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def answer_words(text: str, *, by_character: bool = False) -> list[str]:
    """The words that count: in lower case, without punctuation or articles."""
    text = text.lower().translate(_NO_PUNCTUATION)
    if by_character:
        text = HAN_CHARACTER.sub(r" \g<0> ", "".join(c for c in text if not unicodedata.category(c).startswith("P")))
    return _ARTICLE.sub(" ", text).split()


def is_chinese(answers: Iterable[str]) -> bool:
    """Whether most of these answers hold a Han character."""
    verdicts = Counter(bool(HAN_CHARACTER.search(answer)) for answer in answers)
    return verdicts[True] > verdicts[False]


def score(
    predictions: Mapping[str, str],
    references: Mapping[str, Sequence[str]],
    *,
    null_odds: Mapping[str, float] | None = None,
    null_threshold: float = float("inf"),
    version_2: bool | None = None,
    by_character: bool | None = None,
) -> dict[str, float]:
    """Percentages over all of `references`, which gives each id's right answers. A missing prediction scores 0.

    Args:
        predictions: Each id's answer.
        references: Each id's right answers; none for a question that has no answer.
        null_odds: How strongly the model prefers no answer. With these, the best thresholds are reported too.
        null_threshold: A prediction counts as empty where its odds exceed this.
        version_2: Use SQuAD 2.0's rules and keys. By default, if any question has no answer.
        by_character: Count each Han character as a word and drop all punctuation. By default, if the data is Chinese.
    """
    if not references:
        raise ValueError("There are no questions to score.")
    if version_2 is None:
        version_2 = not all(references.values())
    if by_character is None:
        by_character = is_chinese(answer for answers in references.values() for answer in answers)

    def marks(key: str, prediction: str | None) -> tuple[float, float]:
        return (0.0, 0.0) if prediction is None else _marks(prediction, references[key], version_2, by_character)

    odds = {key: null_odds[key] for key in references if key in predictions and key in null_odds} if null_odds else {}
    answering = {key: marks(key, predictions.get(key)) for key in references}
    abstaining = {key: (float(not references[key]),) * 2 for key in odds}
    final = answering | {key: abstaining[key] for key in odds if odds[key] > null_threshold}
    exact, f1 = _means(final.values())
    result = {"exact_match": exact, "f1": f1, "total": len(final)}
    if not version_2:
        return result

    result["exact"] = exact
    for prefix, answerable in (("HasAns", True), ("NoAns", False)):
        if part := [pair for key, pair in final.items() if bool(references[key]) == answerable]:
            result |= dict(zip((f"{prefix}_exact", f"{prefix}_f1"), _means(part), strict=True))
            result[f"{prefix}_total"] = len(part)
    if odds:
        for column, name in enumerate(("exact", "f1")):
            gains = sorted((odds[key], answering[key][column] - abstaining[key][column]) for key in odds)
            gain, threshold = _best_threshold(gains)
            silent = sum(pair[column] for pair in (answering | abstaining).values())
            result |= {f"best_{name}": 100 * (silent + gain) / len(final), f"best_{name}_thresh": threshold}
    return result


def _marks(prediction: str, answers: Sequence[str], version_2: bool, by_character: bool) -> tuple[float, float]:
    said = answer_words(prediction, by_character=by_character)
    truths = [answer_words(answer, by_character=by_character) for answer in answers]
    if version_2 or not truths:
        truths = [truth for truth in truths if truth]
        if not truths or not said:
            return (float(not truths and not said),) * 2
    shared = [(Counter(said) & Counter(truth)).total() for truth in truths]
    f1 = max(
        2 * count / (len(said) + len(truth)) if count else 0.0 for count, truth in zip(shared, truths, strict=True)
    )
    return float(said in truths), f1


def _means(pairs: Iterable[tuple[float, ...]]) -> tuple[float, ...]:
    return tuple(100 * sum(column) / len(column) for column in zip(*pairs, strict=True))


def _best_threshold(gains: list[tuple[float, float]]) -> tuple[float, float]:
    """The most that answering the questions with the lowest odds can gain, and a threshold midway to the next odds."""
    steps = [(odds, sum(gain for _, gain in tied)) for odds, tied in groupby(gains, key=lambda pair: pair[0])]
    best, threshold, total = 0.0, steps[0][0] - 1, 0.0
    for (odds, gain), (following, _) in zip(steps, [*steps[1:], (steps[-1][0] + 2, 0.0)], strict=True):
        total += gain
        if total > best:
            best, threshold = total, (odds + following) / 2
    return best, threshold
