"""Swapping layers for forms that export well, so that the models themselves stay plain."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from torch import nn

from hf_mrc.backends.cutters import find_head
from hf_mrc.exporting.common_words import COMMON_IDS
from hf_mrc.exporting.layers import (
    DenseCharacterConvolution,
    HeadByHeadAttention,
    OnnxBiRNN,
    PlainGRUCell,
    RMSUnitLength,
)
from hf_mrc.exporting.one_row import OneRowReader
from hf_mrc.exporting.scanning import ScanRecurrence
from hf_mrc.qanet.modeling_qanet import SelfAttention
from hf_mrc.reader.embeddings import CharacterConvolution
from hf_mrc.reader.layers import BiRNN, UnitLength
from hf_mrc.reader.modeling import ReaderForQuestionAnswering
from hf_mrc.rnet.modeling_rnet import GatedAttentionRecurrence

_STAND_INS: dict[type[nn.Module], Callable[[Any], nn.Module]] = {
    BiRNN: OnnxBiRNN,
    CharacterConvolution: DenseCharacterConvolution,
    nn.GRUCell: PlainGRUCell,
    UnitLength: RMSUnitLength,
    SelfAttention: HeadByHeadAttention,
    GatedAttentionRecurrence: ScanRecurrence,
}


def for_export(original: nn.Module, common_ids: int = COMMON_IDS) -> nn.Module:
    """Copy a model into a form that, once traced, gives the same logits. A reader's copy reads one row."""
    model: Any = copy.deepcopy(original).float().cpu().eval()
    model = find_head(model.merge_and_unload() if hasattr(model, "merge_and_unload") else model)  # PEFT's adapters
    if isinstance(model, ReaderForQuestionAnswering):
        OneRowReader.convert(model.reader, common_ids)  # first, since it runs the layers that the stand-ins only trace
        _swap_layers(model)
    else:
        model.set_attn_implementation("eager")
    return model


def _swap_layers(module: nn.Module) -> None:
    for name, child in module.named_children():
        stand_in = next((stand_in for kind, stand_in in _STAND_INS.items() if isinstance(child, kind)), None)
        if stand_in is None:
            _swap_layers(child)
        else:
            setattr(module, name, stand_in(child))
