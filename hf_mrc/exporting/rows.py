"""Making a graph for one row into a graph for a batch, which reads it a row at a time."""

from __future__ import annotations

import copy

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def loop_over_rows(one_row: onnx.ModelProto) -> onnx.ModelProto:
    """From a graph of [1, tokens], make one of [batch, tokens] with the same names for its inputs and outputs."""
    model = copy.deepcopy(one_row)
    inner = model.graph
    inputs, outputs = [each.name for each in inner.input], [each.name for each in inner.output]
    renamed = {name: f"row/{name}" for name in inputs + outputs}
    _rename(inner, renamed)

    def tensor(name: str, kind: int, shape: list[str | int]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, kind, shape)

    body = helper.make_graph(
        [
            helper.make_node("Unsqueeze", ["row/number", "row/zero"], ["row/index"]),
            *(helper.make_node("Gather", [name, "row/index"], [renamed[name]]) for name in inputs),
            *inner.node,
            *(helper.make_node("Squeeze", [renamed[name], "row/zero"], [f"flat/{name}"]) for name in outputs),
            helper.make_node("Identity", ["row/go"], ["row/go_on"]),
        ],
        "row",
        [tensor("row/number", TensorProto.INT64, []), tensor("row/go", TensorProto.BOOL, [])],
        [
            tensor("row/go_on", TensorProto.BOOL, []),
            *(tensor(f"flat/{name}", TensorProto.FLOAT, ["tokens"]) for name in outputs),
        ],
        [*inner.initializer, numpy_helper.from_array(np.zeros(1, np.int64), "row/zero")],
    )
    outer = helper.make_graph(
        [
            helper.make_node("Shape", inputs[:1], ["rows"], end=1),
            helper.make_node("Squeeze", ["rows"], ["row_count"]),
            helper.make_node("Loop", ["row_count", ""], outputs, "rows", body=body),
        ],
        inner.name,
        [tensor(name, TensorProto.INT64, ["batch", "tokens"]) for name in inputs],
        [tensor(name, TensorProto.FLOAT, ["batch", "tokens"]) for name in outputs],
    )
    model.graph.CopyFrom(outer)
    return model


def _rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for attribute in node.attribute:
            _rename(attribute.g, names)
