"""Loading a model on a backend. PyTorch is imported only where it is needed."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from hf_mrc.answering.engine import Engine
from hf_mrc.backends.export_format import is_export
from hf_mrc.backends.onnx import open_export
from hf_mrc.checkpoints.bundle import is_bundled
from hf_mrc.checkpoints.exports import cached_export, export_by_name
from hf_mrc.pipelines.interface import AnswersQuestions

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
    if isinstance(model, str | os.PathLike):
        if is_export(model):
            return Engine(*open_export(model, num_threads))
        if backend != "torch" and tokenizer is None:
            return _open_cached(partial(export_by_name, os.fspath(model), int8=backend == "int8"), num_threads)

    from hf_mrc.checkpoints.loading import model_and_tokenizer

    network, tokenizer = model_and_tokenizer(model, tokenizer)
    if backend != "torch":
        return _open_cached(partial(cached_export, network, tokenizer, int8=backend == "int8"), num_threads)
    return torch_engine(network if device is None else network.to(device), tokenizer, num_threads)


def _open_cached(find_or_make: Callable[[], Path], num_threads: int | None) -> Engine:
    """Open an export of the cache. Another process may remove it after it was found, and then it is made again."""
    folder = find_or_make()  # an error in exporting is not worth a second try
    try:
        return Engine(*open_export(folder, num_threads))
    except (FileNotFoundError, ValueError):
        return Engine(*open_export(find_or_make(), num_threads))


def torch_engine(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, num_threads: int | None) -> Engine:
    from hf_mrc.backends.cutters import cutter_for
    from hf_mrc.backends.pytorch import TorchRun

    return Engine(cutter_for(model, tokenizer), TorchRun(model.eval(), num_threads), model.config)
