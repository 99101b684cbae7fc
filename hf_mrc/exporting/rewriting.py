"""Swapping layers for forms that export well, so that the models themselves stay plain."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.backends.cutters import find_head
from hf_mrc.exporting.common_words import look_up_common_words
from hf_mrc.exporting.rows import expect_one_row
from hf_mrc.exporting.scanning import use_scan_operator
from hf_mrc.reader.layers import BiRNN, UnitLength
from hf_mrc.reader.modeling import ReaderForQuestionAnswering
from hf_mrc.rnet.modeling_rnet import GatedAttentionRecurrence

# Where each of ONNX's gates is among PyTorch's.
_GATE_ORDER = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}


def for_export(original: nn.Module) -> nn.Module:
    """A copy of the model that, once traced, gives the same logits. A reader's copy reads one row."""
    model: Any = copy.deepcopy(original).float().cpu().eval()
    model = find_head(model.merge_and_unload() if hasattr(model, "merge_and_unload") else model)  # PEFT's adapters
    if not isinstance(model, ReaderForQuestionAnswering):
        model.set_attn_implementation("eager")
        return model
    look_up_common_words(model.reader)
    expect_one_row(model.reader)
    for module in model.modules():
        if isinstance(module, BiRNN):
            _use_onnx_operator(module)
        elif isinstance(module, nn.GRUCell):
            vars(module)["forward"] = partial(_gru_cell, module)
        elif isinstance(module, UnitLength):
            vars(module)["forward"] = _UnitLengthOperator.apply
        elif isinstance(module, GatedAttentionRecurrence):
            use_scan_operator(module)
    return model


class _UnitLengthOperator(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x.clone()

    @staticmethod
    def symbolic(graph: Any, x: Any) -> Any:
        return graph.op("LpNormalization", x, axis_i=-1, p_i=2)


class _BidirectionalOperator(torch.autograd.Function):
    """ONNX's own LSTM or GRU. While tracing, only its output's shape matters."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, w: Tensor, r: Tensor, b: Tensor, lengths: Tensor | None, kind: str, size: int
    ) -> Tensor:
        return x.new_zeros(x.size(0), 2, x.size(1), size)

    @staticmethod
    def symbolic(graph: Any, x: Any, w: Any, r: Any, b: Any, lengths: Any, kind: str, size: int) -> Any:
        options = {"linear_before_reset_i": 1} if kind == "GRU" else {}
        return graph.op(
            kind,
            x,
            w,
            r,
            b,
            *([] if lengths is None else [lengths]),
            hidden_size_i=size,
            direction_s="bidirectional",
            **options,
        )


def _use_onnx_operator(layer: BiRNN) -> None:
    kind, size = layer.ahead.mode, layer.ahead.hidden_size

    def stacked(name: str) -> Tensor:
        weights = torch.stack([rnn.get_parameter(f"{name}_l0").detach() for rnn in (layer.ahead, layer.back)])
        return weights.unflatten(1, (-1, size))[:, _GATE_ORDER[kind]].flatten(1, 2)

    layer.register_buffer("W", stacked("weight_ih"))
    layer.register_buffer("R", stacked("weight_hh"))
    layer.register_buffer("B", torch.cat([stacked("bias_ih"), stacked("bias_hh")], dim=1))

    def forward(x: Tensor, mask: Tensor) -> Tensor:
        steps, weights = x.transpose(0, 1), (layer.W, layer.R, layer.B)
        if len(mask) == 1 and mask.all():  # a text, and not the spellings of several words
            return _BidirectionalOperator.apply(steps, *weights, None, kind, size).view(1, -1, 2 * size)
        states = _BidirectionalOperator.apply(steps, *weights, mask.long().sum(1).int(), kind, size)
        return states.permute(2, 0, 1, 3).reshape(x.size(0), -1, 2 * size)

    vars(layer)["forward"] = forward


def _gru_cell(cell: nn.GRUCell, x: Tensor, state: Tensor) -> Tensor:
    """`nn.GRUCell`, whose own export needs shapes that are lost after a loop."""
    sizes = [cell.hidden_size] * 3
    x_r, x_z, x_n = F.linear(x, cell.weight_ih, cell.bias_ih).split(sizes, dim=1)
    past_r, past_z, past_n = F.linear(state, cell.weight_hh, cell.bias_hh).split(sizes, dim=1)
    candidate = (x_n + (x_r + past_r).sigmoid() * past_n).tanh()
    return candidate + (x_z + past_z).sigmoid() * (state - candidate)
