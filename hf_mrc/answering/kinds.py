"""English questions that ask for something known by its form, such as an e-mail address.

The readers saw few of these. They give the words around an address along with it, or a person in its place.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_mrc.answering.units import Units
from hf_mrc.text.tokens import Ints


class Kind(NamedTuple):
    question: re.Pattern[str]
    """How a question that asks for it begins."""
    sign: re.Pattern[str]
    """What each one holds."""
    stands_alone: bool
    """A span that holds just one gives its score to that one."""
    weight_without: float
    """How much a span counts that holds none. It is never 0, since an address may be spelled out."""


def _asking_for(noun: str) -> re.Pattern[str]:
    """Matches "Which NOUN…" and "What is the agent's NOUN?", but not "What is the first part of a NOUN?"."""
    modifiers = r"(?:(?!(?:an?|of|in|on|for|to|with|by|about)\b)[\w'’.-]+ ){0,4}"
    return re.compile(
        rf"(?:which|what) (?:{noun}) |what(?: is|['’]s) {modifiers}(?:{noun})(?: (?:of|for|to) |\W*$)", re.IGNORECASE
    )


_EMAIL, _URL = r"\w@\w", r"://\w|\bwww\.\w"
_KINDS = (
    Kind(_asking_for("e-?mail address"), re.compile(_EMAIL), stands_alone=True, weight_without=1e-4),
    Kind(_asking_for("(?:tele)?phone number"), re.compile(r"\d"), stands_alone=False, weight_without=1e-4),
    Kind(_asking_for("(?:environment )?variable"), re.compile(r"\w_\w"), stands_alone=True, weight_without=1),
    Kind(re.compile(r"where\b", re.IGNORECASE), re.compile(f"{_EMAIL}|{_URL}"), stands_alone=True, weight_without=1),
)


def kind_asked_for(question: str) -> Kind | None:
    return next((kind for kind in _KINDS if kind.question.match(question.lstrip())), None)


def favour(kind: Kind, context: str, units: Units, finals: Ints, scores: NDArray[np.float64]) -> None:
    """Change `scores` in place. Row i has the spans from unit i to `finals[i]`, and -1 for those that are no answer."""
    edges = zip(units.starts.tolist(), units.ends.tolist(), strict=True)
    marked = np.flatnonzero([bool(kind.sign.search(context, start, end)) for start, end in edges])
    earlier = marked.searchsorted(np.arange(len(finals)))  # how many marked units come before each span
    held = np.where(scores >= 0, marked.searchsorted(finals, "right") - earlier[:, None], -1)  # and how many are in it
    scores[held == 0] *= kind.weight_without
    if kind.stands_alone:
        rows, columns = (held == 1).nonzero()
        alone = marked[earlier[rows]]
        totals = np.bincount(alone, scores[rows, columns])
        scores[rows, columns] = -1
        scores[alone, 0] = totals[alone]
