"""Clearing out of a graph for one unpadded row what only a batch needs.

A reader's graph has hundreds of small nodes, which together cost as much as its matrix products. With one row, masks
mask nothing, and most transposes and selections move no data. ONNX Runtime sees neither.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

_ROUNDS = 4  # each round lets shape inference see further
_REARRANGING = ("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity")
Shape = list[int | None]


def simplify(model: onnx.ModelProto) -> None:
    for _ in range(_ROUNDS):
        graph = _Graph(model)
        for node in model.graph.node:
            graph.fix_known_size(node)
            graph.drop_empty_mask(node)
            graph.merge_views(node)
        _drop_unused(model.graph)


class _Graph:
    """What is known of each value, as the nodes are rewritten in order."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = model.graph
        del self.graph.value_info[:]
        inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        self.shapes: dict[str, Shape] = {
            value.name: [each.dim_value or None for each in value.type.tensor_type.shape.dim]
            for value in (*inferred.input, *inferred.value_info)
            if value.type.tensor_type.HasField("shape")
        }
        self.shapes |= {each.name: list(each.dims) for each in self.graph.initializer}
        self.makers = {name: node for node in self.graph.node for name in node.output}
        constants = {each.name: each for each in self.graph.initializer}
        constants |= {
            node.output[0]: _attribute(node, "value") for node in self.graph.node if node.op_type == "Constant"
        }
        self.scalars = {
            name: numpy_helper.to_array(each).item() for name, each in constants.items() if np.prod(each.dims) == 1
        }
        self.filled: dict[str, float] = {}
        """The tensors that hold one value throughout."""
        self.origins: dict[str, str] = {}
        """For a view, the tensor whose values it shows in the same order."""

    def fix_known_size(self, node: NodeProto) -> None:
        """`x.size(0)` becomes 1."""
        maker = self.makers.get(node.input[0]) if node.op_type == "Gather" else None
        if maker is None or maker.op_type != "Shape" or maker.attribute or self.shapes.get(node.output[0]) != []:
            return
        shape, axis = self.shapes.get(maker.input[0]), self.scalars.get(node.input[1])
        if shape and axis is not None and shape[axis]:
            _become(node, "Constant", [], value=numpy_helper.from_array(np.array(shape[axis], np.int64)))

    def drop_empty_mask(self, node: NodeProto) -> None:
        """Follow the masks, which are all true, to where they add 0 or multiply by 1."""
        kind, result = node.op_type, node.output[0]
        values = [self.filled.get(name) for name in node.input]
        if kind == "ConstantOfShape" and node.attribute:
            self.filled[result] = float(numpy_helper.to_array(_attribute(node, "value")).item())
        elif kind in (*_REARRANGING, "Transpose", "Cast") and values[0] in (0, 1):
            self.filled[result] = values[0] or 0
        elif kind == "Not" and values[0] is not None:
            self.filled[result] = 1 - values[0]
        elif kind == "Mul" and values[0] == 0 and node.input[1] in self.scalars:
            self.filled[result] = 0
        elif kind == "Where" and values[0] == 0:
            self._pass_on(node, node.input[2])
        elif kind in ("Add", "Sub", "Mul") and values[1] == (kind == "Mul"):
            self._pass_on(node, node.input[0])

    def merge_views(self, node: NodeProto) -> None:
        """A run of nodes that move no data becomes one `Reshape`, or none."""
        if not self._is_view(node):
            return
        result = node.output[0]
        origin = self.origins[result] = self.origins.get(node.input[0], node.input[0])
        shape = self.shapes.get(result)
        if shape is None:
            return
        if _agree(shape, self.shapes.get(origin)) and (shape.count(None) < 2 or node.op_type != "Reshape"):
            _become(node, "Identity", [origin])
        elif shape.count(None) < 2:
            sizes = np.array([size or -1 for size in shape], np.int64)
            name = f"{result}/{len(self.graph.initializer)}"
            self.graph.initializer.append(numpy_helper.from_array(sizes, name))
            _become(node, "Reshape", [origin, name])

    def _is_view(self, node: NodeProto) -> bool:
        shape = self.shapes.get(node.input[0]) if node.input else None
        if node.op_type in _REARRANGING or (node.op_type == "Concat" and len(node.input) == 1):
            return True
        if shape and node.op_type == "Transpose":
            moved = [axis for axis in _attribute(node, "perm") if shape[axis] != 1]
            return moved == sorted(moved)
        if shape and node.op_type == "Gather" and node.input[1] in self.scalars:
            return shape[_attribute(node, "axis") or 0] == 1
        return False

    def _pass_on(self, node: NodeProto, source: str) -> None:
        if _agree(self.shapes.get(source), self.shapes.get(node.output[0])):  # or else the mask broadcasts it
            _become(node, "Identity", [source])


def _agree(first: Shape | None, second: Shape | None) -> bool:
    return first is not None and first == second


def _attribute(node: NodeProto, name: str) -> Any:
    return next((helper.get_attribute_value(each) for each in node.attribute if each.name == name), None)


def _become(node: NodeProto, kind: str, inputs: list[str], **attributes: Any) -> None:
    node.CopyFrom(helper.make_node(kind, inputs, list(node.output), node.name, **attributes))


def _drop_unused(graph: onnx.GraphProto) -> None:
    needed = {each.name for each in graph.output}
    for place in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[place].output):
            del graph.node[place]
        else:
            needed.update(_names_read(graph.node[place]))
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in needed:
            del graph.initializer[place]


def _names_read(node: NodeProto) -> Iterator[str]:
    """A loop's body reads from the graph round it too."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _names_read(inner)
