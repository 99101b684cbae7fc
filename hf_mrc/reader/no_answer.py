"""The logits of "no answer", which none of the papers has."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.reader.layers import masked_softmax, pool
from hf_mrc.reader.words import Words

_REACH = 14  # words


class Reading(NamedTuple):
    """What a base model hands to its output layer."""

    context: Tensor
    """[batch, context words, width]"""
    question: Tensor
    """[batch, question words, width]"""
    earlier: tuple[Tensor, ...] = ()
    """Earlier states of the context, for an output layer that reads them."""
    to_question: tuple[Tensor, ...] = ()
    """Attention weights, each [batch, heads, context words, question words], for `NoAnswer`'s coverage."""


class NoAnswer(nn.Module):
    """The start and end logits of "no answer", from the question and the context where the model would point.

    With `attention_heads`, it also sees how much each question word is attended to from near that place, since a
    question without an answer usually has a word that nothing there matches.
    """

    def __init__(self, context_size: int, question_size: int, hidden_size: int, attention_heads: int = 0) -> None:
        super().__init__()
        self.coverage = nn.Linear(question_size + attention_heads, hidden_size) if attention_heads else None
        self.hidden = nn.Linear(2 * context_size + question_size + hidden_size * bool(attention_heads), hidden_size)
        self.output = nn.Linear(hidden_size, 2)

    def forward(self, reading: Reading, words: Words, start: Tensor, end: Tensor) -> Tensor:
        pointer = masked_softmax(torch.stack([start, end], dim=1), words.context.mask[:, None])  # [B, 2, n]
        present = words.question.mask.to(reading.question.dtype)
        summary = [
            (pointer @ reading.context).flatten(1),
            pool(present / present.sum(1, keepdim=True), reading.question),
        ]
        if self.coverage is not None:
            within_reach = F.avg_pool1d(pointer.mean(1, keepdim=True), 2 * _REACH + 1, stride=1, padding=_REACH)
            near = (2 * _REACH + 1) * within_reach[:, 0] * words.context.mask  # [B, n]
            covered = (torch.cat(reading.to_question, dim=1) * near[:, None, :, None]).amax(2).transpose(1, 2)
            by_word = self.coverage(torch.cat([reading.question, 4 * covered], dim=2)).relu()
            summary.append((by_word * present[..., None]).amax(1))
        return self.output(self.hidden(torch.cat(summary, dim=1)).relu())
