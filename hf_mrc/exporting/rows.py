"""A reader's export reads a batch one row at a time.

At these sizes a batch's larger products gain less than its padding costs, and the graph for one row is much smaller.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from hf_mrc.reader.modeling import ReaderModel
from hf_mrc.reader.words import Text, Words


def expect_one_row(reader: ReaderModel) -> None:
    """A lone row's texts have no padding, so give them masks that the graph can see are all true."""
    group = reader.group

    def unmasked(text: Text) -> Text:
        words = text.words.view(1, -1)
        return Text(words, torch.ones(1, words.size(1), dtype=torch.bool), text.first_tokens.view(1, -1))

    def group_one(*inputs: torch.Tensor | None) -> Words:
        words = group(*inputs)
        return replace(words, question=unmasked(words.question), context=unmasked(words.context))

    vars(reader)["group"] = group_one


def loop_over_rows(model: onnx.ModelProto) -> None:
    """Make a graph of [1, tokens] into one of [batch, tokens], with the same names for its inputs and outputs."""
    inner = model.graph
    inputs, outputs = [each.name for each in inner.input], [each.name for each in inner.output]
    renamed = {name: f"row/{name}" for name in inputs + outputs}
    _rename(inner, renamed)

    def tensor(name: str, kind: int, shape: list[str | int]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, kind, shape)

    body = helper.make_graph(
        [
            helper.make_node("Unsqueeze", ["row/number", "row/zero"], ["row/place"]),
            *(helper.make_node("Gather", [name, "row/place"], [renamed[name]]) for name in inputs),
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


def _rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for attribute in node.attribute:
            _rename(attribute.g, names)
