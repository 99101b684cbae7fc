"""Additive attention, without holding the sum for every pair of words at once."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from hf_mrc.compat import loop_kept_in_traces

# How many values are held at a time. A CPU is fastest on what fits its cache, and a GPU on a few large pieces.
_FLOATS, _FLOATS_ON_A_GPU = 1 << 20, 1 << 27


def additive_scores(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    """`vector . tanh(query + key)` for each pair, [batch, queries, keys]."""
    if torch.jit.is_tracing():
        return _in_a_graph(queries, keys, vector)
    floats = _FLOATS if queries.is_cpu else _FLOATS_ON_A_GPU
    each_query = keys.size(1) * keys.size(2)
    rows = max(1, floats // (queries.size(1) * each_query))
    score = _scores_again if torch.is_grad_enabled() else _scores
    return torch.cat(
        [
            torch.cat([score(part, key, vector) for part in query.split(max(1, floats // each_query), 1)], 1)
            for query, key in zip(queries.split(rows), keys.split(rows), strict=True)
        ]
    )


def _scores(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    # tanh(x) is 2 sigmoid(2x) - 1, and PyTorch's sigmoid is three times as fast as its tanh.
    return (2 * queries[:, :, None] + 2 * keys[:, None]).sigmoid_() @ (2 * vector) - vector.sum()


def _scores_again(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    """The same, computed a second time in the backward pass instead of being kept for it."""
    return checkpoint(_scores, queries, keys, vector, use_reentrant=False, preserve_rng_state=False)


@loop_kept_in_traces
def _in_a_graph(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    # The keys lie along the last axis, and the vector is a matrix: ONNX Runtime is six times as fast on these shapes.
    columns, row = keys.transpose(1, 2).unsqueeze(1), vector.unsqueeze(0)
    parts: list[Tensor] = []
    for part in range((queries.size(1) + 15) // 16):
        some = queries[:, 16 * part : 16 * part + 16]
        parts.append(row @ torch.tanh(some.unsqueeze(3) + columns))
    return torch.cat(parts, 1).squeeze(2)
