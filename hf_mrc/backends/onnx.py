"""Running an exported graph with ONNX Runtime. This imports neither PyTorch nor Transformers."""

from __future__ import annotations

import importlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from hf_mrc.backends.threads import allowed_threads
from hf_mrc.text.tokens import Floats
from hf_mrc.text.windows import Batch

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

SETTINGS_FILE, MODEL_FILE = "export.json", "model.onnx"


def import_runtime(module: str = "onnxruntime") -> ModuleType:
    """Import ONNX Runtime, or one of its modules, with its telemetry off. Nothing else in the package imports it."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # the import itself would start it
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the program has imported it already
    return importlib.import_module(module)


def is_export(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(folder) / SETTINGS_FILE)


class OnnxRun:
    """A graph as a function from a batch to its logits. It is pickled as its path.

    A graph that reads `row_by_row` is too small to share a row among threads, so each thread takes rows of its own.
    """

    def __init__(
        self, path: Path, num_threads: int | None, row_by_row: bool, disabled_optimizers: Sequence[str]
    ) -> None:
        self._arguments = path, num_threads, row_by_row, disabled_optimizers
        self._row_threads = (num_threads or allowed_threads() or os.cpu_count() or 1) if row_by_row else 1
        self._session = open_session(path, 1 if row_by_row else num_threads, disabled_optimizers)

    def __call__(self, inputs: Batch) -> tuple[Floats, Floats]:
        count = len(inputs["input_ids"])
        if min(count, self._row_threads) == 1:
            start, end = self._session.run(None, inputs)
            return start, end
        rows = [{name: array[row : row + 1] for name, array in inputs.items()} for row in range(count)]
        with ThreadPoolExecutor(min(count, self._row_threads)) as pool:
            starts, ends = zip(*pool.map(self, rows), strict=True)
        return np.concatenate(starts), np.concatenate(ends)

    def __reduce__(self) -> tuple[type[OnnxRun], tuple[Path, int | None, bool, Sequence[str]]]:
        return OnnxRun, self._arguments


def open_session(
    path: Path, num_threads: int | None = None, disabled_optimizers: Sequence[str] = ()
) -> InferenceSession:
    return import_runtime().InferenceSession(
        str(path),
        session_options(num_threads),
        providers=["CPUExecutionProvider"],
        disabled_optimizers=disabled_optimizers,
    )


def session_options(num_threads: int | None) -> SessionOptions:
    options = import_runtime().SessionOptions()
    options.intra_op_num_threads = num_threads or allowed_threads() or 0
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it plans memory for each new shape, and shapes seldom come again
    return options
