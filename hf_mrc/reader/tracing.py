"""Where a model leaves its inner values, for `output_attentions`, `output_hidden_states` and `explain`."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
from torch import Tensor

from hf_mrc.reader.words import Words


@dataclass
class Trace:
    """Values by name, in the order in which the model computes them."""

    states: dict[str, Tensor] = field(default_factory=dict)
    """[batch, context words, width]"""
    to_question: dict[str, Tensor] = field(default_factory=dict)
    """[batch, heads, context words, question words], summing to 1 over the question."""
    to_context: dict[str, Tensor] = field(default_factory=dict)
    """[batch, heads, question words, context words], summing to 1 over the context."""
    to_self: dict[str, Tensor] = field(default_factory=dict)
    """[batch, heads, context words, context words]"""
    gates: dict[str, Tensor] = field(default_factory=dict)
    """[batch, context words], the mean opening of a gate."""
    on_tokens: dict[str, Tensor] = field(default_factory=dict)
    """[batch, tokens, width], the same states on each token of their word."""

    @property
    def attentions(self) -> tuple[Tensor, ...]:
        return (*self.to_question.values(), *self.to_context.values(), *self.to_self.values())

    @property
    def hidden_states(self) -> tuple[Tensor, ...]:
        return tuple(self.on_tokens.values())


@dataclass(frozen=True)
class Recorder:
    """Writes to a trace, if there is one.

    Each method gives back what the model should go on with, so that what the user gets lies on the gradient's path.
    """

    trace: Trace | None
    words: Words

    def __bool__(self) -> bool:
        return self.trace is not None

    def state(self, name: str, states: Tensor) -> Tensor:
        if self.trace is None:
            return states
        on_tokens = self.trace.on_tokens[name] = self.words.spread(states)
        if torch.is_grad_enabled() and not on_tokens.requires_grad:  # frozen word vectors have a gradient too
            on_tokens.requires_grad_()
        is_word = self.words.in_context.any(1)[:, None, None]  # an empty context has a blank word, on no token
        self.trace.states[name] = self.words.collect(on_tokens).where(is_word, states)
        return self.trace.states[name]

    def to_question(self, name: str, weights: Tensor) -> Tensor:
        return weights if self.trace is None else self.trace.to_question.setdefault(name, weights)

    def to_context(self, name: str, weights: Tensor) -> Tensor:
        return weights if self.trace is None else self.trace.to_context.setdefault(name, weights)

    def to_self(self, name: str, weights: Tensor) -> Tensor:
        return weights if self.trace is None else self.trace.to_self.setdefault(name, weights)

    def gate(self, name: str, gate: Tensor | None) -> None:
        if self.trace is not None and gate is not None:
            self.trace.gates[name] = gate.mean(2)
