"""Answering from an exported folder with ONNX Runtime. This imports neither PyTorch nor Transformers."""

from __future__ import annotations

import json
import os
from pathlib import Path
from types import SimpleNamespace

from tokenizers import Tokenizer

from hf_mrc.answering.answerer import Answerer
from hf_mrc.answering.engine import Engine
from hf_mrc.answering.interface import AnswersQuestions
from hf_mrc.answering.options import Options
from hf_mrc.backends.onnx import MODEL_FILE, SETTINGS_FILE, OnnxRun, is_export
from hf_mrc.backends.threads import check_threads
from hf_mrc.format_versions import EXPORT_VERSION, NewerFormatError, check_format
from hf_mrc.text.tags import Tagger
from hf_mrc.text.windows import WindowCutter


class OnnxReader(AnswersQuestions):
    """Called like `QuestionAnsweringPipeline`, whose windows and decoder it shares.

    Args:
        folder: What `hf-mrc export` wrote.
        num_threads: The threads that one call may use. By default, `OMP_NUM_THREADS` or the process's cores.
    """

    task = "question-answering"

    def __init__(self, folder: str | os.PathLike[str], num_threads: int | None = None) -> None:
        check_threads(num_threads)
        path = Path(folder)
        if not is_export(path):
            raise FileNotFoundError(f"{folder} has no {SETTINGS_FILE}. Make the folder with `hf-mrc export MODEL DIR`.")
        try:
            settings = json.loads((path / SETTINGS_FILE).read_bytes())
            check_format(settings["format_version"], "export", EXPORT_VERSION)
            row_by_row, disabled = settings.get("row_by_row", False), settings.get("disabled_optimizers", [])
            run = OnnxRun(path.resolve() / MODEL_FILE, num_threads, row_by_row, disabled)
            tokenizer = Tokenizer.from_file(str(path / "tokenizer.json"))
            windows, answers = settings["windows"], SimpleNamespace(**settings["answers"])
        except (ImportError, NewerFormatError):
            raise
        except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions
            raise ValueError(f"{folder} is damaged or incomplete ({str(error)[:200]}). Export it again.") from error
        cutter = WindowCutter(tokenizer, **windows | {"tagger": windows["tagger"] and Tagger(windows["tagger"])})
        self.answerer, self.options = Answerer(Engine(cutter, run, answers)), Options()
