"""Stand-ins for a reader's layers, which give the same values in forms that ONNX Runtime runs well.

Each is made from the layer that it replaces, and is only ever traced.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.qanet.modeling_qanet import Layout, SelfAttention, Watch
from hf_mrc.qanet.positions import distance_penalties
from hf_mrc.reader.embeddings import CharacterConvolution
from hf_mrc.reader.layers import BiRNN, UnitLength

# Where each of ONNX's gates is among PyTorch's.
_GATE_ORDER = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}


class OnnxBiRNN(nn.Module):
    """A `BiRNN` as one node: ONNX's own bidirectional LSTM or GRU, whose weights are called W, R and B."""

    W: Tensor
    R: Tensor
    B: Tensor

    def __init__(self, layer: BiRNN) -> None:
        super().__init__()
        self.kind, self.size = layer.ahead.mode, layer.ahead.hidden_size

        def both_directions(name: str) -> Tensor:
            weights = torch.stack([rnn.get_parameter(f"{name}_l0").detach() for rnn in (layer.ahead, layer.back)])
            return weights.unflatten(1, (-1, self.size))[:, _GATE_ORDER[self.kind]].flatten(1, 2)

        self.register_buffer("W", both_directions("weight_ih"))
        self.register_buffer("R", both_directions("weight_hh"))
        self.register_buffer("B", torch.cat([both_directions("bias_ih"), both_directions("bias_hh")], dim=1))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        is_one_text = len(mask) == 1 and mask.all()  # and not the spellings of several words
        lengths = None if is_one_text else mask.long().sum(1).int()
        states = _RNNOperator.apply(x.transpose(0, 1), self.W, self.R, self.B, lengths, self.kind, self.size)
        if is_one_text:
            return states.view(1, -1, 2 * self.size)
        return states.permute(2, 0, 1, 3).reshape(x.size(0), -1, 2 * self.size)


class _RNNOperator(torch.autograd.Function):
    """Writes the node. While tracing, only the shape of its output matters: [steps, 2 directions, batch, size]."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, W: Tensor, R: Tensor, B: Tensor, lengths: Tensor | None, kind: str, size: int
    ) -> Tensor:
        return x.new_zeros(x.size(0), 2, x.size(1), size)

    @staticmethod
    def symbolic(graph: Any, x: Any, W: Any, R: Any, B: Any, lengths: Any, kind: str, size: int) -> Any:
        inputs = [x, W, R, B] if lengths is None else [x, W, R, B, lengths]
        options = {"linear_before_reset_i": 1} if kind == "GRU" else {}
        return graph.op(kind, *inputs, hidden_size_i=size, direction_s="bidirectional", **options)


class PlainGRUCell(nn.Module):
    """`nn.GRUCell` in plain operations. Its own export needs shapes that are lost after a loop."""

    def __init__(self, cell: nn.GRUCell) -> None:
        super().__init__()
        self.cell = cell

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        cell, size = self.cell, self.cell.hidden_size
        x_rz, x_n = F.linear(x, cell.weight_ih, cell.bias_ih).split([2 * size, size], dim=1)
        past_rz, past_n = F.linear(state, cell.weight_hh, cell.bias_hh).split([2 * size, size], dim=1)
        reset, update = (x_rz + past_rz).sigmoid().split([size, size], dim=1)
        candidate = (x_n + reset * past_n).tanh()
        return candidate + update * (state - candidate)


class DenseCharacterConvolution(nn.Module):
    """`CharacterConvolution` at every position. A graph spells few words, so skipping the padding costs more."""

    is_byte: Tensor

    def __init__(self, layer: CharacterConvolution) -> None:
        super().__init__()
        self.embedding, self.convolution, self.kernel_size = layer.embedding, layer.convolution, layer.kernel_size
        self.register_buffer("is_byte", (torch.arange(layer.embedding.num_embeddings) > 0).float()[:, None])

    def forward(self, spellings: Tensor) -> Tensor:
        length = int(spellings.size(1))
        positions = torch.arange(length)[:, None] + torch.arange(self.kernel_size)
        spans = F.pad(spellings, (self.kernel_size // 2,) * 2)[:, positions]
        found = self.convolution(self.embedding(spans).view(-1, length, self.convolution.in_features))
        return (found * F.embedding(spellings, self.is_byte)).amax(1).relu()


class RMSUnitLength(nn.Module):
    """`UnitLength` written as an RMS norm, which ONNX Runtime fuses into one fast kernel."""

    def __init__(self, layer: UnitLength) -> None:
        super().__init__()

    def forward(self, x: Tensor) -> Tensor:
        width = int(x.size(-1))
        return x / (x.pow(2).mean(-1, keepdim=True) + 1e-12 / width).sqrt() * torch.full([width], width**-0.5)


class HeadByHeadAttention(nn.Module):
    """QANet's `SelfAttention` for one text, a head at a time. That needs no transposes, and stays in the cache."""

    def __init__(self, layer: SelfAttention) -> None:
        super().__init__()
        self.qkv, self.output, self.heads, self.head_size = layer.qkv, layer.output, layer.heads, layer.head_size

    def forward(self, x: Tensor, layout: Layout, watch: Watch) -> Tensor:
        parts = self.qkv(x)[0].split([self.head_size] * 3 * self.heads, dim=1)
        queries, keys, values = (parts[start : start + self.heads] for start in range(0, len(parts), self.heads))
        scale, penalties = self.head_size**-0.5, self._penalties(layout)
        attended = []
        for q, k, v, penalty in zip(queries, keys, values, penalties, strict=True):
            scores = q @ k.t() * scale if penalty is None else torch.addmm(penalty, q, k.t(), beta=-1, alpha=scale)
            attended.append(scores.softmax(1) @ v)
        return self.output(torch.cat(attended, dim=1)[None])

    def _penalties(self, layout: Layout) -> list[Tensor | None]:
        """Each head's penalties for distance, if it has any. With no padding, they are all that `layout.bias` holds."""
        if layout.positions is not None or layout.keep is None:
            return [None] * self.heads
        penalties = distance_penalties(layout.keep, self.heads)[0]  # the same nodes in every layer, so they run once
        return [penalties[head] if penalties[head].any() else None for head in range(self.heads)]
