"""Dot-product attention where nobody asks for its weights."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F


def attention_weights(q: Tensor, k: Tensor, bias: Tensor | None) -> Tensor:
    """`softmax(q k' / sqrt(width) + bias)`, from [B, heads, n, width]."""
    scores = (q * int(q.size(3)) ** -0.5) @ k.transpose(2, 3)
    return (scores if bias is None else scores + bias.to(scores.dtype)).softmax(3)


def attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None) -> Tensor:
    """`attention_weights(q, k, bias) @ v`."""
    # On a CPU, the fused kernel's backward pass is several times slower in bfloat16 than the plain products'.
    if torch.jit.is_tracing() or (q.is_cpu and q.dtype == torch.bfloat16):
        return attention_weights(q, k, bias) @ v
    return F.scaled_dot_product_attention(q, k, v, bias)


def has_padding(mask: Tensor) -> bool:
    """Whether a batch needs its masks. A traced graph must serve every batch, and asking a GPU would mean a wait."""
    return torch.jit.is_tracing() or not mask.is_cpu or not mask.all()
