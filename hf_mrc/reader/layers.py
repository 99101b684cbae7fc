"""Layers that ignore padding, shared by the architectures."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_layers import GradientCheckpointingLayer

from hf_mrc.reader.kernels.birnn import both_directions

COSINE_SCALE = 10.0
_SELF_PENALTY = 1e4  # far less than padding's, so that a text of one word still attends to that word


class Dropout(nn.Module):
    """Dropout with a fresh mask for each value or, if `variational`, one mask for all of a text's words."""

    def __init__(self, rate: float, *, variational: bool = False) -> None:
        super().__init__()
        self.rate, self.variational = rate, variational

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        shape = torch.Size([x.size(0), 1, x.size(2)]) if self.variational and x.dim() == 3 else x.shape
        if not x.is_cpu:
            return x * F.dropout(x.new_ones(shape), self.rate)
        # On a CPU, drawing random numbers is most of dropout's cost, so each draw serves four values.
        draws = torch.empty((shape.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.int16)[: shape.numel()].view(shape) >= int(self.rate * 65536) - 32768
        return x * kept.to(x.dtype).div_(1 - self.rate)


class BiRNN(GradientCheckpointingLayer):
    """One bidirectional layer whose backward half starts at each text's own last word."""

    def __init__(self, kind: type[nn.GRU] | type[nn.LSTM], input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.ahead, self.back = kind(input_size, hidden_size), kind(input_size, hidden_size)
        self.register_state_dict_post_hook(_give_each_weight_its_own_memory)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[batch, words, input] to [batch, words, 2 * hidden]. The states on padding mean nothing."""
        return both_directions(self.ahead, self.back, x, mask)


def _give_each_weight_its_own_memory(module: nn.Module, state: dict[str, Any], prefix: str, metadata: object) -> None:
    """cuDNN keeps an RNN's weights in one block, and savers take tensors that share a block for copies of one."""
    for name, weight in state.items():
        is_ours = name.startswith((f"{prefix}ahead.", f"{prefix}back.")) and type(weight) is Tensor
        if is_ours and weight.untyped_storage().nbytes() > weight.nbytes:
            state[name] = weight.clone()


def padding_bias(mask: Tensor, like: Tensor) -> Tensor:
    """0 on words and a very negative number on padding, to add to scores."""
    return (~mask).to(like.dtype) * (torch.finfo(like.dtype).min / 2)


def masked_softmax(scores: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    return (scores + padding_bias(mask, scores)).softmax(dim)


def pool(weights: Tensor, states: Tensor) -> Tensor:
    """The mean of [batch, words, width] under [batch, words] weights."""
    return (weights[:, None] @ states)[:, 0]


class UnitLength(nn.Module):
    """Scales each vector to length 1. A score of `COSINE_SCALE` times a cosine keeps a softmax from saturating."""

    def forward(self, x: Tensor) -> Tensor:
        exact = x.to(torch.promote_types(x.dtype, torch.float32))  # float16 holds neither 1e-12 nor 1 / its root
        return (exact * ((exact * exact).sum(-1, keepdim=True) + 1e-12).rsqrt()).to(x.dtype)


def without_self(scores: Tensor) -> Tensor:
    """Scores of a text against itself, [..., n, n], in which no word attends to itself."""
    return scores - _SELF_PENALTY * torch.eye(scores.size(scores.dim() - 1), dtype=scores.dtype, device=scores.device)
