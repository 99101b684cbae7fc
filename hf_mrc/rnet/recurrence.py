"""`RecurrenceDirection`, faster: both directions in one loop, with all that needs no state done before it.

Shapes: B texts, n passage words, m question words, H a direction, A attention, and G = 4H, or 0 without a gate.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.compat import has_hooks, loop_kept_in_traces
from hf_mrc.reader.kernels.plain import is_plain
from hf_mrc.reader.layers import padding_bias


class Steps(NamedTuple):
    """What one direction gives, in its own order of words."""

    states: Tensor
    """[B, n, H]"""
    weights: Tensor
    """[B, n, m]"""
    gate: Tensor
    """[B, n, 1], its mean opening."""


class Terms(NamedTuple):
    """What the loop needs of one direction."""

    passage: Tensor
    """[B, n, 2H + A + G]: uP, `WP uP` and the gate's term for uP."""
    keys: Tensor
    """[B, m, A], `WQ uQ`."""
    values: Tensor
    """[B, m, 2H + G]: uQ and the gate's term for it. The attention weights average both at once."""
    v: Tensor
    """[1, 1, A]"""
    from_state: Tensor
    """[H, A + 3H]: `Wv`, and the GRU's weights for its state."""
    from_input: Tensor
    """[4H, 3H], the GRU's weights for its input."""
    state_bias: Tensor
    input_bias: Tensor

    @classmethod
    def of(cls, direction: Any, uP: Tensor, uQ: Tensor) -> Terms:
        passage, values, cell = [uP, direction.WP(uP)], [uQ], direction.cell
        if direction.Wg is not None:
            for_passage, for_question = direction.Wg.weight.chunk(2, dim=1)
            passage.append(F.linear(uP, for_passage))
            values.append(F.linear(uQ, for_question))
        return cls(
            passage=torch.cat(passage, dim=2),
            keys=direction.WQ(uQ),
            values=torch.cat(values, dim=2),
            v=direction.v.weight[None],
            from_state=torch.cat([direction.Wv.weight, cell.weight_hh]).t(),
            from_input=cell.weight_ih.t(),
            state_bias=torch.cat([torch.zeros_like(direction.v.weight[0]), cell.bias_hh])[None],
            input_bias=cell.bias_ih[None],
        )

    @classmethod
    def of_both_directions(
        cls, ahead: nn.Module, back: nn.Module, uP: Tensor, uP_backwards: Tensor, uQ: Tensor
    ) -> Terms:
        """Each term with the two directions stacked in front and, for the passage, the steps in front of those."""
        pairs = zip(cls.of(ahead, uP, uQ), cls.of(back, uP_backwards, uQ), strict=True)
        both = cls(*map(torch.stack, pairs))
        return both._replace(passage=both.passage.permute(2, 0, 1, 3).contiguous())


def can_run_together(*directions: nn.Module) -> bool:
    return all(not has_hooks(direction) and is_plain(*direction.children()) for direction in directions)


def run_together(
    ahead: nn.Module, back: nn.Module, uP: Tensor, uP_backwards: Tensor, uQ: Tensor, question_mask: Tensor
) -> tuple[Steps, Steps]:
    both = Terms.of_both_directions(ahead, back, uP, uP_backwards, uQ)
    states, weights, gates = _loop(padding_bias(question_mask, uQ), *both)
    outputs = [each.permute(1, 2, 0, 3) for each in (states, weights, gates.mean(3, keepdim=True))]
    return Steps(*(each[0] for each in outputs)), Steps(*(each[1] for each in outputs))


@loop_kept_in_traces
def _loop(
    padding: Tensor,
    passage: Tensor,
    keys: Tensor,
    values: Tensor,
    v: Tensor,
    from_state: Tensor,
    from_input: Tensor,
    state_bias: Tensor,
    input_bias: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """The states, weights and gates, each [n, 2, B, some]. TorchScript compiles this, so it takes plain tensors."""
    size, attention = from_state.size(1), keys.size(3)
    gate_size = values.size(3) - 2 * size
    state = torch.zeros_like(passage[0, :, :, :size])
    states: list[Tensor] = []
    weights: list[Tensor] = []
    gates: list[Tensor] = []
    # Indexing a tensor in a loop makes the backward pass quadratic, and `unbind` exports with the wrong rank.
    steps = passage.split(1)
    for step in range(passage.size(0)):
        word, from_word, word_gate = steps[step][0].split([2 * size, attention, gate_size], 2)
        from_past, past_rz, past_n = torch.baddbmm(state_bias, state, from_state).split([attention, 2 * size, size], 2)
        scores = (torch.tanh(keys + (from_word + from_past).unsqueeze(2)) * v).sum(3)
        weight = torch.softmax(scores + padding, 2)
        c, c_gate = (weight.unsqueeze(2) @ values).squeeze(2).split([2 * size, gate_size], 2)
        x = torch.cat([word, c], 2)
        gate = torch.sigmoid(word_gate + c_gate) if gate_size > 0 else torch.ones_like(x)
        x_rz, x_n = torch.baddbmm(input_bias, gate * x, from_input).split([2 * size, size], 2)
        reset, update = torch.sigmoid(x_rz + past_rz).split([size, size], 2)
        candidate = torch.tanh(x_n + reset * past_n)
        state = candidate + update * (state - candidate)
        states.append(state)
        weights.append(weight)
        gates.append(gate)
    return torch.stack(states), torch.stack(weights), torch.stack(gates)
