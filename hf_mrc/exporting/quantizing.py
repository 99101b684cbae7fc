"""Turning an exported graph's matrix products, LSTMs and table of common words into int8."""

from __future__ import annotations

import logging
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from onnx import helper, numpy_helper

from hf_mrc.backends.onnx import import_runtime

_THINNEST = 8  # thinner matrices, such as those that give the logits, cost little and stay exact
_COMMON_WORDS = "common_words.encodings"


def quantize(model: onnx.ModelProto, *, by_channel: bool) -> onnx.ModelProto:
    """Return the graph in int8. The graph that is given is changed too, and of no further use.

    `by_channel` gives each output a scale of its own. A transformer needs that; in a small LSTM it costs a tenth.
    """
    graph = model.graph
    matrices = {each.name for each in graph.initializer if len(each.dims) == 2 and min(each.dims) >= _THINNEST}
    _read_directly(graph, matrices)
    chosen = [node.name for node in graph.node if node.op_type == "LSTM"]
    chosen += [node.name for node in graph.node if node.op_type == "MatMul" and node.input[1] in matrices]
    # The quantiser first splits a Gemm into a MatMul of this name and an Add.
    chosen += [f"{node.name}_MatMul" for node in graph.node if node.op_type == "Gemm" and node.input[1] in matrices]
    with tempfile.TemporaryDirectory() as folder, _no_logging(), _no_sockets():
        path = Path(folder) / "int8.onnx"
        # Seven bits, because x86 processors without VNNI overflow when they multiply full bytes.
        import_runtime("onnxruntime.quantization").quantize_dynamic(
            model, path, ["MatMul", "LSTM"], nodes_to_quantize=chosen, per_channel=by_channel, reduce_range=True
        )
        quantized = onnx.load(path)
    _quantize_common_words(quantized.graph)
    return quantized


def _read_directly(graph: onnx.GraphProto, matrices: set[str]) -> None:
    """A layer that runs twice reads its matrix through an Identity the second time, hidden from the quantiser."""
    aliases = {node.output[0]: node for node in graph.node if node.op_type == "Identity" and node.input[0] in matrices}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in aliases:
            node.input[1] = aliases[node.input[1]].input[0]
    for unused in aliases.keys() - {name for node in graph.node for name in node.input}:
        graph.node.remove(aliases[unused])


def _quantize_common_words(graph: onnx.GraphProto) -> None:
    """Store a reader's table of common words as bytes, with a scale for each word, and restore the rows looked up."""
    table = next((each for each in graph.initializer if each.name.endswith(_COMMON_WORDS)), None)
    if table is None:
        return
    name, values = table.name, numpy_helper.to_array(table)
    scales = np.maximum(np.abs(values).max(axis=1) / 127, np.finfo(np.float32).tiny)
    table.CopyFrom(numpy_helper.from_array(np.round(values / scales[:, None]).astype(np.int8), name))
    graph.initializer.append(numpy_helper.from_array(scales, f"{name}/scales"))

    index, lookup = next((index, node) for index, node in enumerate(graph.node) if name in node.input)
    ids, result = lookup.input[1], lookup.output[0]
    lookup.output[0] = f"{name}/rows"
    find_scales = helper.make_node("Gather", [f"{name}/scales", ids], [f"{name}/row_scales"])
    restore = helper.make_node("DequantizeLinear", [f"{name}/rows", f"{name}/row_scales"], [result], axis=0)
    graph.node.insert(index + 1, find_scales)
    graph.node.insert(index + 2, restore)


@contextmanager
def _no_logging() -> Iterator[None]:
    """The quantiser warns through the root logger, which would also give that a handler for good."""
    disabled, handlers = logging.root.manager.disable, list(logging.root.handlers)
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(disabled)
        logging.root.handlers[:] = handlers


def _no_sockets() -> AbstractContextManager[object]:
    """The quantiser names a temporary file by `uuid1`, which opens sockets to read the machine's hardware address."""
    return mock.patch.object(uuid, "uuid1", uuid.uuid4)
