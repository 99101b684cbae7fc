"""The two ways in which QANet's self-attention can learn where words are."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from hf_mrc.reader.kernels.devices import full_precision, send

# For each of four heads, over and over: the penalty for each word of distance, and the further penalty unless the
# other word is earlier, and unless it is later.
_HEADS = ((0.12, 4.0, 0.0), (0.12, 0.0, 4.0), (0.05, 0.0, 0.0), (0.0, 0.0, 0.0))


def sinusoids(x: Tensor, size: int) -> Tensor:
    """[n, d]: the sine in column 2i and the cosine in column 2i + 1 of `position / 10000^(2i / d)`."""
    exact = torch.promote_types(x.dtype, torch.float32)
    columns = torch.arange(size, device=x.device)
    rates = torch.exp((columns - columns % 2).to(exact) * (-math.log(10_000) / size))
    angles = torch.arange(x.size(1), device=x.device).to(exact)[:, None] * rates
    return torch.sin(angles + (columns % 2).to(exact) * (math.pi / 2)).to(x.dtype)


def distance_penalties(x: Tensor, heads: int) -> Tensor:
    """[1, heads, n, n], to take from the scores. One head looks back, one ahead, one nearby and one anywhere."""
    places = torch.arange(x.size(1), device=x.device).to(torch.promote_types(x.dtype, torch.float32))
    later = places - places[:, None]  # how many words later the column's word is than the row's
    kinds = torch.stack([later.abs(), (later >= 0).to(later.dtype), (later <= 0).to(later.dtype)])
    factors = torch.tensor([_HEADS[head % len(_HEADS)] for head in range(heads)], dtype=later.dtype, device="cpu")
    with full_precision(x):
        return (send(factors, x.device) @ kinds.flatten(1)).view(1, heads, x.size(1), -1).to(x.dtype)
