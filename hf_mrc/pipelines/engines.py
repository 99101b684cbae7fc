"""An engine on any back end, from whatever names a model. PyTorch is imported only where it is needed."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal, get_args

from hf_mrc.answering.engine import Engine
from hf_mrc.answering.interface import AnswersQuestions
from hf_mrc.backends.onnx import is_export
from hf_mrc.checkpoints.bundle import is_bundled
from hf_mrc.checkpoints.exports import bundled_export, cached_export
from hf_mrc.pipelines.onnx_reader import OnnxReader

if TYPE_CHECKING:
    from torch import nn
    from transformers import PreTrainedTokenizerBase

    ModelSource = str | os.PathLike[str] | nn.Module | AnswersQuestions
else:
    ModelSource = object

Backend = Literal["torch", "onnx", "int8"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)


def load_engine(model: ModelSource, backend: Backend, num_threads: int | None = None) -> Engine:
    """A pipeline or an export runs as it is, whatever the `backend`."""
    if isinstance(model, AnswersQuestions):
        return model.engine
    if backend != "torch" or names_an_export(model):
        return load_onnx(model, backend, num_threads).engine
    from hf_mrc.backends.cutters import cutter_for
    from hf_mrc.backends.pytorch import TorchRun
    from hf_mrc.checkpoints.loading import model_and_tokenizer

    network, tokenizer = model_and_tokenizer(model)
    return Engine(cutter_for(network, tokenizer), TorchRun(network.eval(), num_threads), network.config)


def load_onnx(
    model: ModelSource, backend: Backend, num_threads: int | None, tokenizer: PreTrainedTokenizerBase | None = None
) -> OnnxReader:
    if isinstance(model, str | os.PathLike) and is_export(model):
        return OnnxReader(model, num_threads)
    if isinstance(model, str) and is_bundled(model) and tokenizer is None:
        return OnnxReader(bundled_export(model, int8=backend == "int8"), num_threads)
    from hf_mrc.checkpoints.loading import model_and_tokenizer

    return OnnxReader(cached_export(*model_and_tokenizer(model, tokenizer), int8=backend == "int8"), num_threads)


def names_an_export(model: ModelSource) -> bool:
    return isinstance(model, str | os.PathLike) and is_export(model)
