"""Exporting a model with its tokenizer, and checking the export against PyTorch before it takes its name."""

from __future__ import annotations

import copy
import json
import os
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.engine import DEFAULT_ANSWER_LEN
from hf_mrc.answering.spans import window_probabilities
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.backends.onnx import MODEL_FILE, SETTINGS_FILE, open_session
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.exporting.quantizing import quantize
from hf_mrc.exporting.rewriting import for_export
from hf_mrc.exporting.rows import loop_over_rows
from hf_mrc.exporting.scanning import fill_in_scans
from hf_mrc.exporting.simplifying import simplify
from hf_mrc.format_versions import EXPORT_VERSION
from hf_mrc.storage import new_folder, write_text
from hf_mrc.text.windows import Batch, Window, WindowCutter

_OPSET = 17
_OUTPUTS = ["start_logits", "end_logits"]
# This fusion's kernel is several times slower than the two that it replaces. Each export names it, because it changes
# int8's rounding, and an earlier export must keep its answers.
SLOW_FUSIONS = ["SkipLayerNormFusion"]
_TOLERANCE = 1e-3
_INT8_TOLERANCE = 0.25  # of the probability mass, on average: rounding moves a little, and a fault moves most

_TEXT = (
    "The ferry to Hiiumaa left Rohuküla at 6:30, and Captain Zyxwell's crew of 14 reached Heltermaa by eight. 船很快。"
)
_TRACED = [("Who sailed?", _TEXT), ("When did the ferry leave Rohuküla?", _TEXT[:60])]
_CHECKED = [
    [("Where?", "Tartu")],
    [("How many people were in Zyxwell's crew?", _TEXT * 3)],
    [("Who?", _TEXT[30:]), ("Where did the ferry go on that cold morning?", _TEXT * 2), ("When?", _TEXT[:41])],
]


class _Logits(nn.Module):
    """The model with plain tensors in and out."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(**dict(zip(self.names, inputs, strict=True)), return_dict=True)
        return output.start_logits, output.end_logits


def export(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: str | os.PathLike[str], *, int8: bool = False
) -> None:
    """Write `model.onnx`, `tokenizer.json` and `export.json` into a new folder, or nothing if the check fails."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ValueError(
            f'{type(tokenizer).__name__} runs only in Python, so it cannot be exported. Use the "torch" back end.'
        )
    cutter, config = cutter_for(model, tokenizer), model.eval().config
    answers = {
        "max_answer_len": getattr(config, "max_answer_len", DEFAULT_ANSWER_LEN),
        "null_score_diff_threshold": getattr(config, "null_score_diff_threshold", 0.0),
    }
    is_reader = cutter.whole_words
    if is_reader:
        answers["max_seq_len"] = config.max_seq_len
    settings = {
        "format_version": EXPORT_VERSION,
        "model_type": config.model_type,
        "int8": int8,
        "row_by_row": is_reader,
        "disabled_optimizers": SLOW_FUSIONS,
    }
    with new_folder(folder) as draft:
        path = draft / MODEL_FILE
        graph = _trace(for_export(model), _batch(cutter, _TRACED[:1] if is_reader else _TRACED)[1], path)
        if is_reader:
            fill_in_scans(graph)
            simplify(graph)
        for is_quantized in (False, True)[: 1 + int8]:
            if is_quantized:
                graph = quantize(graph, path, by_channel=not is_reader)
            _save(graph, path, row_by_row=is_reader)
            _check(model, cutter, path, int8=is_quantized)
        plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        plain.no_padding()
        plain.no_truncation()
        plain.save(str(draft / "tokenizer.json"), pretty=False)
        write_text(
            draft / SETTINGS_FILE, json.dumps(settings | {"windows": cutter.settings, "answers": answers}, indent=2)
        )


def _batch(cutter: WindowCutter, pairs: list[tuple[str, str]]) -> tuple[list[Window], Batch]:
    windows = [next(cutter.cut(*pair)) for pair in pairs]
    inputs = cutter.pad([cutter.inputs(window, context) for window, (_, context) in zip(windows, pairs, strict=True)])
    return windows, {"input_ids": inputs["input_ids"]} | inputs


def _trace(model: nn.Module, inputs: Batch, path: Path) -> onnx.ModelProto:
    """Traced with one row, the graph is for one row."""
    names, axes = list(inputs), {1: "tokens"} if len(inputs["input_ids"]) == 1 else {0: "batch", 1: "tokens"}
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer's general cautions; `_check` finds out whether they apply
        torch.onnx.export(
            _Logits(model, names).eval(),
            tuple(torch.from_numpy(array) for array in inputs.values()),
            str(path),
            input_names=names,
            output_names=_OUTPUTS,
            dynamic_axes=dict.fromkeys(names + _OUTPUTS, axes),
            opset_version=_OPSET,
            dynamo=False,  # the newer exporter unrolls recurrent layers at a fixed length
        )
    return onnx.load(path)


def _save(graph: onnx.ModelProto, path: Path, *, row_by_row: bool) -> None:
    if row_by_row:
        graph = copy.deepcopy(graph)
        loop_over_rows(graph)
    path.write_bytes(graph.SerializeToString())


def _check(model: PreTrainedModel, cutter: WindowCutter, path: Path, *, int8: bool) -> None:
    session, gaps = open_session(path, disabled_optimizers=SLOW_FUSIONS), []
    for pairs in _CHECKED:
        windows, inputs = _batch(cutter, pairs)
        try:
            exported = session.run(None, inputs)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ValueError(f"The export does not run at other shapes, so nothing was written: {error}") from error
        expected = TorchRun(model)(inputs)
        for row, window in enumerate(windows):
            ours, theirs = (window_probabilities(window, start[row], end[row]) for start, end in (exported, expected))
            gaps.append(np.abs(ours - theirs).sum(axis=1).max() / 2)
    gap, allowed = (np.mean(gaps), _INT8_TOLERANCE) if int8 else (np.max(gaps), _TOLERANCE)
    if gap > allowed:
        advice = "Export without --int8." if int8 else "Report this with your versions of torch and onnxruntime."
        raise ValueError(
            f"The export's probabilities differ from PyTorch's by {gap:.3g}, so nothing was written. {advice}"
        )
