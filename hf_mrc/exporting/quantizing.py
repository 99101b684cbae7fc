"""Turning an exported graph's matrix products and LSTMs into int8."""

from __future__ import annotations

import logging
from pathlib import Path

import onnx

from hf_mrc.backends.onnx import import_runtime

_THINNEST = 8  # thinner matrices, such as those that give the logits, cost little and stay exact


def quantize(model: onnx.ModelProto, path: Path, *, by_channel: bool) -> onnx.ModelProto:
    """`by_channel` gives each output a scale of its own. A transformer needs that; in a small LSTM it costs a tenth."""
    graph, chosen = model.graph, []
    matrices = {each.name for each in graph.initializer if len(each.dims) == 2 and min(each.dims) >= _THINNEST}
    # A layer that runs twice reads its matrix through an Identity the second time, which hides it from the quantiser.
    aliases = {node.output[0]: node for node in graph.node if node.op_type == "Identity" and node.input[0] in matrices}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in aliases:
            node.input[1] = aliases[node.input[1]].input[0]
        if node.op_type == "LSTM" or (node.op_type == "MatMul" and node.input[1] in matrices):
            chosen.append(node.name)
    for unused in aliases.keys() - {name for node in graph.node for name in node.input}:
        graph.node.remove(aliases[unused])
    # The quantiser warns through the root logger, which would also give that a handler for good.
    disabled, handlers = logging.root.manager.disable, list(logging.root.handlers)
    logging.disable(logging.WARNING)
    try:
        # Seven bits, because x86 processors without VNNI overflow when they multiply full bytes.
        import_runtime("onnxruntime.quantization").quantize_dynamic(
            model, path, ["MatMul", "LSTM"], nodes_to_quantize=chosen, per_channel=by_channel, reduce_range=True
        )
    finally:
        logging.disable(disabled)
        logging.root.handlers[:] = handlers
    return onnx.load(path)
