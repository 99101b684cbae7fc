"""Running an export with ONNX Runtime. This imports neither PyTorch nor Transformers."""

from __future__ import annotations

import importlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hf_mrc.backends.export_format import MODEL_FILE, SETTINGS_FILE, ExportSettings, is_export
from hf_mrc.backends.lazy_cutter import load_cutter
from hf_mrc.backends.threads import allowed_threads
from hf_mrc.format_versions import NewerFormatError
from hf_mrc.text.tags import Tagger
from hf_mrc.text.tokens import Floats
from hf_mrc.text.windows import Batch, WindowCutter

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

_SHORT_ROW = 512  # tokens; without an arena, a longer one waits for fresh pages of memory
_TABLE_TYPES = {"U8": "u1", "I32": "<i4", "F16": "<f2", "F32": "<f4"}


def import_runtime(module: str = "onnxruntime") -> ModuleType:
    """Import ONNX Runtime, or one of its modules, with its telemetry off. Nothing else in the package imports it."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # the import itself would start it
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the program has imported it already
    return importlib.import_module(module)


def open_export(
    folder: str | os.PathLike[str], num_threads: int | None = None
) -> tuple[WindowCutter, OnnxRun, SimpleNamespace]:
    """Load an export's window cutter, its graph and its settings for answers, which together make an `Engine`."""
    if not is_export(folder):
        raise FileNotFoundError(f"{folder} has no {SETTINGS_FILE}. Make the folder with `hf-mrc export MODEL DIR`.")
    path = Path(folder).resolve()
    with _reporting_damage(folder):
        settings = ExportSettings.read(path)
        run, tagger_name = OnnxRun(path, settings, num_threads), settings.windows["tagger"]
    tagger = Tagger(tagger_name) if tagger_name else None  # its errors are about spaCy, not the folder
    with _reporting_damage(folder):
        cutter = load_cutter(path / settings.tokenizer, **settings.windows | {"tagger": tagger})
    return cutter, run, SimpleNamespace(**settings.answers)


@contextmanager
def _reporting_damage(folder: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (ImportError, NewerFormatError):
        raise
    except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions
        raise ValueError(f"{folder} is damaged or incomplete ({str(error)[:200]}). Export it again.") from error


class OnnxRun:
    """An export's graph as a function from a batch to its logits. It is pickled as its path.

    A graph that reads `row_by_row` is too small to share a row among threads, so each thread runs rows of its own.
    Two threads on one session's memory arena are no faster than one. So while the main session is busy, short rows go
    to a spare one that has no arena.
    """

    def __init__(self, folder: Path, settings: ExportSettings, num_threads: int | None = None) -> None:
        self._folder, self._settings, self._num_threads = folder, settings, num_threads
        self.row_threads = (num_threads or allowed_threads() or os.cpu_count() or 1) if settings.row_by_row else None
        self._stamp = _stamp(folder / MODEL_FILE)
        self._session = open_session(folder, settings, session_options(1 if settings.row_by_row else num_threads))
        self._tables = map_tables(folder, settings)
        self._spare = self._session
        self._busy, self._spare_tried = threading.Lock(), threading.Lock()  # flags: no thread waits for either

    def __call__(self, inputs: Batch) -> tuple[Floats, Floats]:
        count = len(inputs["input_ids"])
        if count == 1 or not self._settings.single_row:
            start, end = self._run(inputs | self._tables)
            return start, end
        rows = ({name: array[row : row + 1] for name, array in inputs.items()} for row in range(count))
        starts, ends = zip(*map(self, rows), strict=True)
        return np.concatenate(starts), np.concatenate(ends)

    def _run(self, inputs: Batch) -> list[Floats]:
        if self._busy.acquire(blocking=False):
            try:
                return self._session.run(None, inputs)
            finally:
                self._busy.release()
        if not self._settings.row_by_row or inputs["input_ids"].shape[1] > _SHORT_ROW:
            return self._session.run(None, inputs)
        if self._spare_tried.acquire(blocking=False):
            self._open_spare()
        return self._spare.run(None, inputs)

    def _open_spare(self) -> None:
        """If the export has since been removed or replaced, the main session stands in."""
        options = session_options(num_threads=1)
        options.enable_cpu_mem_arena = False
        with suppress(Exception):  # ONNX Runtime raises plain exceptions
            session = open_session(self._folder, self._settings, options)
            if _stamp(self._folder / MODEL_FILE) == self._stamp:
                self._spare = session

    def __reduce__(self) -> tuple[type[OnnxRun], tuple[Path, ExportSettings, int | None]]:
        return OnnxRun, (self._folder, self._settings, self._num_threads)


def _stamp(path: Path) -> tuple[int, int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def map_tables(folder: Path, settings: ExportSettings) -> dict[str, NDArray[Any]]:
    """The word tables that a shipped graph takes as inputs, beside the batch."""
    return {name: _map_tensor(folder / file, name) for name, file in settings.tables.items()}


def _map_tensor(path: Path, name: str) -> NDArray[Any]:
    """Map one tensor of a safetensors file into memory. The library would copy it, and an answer reads few rows."""
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        entry = json.loads(file.read(header_size))[name]
    offset = 8 + header_size + entry["data_offsets"][0]
    return np.asarray(np.memmap(path, _TABLE_TYPES[entry["dtype"]], "r", offset, tuple(entry["shape"])))


def open_session(folder: Path, settings: ExportSettings, options: SessionOptions) -> InferenceSession:
    runtime = import_runtime()
    if settings.optimized:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return runtime.InferenceSession(
        str(folder / MODEL_FILE),
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=settings.disabled_optimizers,
    )


def session_options(num_threads: int | None) -> SessionOptions:
    options = import_runtime().SessionOptions()
    options.intra_op_num_threads = num_threads or allowed_threads() or 0
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it plans memory for each new shape, and shapes seldom come again
    return options
