"""The logits of "no answer", which none of the papers has."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_mrc.reader.layers import masked_softmax, pool
from hf_mrc.reader.words import Words


class Reading(NamedTuple):
    """What a base model hands to its output layer."""

    context: Tensor
    """[batch, context words, width]"""
    question: Tensor
    """[batch, question words, width]"""
    earlier: tuple[Tensor, ...] = ()
    """Earlier states of the context, for an output layer that reads them."""


class NoAnswer(nn.Module):
    """The start and end logits of "no answer", from the question and the context where the model would point."""

    def __init__(self, context_size: int, question_size: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * context_size + question_size, hidden_size)
        self.output = nn.Linear(hidden_size, 2)

    def forward(self, reading: Reading, words: Words, start: Tensor, end: Tensor) -> Tensor:
        pointed = masked_softmax(torch.stack([start, end], dim=1), words.context.mask[:, None]) @ reading.context
        present = words.question.mask.to(reading.question.dtype)
        question = pool(present / present.sum(1, keepdim=True), reading.question)
        return self.output(self.hidden(torch.cat([pointed.flatten(1), question], dim=1)).relu())
