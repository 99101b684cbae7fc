"""Clearing out of a graph for one unpadded row what only a batch needs.

A reader's graph has hundreds of small nodes, which together cost as much as its matrix products. With one row, masks
mask nothing, and most transposes and selections move no data. ONNX Runtime sees neither.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

_ROUNDS = 6  # each round lets shape inference see further
_RESHAPING = ("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity")
_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1}
Shape = list[int | None]
"""None stands for a size that depends on the input."""


def simplify(model: onnx.ModelProto) -> None:
    """Simplify a graph in place."""
    for _ in range(_ROUNDS):
        simplifier = _Simplifier(model)
        for node in model.graph.node:
            simplifier.fix_known_size(node)
            simplifier.follow_mask(node)
            simplifier.drop_empty_mask(node)
            simplifier.merge_views(node)
        _drop_unused(model.graph)


class _Simplifier:
    """Rewrites one node at a time, in order, and keeps what is known of each tensor by its name."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = model.graph
        self.shapes = _infer_shapes(model)
        self.scalars = _scalar_constants(self.graph)
        self.producers = {name: node for node in self.graph.node for name in node.output}
        self.fill_values: dict[str, float] = {}
        """The tensors that hold one value throughout, as a mask of a lone text does."""
        self.origins: dict[str, str] = {}
        """For a view, the tensor whose values it shows in the same order."""

    def fix_known_size(self, node: NodeProto) -> None:
        """Replace `x.size(axis)` by a constant where that size is known, as the batch's is."""
        if node.op_type != "Gather" or self.shapes.get(node.output[0]) != []:
            return
        producer = self.producers.get(node.input[0])
        if producer is None or producer.op_type != "Shape" or producer.attribute:
            return
        shape, axis = self.shapes.get(producer.input[0]), self.scalars.get(node.input[1])
        if shape and axis is not None and shape[axis]:
            _replace(node, "Constant", [], value=numpy_helper.from_array(np.array(shape[axis], np.int64)))

    def follow_mask(self, node: NodeProto) -> None:
        """Record the value of a node's result, if that is a mask or is made from one."""
        kind, result = node.op_type, node.output[0]
        value = self.fill_values.get(node.input[0]) if node.input else None
        if kind == "ConstantOfShape" and node.attribute:
            self.fill_values[result] = float(numpy_helper.to_array(_attribute(node, "value")).item())
        elif value is None:
            return
        elif kind in (*_RESHAPING, "Transpose", "Cast") and value in (0, 1):
            self.fill_values[result] = value
        elif kind == "Not":
            self.fill_values[result] = 1 - value
        elif kind == "Mul" and value == 0 and node.input[1] in self.scalars:
            self.fill_values[result] = 0

    def drop_empty_mask(self, node: NodeProto) -> None:
        """Drop a node that applies a mask which masks nothing."""
        kind, values = node.op_type, [self.fill_values.get(name) for name in node.input]
        if kind == "Where" and values[0] == 0:  # where(false, y, x)
            kept = node.input[2]
        elif kind in _NEUTRAL and values[1] == _NEUTRAL[kind]:  # x + 0, x - 0, x * 1
            kept = node.input[0]
        else:
            return
        if self._have_one_shape(kept, node.output[0]):  # or else the mask broadcasts it
            _replace(node, "Identity", [kept])

    def merge_views(self, node: NodeProto) -> None:
        """Make a run of nodes that move no data into one `Reshape`, or none."""
        if not self._is_view(node):
            return
        source, result = node.input[0], node.output[0]
        origin = self.origins[result] = self.origins.get(source, source)
        shape = self.shapes.get(result)
        if shape is None:
            return
        is_determined = shape.count(None) < 2  # one unknown size follows from the others
        if self._have_one_shape(origin, result) and (is_determined or node.op_type != "Reshape"):
            _replace(node, "Identity", [origin])
        elif is_determined:
            _replace(node, "Reshape", [origin, self._integers([size or -1 for size in shape])])
        elif node.op_type == "Gather":  # which would copy
            _replace(node, "Squeeze", [source, self._integers([_attribute(node, "axis") or 0])])

    def _integers(self, values: list[int]) -> str:
        """Return the name of a constant that holds these integers, and add it if it is new."""
        name = f"integers {values}"
        if name not in self.shapes:
            self.graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), name))
            self.shapes[name] = [len(values)]
        return name

    def _is_view(self, node: NodeProto) -> bool:
        """Whether the node gives all the values of its first input, in the same order."""
        kind = node.op_type
        if kind in _RESHAPING or (kind == "Concat" and len(node.input) == 1):
            return True
        shape = self.shapes.get(node.input[0]) if node.input else None
        if shape and kind == "Transpose":  # that moves only axes of size 1
            others = [axis for axis in _attribute(node, "perm") if shape[axis] != 1]
            return others == sorted(others)
        if shape and kind == "Gather" and node.input[1] in self.scalars:  # the only item on an axis
            return shape[_attribute(node, "axis") or 0] == 1
        if shape and kind == "Slice" and len(node.input) == 5:  # all of an axis
            start, end, axis, step = (self.scalars.get(name) for name in node.input[1:])
            size = None if axis is None else shape[axis]
            return (start, step) == (0, 1) and end is not None and size is not None and end >= size
        return False

    def _have_one_shape(self, first: str, second: str) -> bool:
        return first in self.shapes and self.shapes[first] == self.shapes.get(second)


def _infer_shapes(model: onnx.ModelProto) -> dict[str, Shape]:
    del model.graph.value_info[:]
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes: dict[str, Shape] = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info):
        if value.type.tensor_type.HasField("shape"):
            shapes[value.name] = [size.dim_value or None for size in value.type.tensor_type.shape.dim]
    return shapes


def _scalar_constants(graph: onnx.GraphProto) -> dict[str, Any]:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: _attribute(node, "value") for node in graph.node if node.op_type == "Constant"}
    return {
        name: numpy_helper.to_array(tensor).item() for name, tensor in constants.items() if math.prod(tensor.dims) == 1
    }


def _attribute(node: NodeProto, name: str) -> Any:
    return next((helper.get_attribute_value(found) for found in node.attribute if found.name == name), None)


def _replace(node: NodeProto, kind: str, inputs: list[str], **attributes: Any) -> None:
    """Make this node into another with the same outputs."""
    node.CopyFrom(helper.make_node(kind, inputs, list(node.output), node.name, **attributes))


def _drop_unused(graph: onnx.GraphProto) -> None:
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            needed.update(_names_read(graph.node[index]))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]


def _names_read(node: NodeProto) -> Iterator[str]:
    """Yield a node's inputs, and whatever a loop's body reads from the graph round it."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _names_read(inner)
