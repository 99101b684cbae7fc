"""When a kernel may read a module's weights instead of calling it."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from hf_mrc.compat import has_hooks

_STOCK = (nn.Linear, nn.GRU, nn.LSTM, nn.GRUCell)


def is_plain(*modules: nn.Module | None) -> bool:
    """Whether calling each does what its weights say. Adapters, quantising, offloading and hooks all end that."""
    return all(module is None or (type(module) in _STOCK and not has_hooks(module)) for module in modules)


def matrix_of(linear: nn.Module, like: Tensor) -> Tensor:
    """The matrix of a map without a bias that reads vectors such as those of `like`, whatever wraps the map."""
    if isinstance(linear, nn.Linear) and is_plain(linear):
        return linear.weight
    return linear(torch.eye(like.size(-1), dtype=like.dtype, device=like.device)).t()


def bilinear(states: Tensor, W: nn.Module, query: Tensor) -> Tensor:
    """`query . W(state)` for each of [B, n, width] states. Mapping the query instead saves a product for each word."""
    if isinstance(W, nn.Linear) and is_plain(W):
        return (states @ (query @ W.weight)[..., None])[..., 0]
    return (W(states) @ query[..., None])[..., 0]
