"""R-Net's gated attention-based recurrence as ONNX's `Scan`, with as few nodes in a step as it can have.

The tracer writes a placeholder node, since it cannot write a loop's body. Names and sizes are those of `recurrence.py`.
"""

from __future__ import annotations

from typing import Any

import onnx
import torch
from onnx import helper
from torch import Tensor, nn

from hf_mrc.rnet.modeling_rnet import GatedAttentionRecurrence, Matched
from hf_mrc.rnet.recurrence import Terms

_DOMAIN = "hf_mrc"
_CONSTANTS = ("keys", "values", "v", "from_state", "from_input", "state_bias", "input_bias")
# Each value has the two directions in front: [2, 1, some], or [2, m, some] for the question's.
_STEP = """
step (float[2, 1, {H}] state, float[2, 1, {H2}] word, float[2, 1, {A}] from_word, float[2, 1, {G}] word_gate)
  => (float[2, 1, {H}] next, float[2, 1, {H}] output)
  <int64[3] past_sizes = {{{A}, {H2}, {H}}}, int64[2] value_sizes = {{{H2}, {G}}}, int64[2] input_sizes = {{{H2}, {H}}},
   int64[3] as_row = {{2, 1, -1}}>
{{
    past_product = MatMul(state, from_state)
    past = Add(past_product, state_bias)
    from_past, past_rz, past_n = Split <axis = 2> (past, past_sizes)
    query = Add(from_word, from_past)
    sums = Add(keys, query)
    squashed = Tanh(sums)
    column = MatMul(squashed, v)
    scores = Reshape(column, as_row)
    weights = Softmax(scores)
    attended = MatMul(weights, values)
    {gating}
    input_product = MatMul(gated, from_input)
    inputs = Add(input_product, input_bias)
    x_rz, x_n = Split <axis = 2> (inputs, input_sizes)
    rz_sums = Add(x_rz, past_rz)
    rz = Sigmoid(rz_sums)
    reset, update = Split <axis = 2> (rz)
    kept = Mul(reset, past_n)
    n_sums = Add(x_n, kept)
    candidate = Tanh(n_sums)
    change = Sub(state, candidate)
    scaled = Mul(update, change)
    next = Add(candidate, scaled)
    output = Identity(next)
}}
"""
_GATED = """c, c_gate = Split <axis = 2> (attended, value_sizes)
    x = Concat <axis = 2> (word, c)
    gate_sums = Add(word_gate, c_gate)
    gate = Sigmoid(gate_sums)
    gated = Mul(gate, x)"""
_UNGATED = "gated = Concat <axis = 2> (word, attended)"


class ScanRecurrence(nn.Module):
    """Stands in for `GatedAttentionRecurrence` on one unpadded row. It gives the states, but not the weights."""

    def __init__(self, layer: GatedAttentionRecurrence) -> None:
        super().__init__()
        self.ahead, self.back = layer.ahead, layer.back
        self.size, self.attention_size = layer.ahead.cell.hidden_size, layer.ahead.v.in_features
        self.gate_size = 0 if layer.ahead.Wg is None else 4 * self.size

    def forward(self, uP: Tensor, mask: Tensor, uQ: Tensor, question_mask: Tensor, watched: bool = False) -> Matched:
        terms = Terms.of_both_directions(self.ahead, self.back, uP, uP.flip(1), uQ)
        terms = terms._replace(keys=terms.keys[:, 0], values=terms.values[:, 0], v=terms.v.view(2, -1, 1))
        word_size = 2 * self.size
        word = terms.passage[..., :word_size]
        from_word = terms.passage[..., word_size : word_size + self.attention_size]
        word_gate = terms.passage[..., -self.gate_size :] if self.gate_size else word[..., :1]  # then it is not read
        sizes, first_state = [self.size, self.attention_size, self.gate_size], torch.zeros(2, 1, self.size)
        constants = [getattr(terms, name) for name in _CONSTANTS]
        states = _Placeholder.apply(sizes, first_state, word, from_word, word_gate, *constants)
        forward, backward = states[:, 0, 0], states[:, 1, 0].flip(0)
        return Matched(torch.cat([forward, backward], dim=1)[None], weights=torch.empty(0), gate=None)


class _Placeholder(torch.autograd.Function):
    """Takes the first state, the three terms of each word, and `_CONSTANTS`. Only its output's shape matters."""

    @staticmethod
    def forward(ctx: Any, sizes: list[int], state: Tensor, words: Tensor, *terms: Tensor) -> Tensor:
        return state.new_zeros(len(words), *state.shape)

    @staticmethod
    def symbolic(graph: Any, sizes: list[int], *inputs: Any) -> Any:
        states = graph.op(f"{_DOMAIN}::Recurrence", *inputs, sizes_i=sizes)
        return states.setType(inputs[0].type().with_sizes([None, 2, 1, sizes[0]]))


def fill_in_scans(model: onnx.ModelProto) -> None:
    """Replace each placeholder node by a `Scan` whose body is `_STEP`."""
    for node in [node for node in model.graph.node if node.domain == _DOMAIN]:
        size, attention, gate = node.attribute[0].ints
        sizes = {"H": size, "H2": 2 * size, "A": attention, "G": gate or 1}
        body = onnx.parser.parse_graph(_STEP.format(**sizes, gating=_GATED if gate else _UNGATED))
        outer = dict(zip(_CONSTANTS, node.input[4:], strict=True))
        for step in body.node:
            step.input[:] = [outer.get(name, name) for name in step.input]
        outputs = [f"{node.name}/last_state", *node.output]
        node.CopyFrom(helper.make_node("Scan", node.input[:4], outputs, node.name, body=body, num_scan_inputs=3))
    for opset in [each for each in model.opset_import if each.domain == _DOMAIN]:
        model.opset_import.remove(opset)
