"""Answering from an exported folder with ONNX Runtime. This imports neither PyTorch nor Transformers."""

from __future__ import annotations

import json
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer

from hf_mrc.answering.calls import Options
from hf_mrc.answering.engine import Engine
from hf_mrc.text.layout import NewerFormatError, check_format
from hf_mrc.text.tags import Tagger
from hf_mrc.text.windows import WindowCutter

EXPORT_VERSION = 1
SETTINGS_FILE, MODEL_FILE = "export.json", "model.onnx"


def is_export(folder: str | os.PathLike[str]) -> bool:
    return (Path(folder) / SETTINGS_FILE).is_file()


class OnnxReader:
    """Called like `QuestionAnsweringPipeline`, whose windows and decoder it shares.

    Args:
        folder: What `hf-mrc export` wrote.
        num_threads: The threads that one call may use; by default, one for each core.
    """

    task = "question-answering"

    def __init__(self, folder: str | os.PathLike[str], num_threads: int | None = None) -> None:
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise ValueError(f"num_threads must be a positive integer or None, not {num_threads!r}.")
        path = Path(folder)
        if not is_export(path):
            raise FileNotFoundError(f"{folder} has no {SETTINGS_FILE}. Make the folder with `hf-mrc export MODEL DIR`.")
        try:
            settings = json.loads((path / SETTINGS_FILE).read_bytes())
            check_format(settings["format_version"], "export", EXPORT_VERSION)
            self._session = open_session(path / MODEL_FILE, num_threads)
            tokenizer = Tokenizer.from_file(str(path / "tokenizer.json"))
            windows, answers = settings["windows"], SimpleNamespace(**settings["answers"])
        except (ImportError, NewerFormatError):
            raise
        except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions
            raise ValueError(f"{folder} is damaged or incomplete ({str(error)[:200]}). Export it again.") from error
        cutter = WindowCutter(tokenizer, **windows | {"tagger": windows["tagger"] and Tagger(windows["tagger"])})
        self.engine = Engine(cutter, self._run, answers)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.engine.call(args, kwargs, Options())

    def _run(self, inputs: dict[str, Any]) -> Any:
        return self._session.run(None, inputs)


def open_session(path: Path, num_threads: int | None = None) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise ImportError("This needs ONNX Runtime. Install hf-mrc with its `onnx` extra.") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = num_threads or 0
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
