"""The stretches of text that questions are written about."""

from __future__ import annotations

from hf_mrc.text.sentences import sentences, words

PROMPT = "Write a question about this text: {}"
# An excerpt has a few sentences, so that a reader must choose among them, and no more, since the teacher's time
# grows with its length.
_ENOUGH_WORDS, _FEWEST_WORDS, _MOST_WORDS = 45, 20, 160


def excerpts(text: str) -> list[tuple[int, int]]:
    """Consecutive runs of whole sentences. A text too short to ask about gives none, nor does an endless sentence."""
    runs: list[tuple[int, int]] = []
    begin = 0
    for _, finish in sentences(text):
        if len(words(text[begin:finish])) >= _ENOUGH_WORDS:
            runs.append((begin, finish))
            begin = finish
    if len(words(text[begin:])) >= _FEWEST_WORDS:
        runs.append((begin, len(text)))
    elif runs:
        runs[-1] = runs[-1][0], len(text)
    return [(begin, finish) for begin, finish in runs if len(words(text[begin:finish])) <= _MOST_WORDS]
