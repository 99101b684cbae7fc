"""Comparing an export with the PyTorch model that it was made from."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from torch import nn

from hf_mrc.answering.spans import window_probabilities
from hf_mrc.backends.export_format import ExportSettings
from hf_mrc.backends.onnx import OnnxRun
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.exporting.samples import CHECKED, make_batch
from hf_mrc.text.windows import WindowCutter

# Both are shares of the probability mass that may move to other tokens.
_FLOAT_TOLERANCE = 1e-3  # in the worst window
_INT8_TOLERANCE = 0.25  # on average: rounding moves a little, and a fault moves most


def verify(folder: Path, model: nn.Module, cutter: WindowCutter) -> None:
    """Raise `ValueError` unless the export in this folder gives about the model's probabilities."""
    settings = ExportSettings.read(folder)
    gaps = _gaps(OnnxRun(folder, settings), TorchRun(model), cutter)
    if settings.int8:
        gap, tolerance, advice = np.mean(gaps), _INT8_TOLERANCE, "Export without --int8."
    else:
        gap, tolerance, advice = (
            np.max(gaps),
            _FLOAT_TOLERANCE,
            "Report this with your versions of torch and onnxruntime.",
        )
    if gap > tolerance:
        raise ValueError(
            f"The export's probabilities differ from PyTorch's by {gap:.3g}, so nothing was written. {advice}"
        )


def _gaps(exported: OnnxRun, original: TorchRun, cutter: WindowCutter) -> list[float]:
    """For each sample window, the share of the start's or the end's probability that has moved, whichever is more."""
    gaps = []
    for pairs in CHECKED:
        windows, inputs = make_batch(cutter, pairs)
        try:
            start, end = exported(inputs)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ValueError(f"The export does not run at other shapes, so nothing was written: {error}") from error
        expected_start, expected_end = original(inputs)
        for row, window in enumerate(windows):
            found = window_probabilities(window, start[row], end[row])
            expected = window_probabilities(window, expected_start[row], expected_end[row])
            gaps.append(np.abs(found - expected).sum(axis=1).max() / 2)
    return gaps
