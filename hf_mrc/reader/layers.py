"""Layers that ignore padding, shared by the architectures."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from hf_mrc.reader.kernels.gru import PairedGRU
from hf_mrc.reader.kernels.lstm import PairedLSTM

# Additive attention holds this many floats at a time, which fits a processor's cache.
_ADDITIVE_FLOATS = 1 << 20
# oneDNN builds an LSTM kernel for each new length, which takes as long as running it on one text. So a lone text is
# padded to a multiple of this.
_LSTM_STEPS = 8


class Dropout(nn.Module):
    """Dropout with a fresh mask for each value or, if `variational`, one mask for all of a text's words."""

    def __init__(self, rate: float, *, variational: bool = False) -> None:
        super().__init__()
        self.rate, self.variational = rate, variational

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        shape = torch.Size([x.size(0), 1, x.size(2)]) if self.variational and x.dim() == 3 else x.shape
        # On a CPU, drawing random numbers is most of dropout's cost, so each draw serves four values.
        draws = torch.empty((shape.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        kept = draws.view(torch.int16)[: shape.numel()].view(shape) >= int(self.rate * 65536) - 32768
        return x * kept.to(x.dtype).div_(1 - self.rate)


class BiRNN(nn.Module):
    """One bidirectional layer whose backward half starts at each text's own last word.

    Reversing each text within its length keeps the fused kernels, and is twice as fast on a CPU as packing.
    """

    def __init__(self, kind: type[nn.GRU] | type[nn.LSTM], input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.ahead, self.back = kind(input_size, hidden_size), kind(input_size, hidden_size)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[batch, words, input] to [batch, words, 2 * hidden]. The states on padding mean nothing."""
        if self.ahead.mode == "LSTM" and len(x) == 1 and (extra := -x.size(1) % _LSTM_STEPS):
            return self.forward(F.pad(x, (0, 0, 0, extra)), F.pad(mask, (0, extra)))[:, :-extra]
        if x.device.type == "cpu" and torch.is_autocast_enabled("cpu") and x.dtype == torch.float32:
            x = x.to(torch.get_autocast_dtype("cpu"))  # once, rather than for each direction
        x = x.transpose(0, 1).contiguous()
        order = reversal(mask)
        unfused = self.ahead.mode == "GRU" or torch.is_autocast_enabled("cpu")
        if unfused and x.device.type == "cpu" and not torch.jit.is_tracing():
            ahead, back = self._paired(x, order)
        else:
            ahead, back = self.ahead(x)[0], self.back(reorder(x, order))[0]
        return torch.cat([ahead.transpose(0, 1), reorder(back, order).transpose(0, 1)], dim=2)

    def _paired(self, x: Tensor, order: Tensor) -> tuple[Tensor, ...]:
        rnns: list[Any] = [self.ahead, self.back]
        ahead, back = (F.linear(x, rnn.weight_ih_l0, rnn.bias_ih_l0) for rnn in rnns)
        weight, bias = torch.stack([rnn.weight_hh_l0 for rnn in rnns]), torch.stack([rnn.bias_hh_l0 for rnn in rnns])
        inputs = torch.stack([ahead, reorder(back, order)], dim=1)
        with torch.autocast("cpu", enabled=False):  # the state keeps the weights' precision
            if self.ahead.mode == "LSTM":
                return PairedLSTM.apply(inputs, weight, bias[:, None]).unbind(1)
            return PairedGRU.apply(inputs.to(weight.dtype), weight, bias[:, None]).unbind(1)


def reversal(mask: Tensor) -> Tensor:
    """The order for `reorder` that reverses each text and leaves its padding at the end. It undoes itself."""
    steps = torch.arange(mask.size(1), device=mask.device)[:, None]
    mirrored = torch.where(mask.t(), mask.long().sum(1) - 1 - steps, steps)
    return (mirrored * mask.size(0) + torch.arange(mask.size(0), device=mask.device)).flatten()


def reorder(x: Tensor, order: Tensor) -> Tensor:
    """Rearrange the words of `x`, which is [words, batch, width]."""
    return x.flatten(0, 1).index_select(0, order).view_as(x)


def padding_bias(mask: Tensor, like: Tensor) -> Tensor:
    """0 on words and a very negative number on padding, to add to scores."""
    return (~mask).to(like.dtype) * (torch.finfo(like.dtype).min / 2)


def masked_softmax(scores: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    return (scores + padding_bias(mask, scores)).softmax(dim)


def pool(weights: Tensor, states: Tensor) -> Tensor:
    """The mean of [batch, words, width] under [batch, words] weights."""
    return (weights[:, None] @ states)[:, 0]


def additive_scores(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    """`vector . tanh(query + key)` for each pair, [batch, queries, keys], without holding every pair's sum at once."""
    if torch.jit.is_tracing():
        return _additive(queries, keys, vector)
    each_query = keys.size(1) * keys.size(2)
    rows = max(1, _ADDITIVE_FLOATS // (queries.size(1) * each_query))
    score = _additive_again if torch.is_grad_enabled() else _additive
    return torch.cat(
        [
            torch.cat([score(part, key, vector) for part in query.split(max(1, _ADDITIVE_FLOATS // each_query), 1)], 1)
            for query, key in zip(queries.split(rows), keys.split(rows), strict=True)
        ]
    )


def _additive(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    # tanh(x) is 2 sigmoid(2x) - 1, and PyTorch's sigmoid is three times as fast as its tanh.
    return (2 * queries[:, :, None] + 2 * keys[:, None]).sigmoid_() @ (2 * vector) - vector.sum()


def _additive_again(queries: Tensor, keys: Tensor, vector: Tensor) -> Tensor:
    """The same, computed a second time in the backward pass instead of being kept for it."""
    return checkpoint(_additive, queries, keys, vector, use_reentrant=False, preserve_rng_state=False)
