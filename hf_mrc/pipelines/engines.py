"""Loading a model on a backend. PyTorch is imported only where it is needed."""

from __future__ import annotations

import json
import os
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Literal, get_args

from tokenizers import Tokenizer

from hf_mrc.answering.engine import Engine
from hf_mrc.backends.onnx import MODEL_FILE, SETTINGS_FILE, OnnxRun, is_export
from hf_mrc.checkpoints.bundle import is_bundled
from hf_mrc.format_versions import EXPORT_VERSION, NewerFormatError, check_format
from hf_mrc.pipelines.interface import AnswersQuestions
from hf_mrc.text.tags import Tagger
from hf_mrc.text.windows import WindowCutter

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    ModelSource = str | os.PathLike[str] | torch.nn.Module | AnswersQuestions
else:
    ModelSource = object

Backend = Literal["torch", "onnx", "int8"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)


def default_backend(model: ModelSource) -> Backend:
    """int8 for a bundled reader, and PyTorch for any other model."""
    return "int8" if isinstance(model, str) and is_bundled(model) else "torch"


def names_an_export(model: ModelSource) -> bool:
    return isinstance(model, str | os.PathLike) and is_export(model)


def load_engine(
    model: ModelSource | Engine,
    backend: Backend,
    num_threads: int | None = None,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    device: torch.device | None = None,
) -> Engine:
    """Load a model on a backend. An engine, a pipeline or an export runs as it is, whatever the `backend`."""
    if isinstance(model, Engine):
        return model
    if isinstance(model, AnswersQuestions):
        return model.engine
    is_name = isinstance(model, str | os.PathLike)
    if is_name and is_export(model):
        return open_export(model, num_threads)
    if backend != "torch" and is_name and tokenizer is None:
        from hf_mrc.checkpoints.exports import export_by_name

        return open_export(export_by_name(os.fspath(model), int8=backend == "int8"), num_threads)

    from hf_mrc.checkpoints.exports import cached_export
    from hf_mrc.checkpoints.loading import model_and_tokenizer

    network, tokenizer = model_and_tokenizer(model, tokenizer)
    if backend != "torch":
        return open_export(cached_export(network, tokenizer, int8=backend == "int8"), num_threads)
    return torch_engine(network if device is None else network.to(device), tokenizer, num_threads)


def torch_engine(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, num_threads: int | None) -> Engine:
    from hf_mrc.backends.cutters import cutter_for
    from hf_mrc.backends.pytorch import TorchRun

    return Engine(cutter_for(model, tokenizer), TorchRun(model.eval(), num_threads), model.config)


def open_export(folder: str | os.PathLike[str], num_threads: int | None = None) -> Engine:
    """Open what `hf-mrc export` wrote."""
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
    return Engine(cutter, run, answers)
