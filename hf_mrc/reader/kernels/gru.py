"""Both directions of a GRU layer in one loop, for CPUs.

PyTorch fuses LSTMs on a CPU but not GRUs, whose time then goes on the bookkeeping of a dozen small operations a step
and direction. This takes six a step for both directions, and three in the backward pass.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class PairedGRU(torch.autograd.Function):
    """The recurrence of `nn.GRU`, from a zero state. T steps, 2 directions, B texts, H wide."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """`inputs` [T, 2, B, 3H] is `W_ih x + b_ih`, `weight` is [2, 3H, H], `bias` [2, 1, 3H]. Gives [T, 2, B, H]."""
        size = weight.size(2)
        states = inputs.new_zeros(len(inputs) + 1, *inputs.shape[1:3], size)
        candidates, gates = torch.empty_like(states[1:]), inputs.new_empty(*inputs.shape[:3], 2 * size)
        pasts = bias.expand_as(inputs).clone(memory_format=torch.contiguous_format)
        weight_t = weight.transpose(1, 2).contiguous()
        views = (*inputs.split(2 * size, 3), pasts, *pasts.split(2 * size, 3), gates, *gates.split(size, 3), candidates)
        state, *later = states.unbind(0)
        for x_rz, x_n, past, past_rz, past_n, rz, r, z, n, new in zip(
            *(v.unbind(0) for v in views), later, strict=True
        ):
            past.baddbmm_(state, weight_t)
            torch.add(x_rz, past_rz, out=rz).sigmoid_()
            torch.addcmul(x_n, r, past_n, out=n).tanh_()
            state = torch.lerp(n, state, z, out=new)
        ctx.save_for_backward(weight, states, gates, candidates, pasts)
        return states[1:]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, states, gates, n, pasts = ctx.saved_tensors
        size, before = weight.size(2), states[:-1]
        r, z = gates.split(size, 3)
        # A state's gradient times these gives that of the three pre-activations. They need no loop.
        to_n = (1 - z) * (1 - n * n)
        to_past_n = to_n * r
        to_r, to_z = to_past_n * (1 - r) * pasts[..., 2 * size :], (before - n) * z * (1 - z)
        by_gate = torch.stack([to_r, to_z, to_past_n], dim=3)
        past_grads = by_gate.flatten(3)

        grad = grad.clone(memory_format=torch.contiguous_format)
        earlier_grads = [torch.zeros_like(grad[0]), *grad.unbind(0)[:-1]]
        views = (by_gate, past_grads, grad, grad.unsqueeze(3), z)
        steps = list(zip(*(view.unbind(0) for view in views), earlier_grads, strict=True))
        for factors, past_grad, state_grad, for_each_gate, update, earlier in reversed(steps):
            factors.mul_(for_each_gate)
            earlier.addcmul_(state_grad, update).baddbmm_(past_grad, weight)

        weight_grad = torch.stack([past_grads[:, d].flatten(0, 1).t() @ before[:, d].flatten(0, 1) for d in range(2)])
        bias_grad = past_grads.sum(0).sum(1, keepdim=True)
        torch.mul(grad, to_n, out=by_gate[:, :, :, 2])  # the input's differs only in not passing the reset gate
        return past_grads, weight_grad, bias_grad
