"""The sentence ranker: four very small networks. scripts/ranker/fit_ranker.py fits their weights.

The same code runs on NumPy arrays here, and on batches of PyTorch tensors in training.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from hf_mrc.documents.features import Features

Array = Any

RANKER_FILE = Path(__file__).parent.parent / "bundled" / "search" / "ranker.safetensors"


class Ranker:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights

    def rank(self, features: Features) -> tuple[Array, Array]:
        """Before reading: each sentence's logit, [S], and the hidden state that gave it, [S, hidden]."""
        question, terms, matches, sentences = features
        importance = math.e ** self.linear("importance", terms)[..., 0] * terms[..., 0]  # [Q]
        importance = importance / importance.sum(-1)[..., None]
        squares = matches * matches
        per_term = self.linear("term", terms[..., None, :], matches, squares * squares).clip(min=0)  # [Q, S, hidden]
        matched = (importance[..., None, None] * per_term).sum(-3)
        hidden = self.linear("sentence", matched, sentences, question[..., None, :]).clip(min=0)
        return self.linear("rank", hidden, matched, sentences)[..., 0], hidden

    def rerank(self, hidden: Array, reading: Array, question: Array) -> Array:
        """After reading: what to add to the logit of each sentence that was read."""
        return self._two_layers("rerank", hidden, reading, question[..., None, :])

    def confidence(self, hidden: Array, reading: Array, standing: Array, question: Array) -> Array:
        """The logit of the chance that each sentence answers the question, which may have no answer."""
        return self._two_layers("confidence", hidden, reading, standing, question[..., None, :])

    def choose(self, choices: Array, sentence: Array, question: Array) -> Array:
        """A logit for each thing that could be given as the answer, within one sentence."""
        return self._two_layers("choose", choices, sentence[..., None, :], question[..., None, :])

    def linear(self, name: str, *inputs: Array) -> Array:
        """A linear layer on several inputs, as if they were broadcast and concatenated."""
        total = self.weights[f"{name}.bias"]
        for number, features in enumerate(inputs):
            total = total + features @ self.weights[f"{name}.{number}"]
        return total

    def _two_layers(self, name: str, *inputs: Array) -> Array:
        hidden = self.linear(f"{name}.hidden", *inputs).clip(min=0)
        return self.linear(name, hidden, *inputs)[..., 0]


@cache
def bundled_ranker() -> Ranker:
    return Ranker(load_file(RANKER_FILE))
