"""Tracing a model into an ONNX graph in float32."""

from __future__ import annotations

import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from hf_mrc.exporting.common_words import COMMON_IDS
from hf_mrc.exporting.rewriting import for_export
from hf_mrc.exporting.samples import TRACED, make_batch
from hf_mrc.exporting.scanning import fill_in_scans
from hf_mrc.exporting.simplifying import simplify
from hf_mrc.text.windows import Batch, WindowCutter

_OPSET = 17
_OUTPUTS = ["start_logits", "end_logits"]


def trace(model: nn.Module, cutter: WindowCutter, common_ids: int = COMMON_IDS) -> onnx.ModelProto:
    """Make a model's graph. A reader's is for one row, and any other model's is for a batch.

    A reader's graph holds the finished encodings of the first `common_ids` words of its vocabulary.
    """
    if not cutter.whole_words:
        _, batch = make_batch(cutter, TRACED)
        return _run_tracer(for_export(model), batch, dynamic_axes={0: "batch", 1: "tokens"})
    _, row = make_batch(cutter, TRACED[:1])
    graph = _run_tracer(for_export(model, common_ids), row, dynamic_axes={1: "tokens"})
    fill_in_scans(graph)
    simplify(graph)
    return graph


def _run_tracer(model: nn.Module, inputs: Batch, dynamic_axes: dict[int, str]) -> onnx.ModelProto:
    names = list(inputs)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer's general cautions; `verify` finds out whether they apply
        path = Path(folder) / "traced.onnx"
        torch.onnx.export(
            _Logits(model, names).eval(),
            tuple(torch.from_numpy(array) for array in inputs.values()),
            str(path),
            input_names=names,
            output_names=_OUTPUTS,
            dynamic_axes=dict.fromkeys(names + _OUTPUTS, dynamic_axes),
            opset_version=_OPSET,
            dynamo=False,  # the newer exporter unrolls recurrent layers at a fixed length
        )
        return onnx.load(path)


class _Logits(nn.Module):
    """The model with plain tensors in and out."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(**dict(zip(self.names, inputs, strict=True)), return_dict=True)
        return output.start_logits, output.end_logits
