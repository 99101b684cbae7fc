"""Both directions of an LSTM layer in one loop, for mixed precision on CPUs.

PyTorch's fused LSTM gains little from bfloat16, and most processors lack that kernel. With the recurrence apart, the
products with the inputs, which are most of the arithmetic, can be in bfloat16 while the state stays in float32.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class PairedLSTM(torch.autograd.Function):
    """The recurrence of `nn.LSTM`, from a zero state. T steps, 2 directions, B texts, H wide."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """`inputs` [T, 2, B, 4H] is `W_ih x + b_ih`, `weight` is [2, 4H, H], `bias` [2, 1, 4H]. Gives [T, 2, B, H]."""
        size = weight.size(2)
        # tanh(x) is 2 sigmoid(2x) - 1, so with the candidate's rows doubled one sigmoid serves all four gates.
        scale = weight.new_tensor([1, 1, 2, 1]).repeat_interleave(size)
        weight_t, bias = (weight.transpose(1, 2) * scale).contiguous(), bias * scale
        gates = weight.new_empty(inputs.shape)
        states, cells = (weight.new_zeros(len(inputs) + 1, *inputs.shape[1:3], size) for _ in range(2))
        squashed = torch.empty_like(cells[1:])
        views = (inputs, gates, *gates.split(size, 3), cells[1:], squashed, states[1:])
        state, cell = states[0], cells[0]
        for x, all_four, i, f, g, o, new_cell, out, new_state in zip(*(view.unbind(0) for view in views), strict=True):
            torch.addcmul(bias, all_four.copy_(x), scale, out=all_four).baddbmm_(state, weight_t).sigmoid_()
            cell = torch.mul(f, cell, out=new_cell).addcmul_(i, g, value=2).sub_(i)
            state = torch.mul(o, torch.tanh(cell, out=out), out=new_state)
        ctx.save_for_backward(weight, states, cells, squashed, gates)
        ctx.input_type = inputs.dtype
        return states[1:]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, states, cells, squashed, gates = ctx.saved_tensors
        size, aten = weight.size(2), torch.ops.aten
        input_grads = torch.empty_like(gates, dtype=ctx.input_type)
        step_grad, cell_grad = torch.zeros_like(gates[0]), torch.zeros_like(cells[0])
        to_i, to_f, to_g, to_o = step_grad.split(size, 2)
        views = (grad, gates, *gates.split(size, 3), cells[:-1], squashed, input_grads)
        steps = list(zip(*(view.unbind(0) for view in views), strict=True))
        for from_above, all_four, i, f, g, o, before, out, input_grad in reversed(steps):
            state_grad = torch.baddbmm(from_above, step_grad, weight)
            torch.mul(state_grad, out, out=to_o)
            cell_grad += aten.tanh_backward(state_grad.mul_(o), out)
            torch.mul(cell_grad, before, out=to_f)
            torch.addcmul(cell_grad, cell_grad, g, value=-2, out=to_i).neg_()
            torch.mul(cell_grad, i, out=to_g).mul_(4)
            input_grad.copy_(aten.sigmoid_backward(step_grad, all_four, grad_input=step_grad))
            cell_grad.mul_(f)

        by_direction = [(input_grads[:, d].flatten(0, 1), states[:-1, d].flatten(0, 1)) for d in range(2)]
        weight_grad = torch.stack([grads.t() @ before.to(grads.dtype) for grads, before in by_direction])
        return input_grads, weight_grad, torch.stack([grads.sum(0, keepdim=True) for grads, _ in by_direction])
