"""Encoding a passage once when a batch asks several questions of it."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from hf_mrc.reader.words import Text


def encode_distinct(encode: Callable[[Tensor, Tensor], Tensor], inputs: Tensor, text: Text) -> Tensor:
    """`encode(inputs, text.mask)`, for inputs that depend on nothing but the text's own words."""
    if torch.jit.is_tracing() or len(inputs) == 1 or not inputs.is_cpu:  # a GPU would have to be waited for
        return encode(inputs, text.mask)
    distinct, places = torch.unique(text.words, dim=0, return_inverse=True)
    samples = places.new_zeros(len(distinct)).scatter(0, places, torch.arange(len(places), device=places.device))
    return encode(inputs[samples], text.mask[samples])[places]
