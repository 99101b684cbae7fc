"""The pipeline on ONNX Runtime. This imports neither PyTorch nor Transformers."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NoReturn

from hf_mrc.answering.answerer import Answerer
from hf_mrc.answering.engine import Engine
from hf_mrc.answering.options import OptionArguments, Options
from hf_mrc.backends.onnx import open_export
from hf_mrc.backends.threads import check_threads
from hf_mrc.pipelines.interface import AnswersQuestions
from hf_mrc.pipelines.languages import AnswererByScript

if TYPE_CHECKING:
    import torch
    from typing_extensions import Unpack

_NO_MODEL = (
    "This pipeline runs in ONNX Runtime, so it has no PyTorch model or tokenizer to get, replace or save. "
    'Make it with hf_mrc.pipeline(..., backend="torch").'
)


class OnnxReader(AnswersQuestions):
    """Called like `QuestionAnsweringPipeline`, whose windows and decoder it shares.

    Args:
        folder: What `hf-mrc export` wrote. `hf_mrc.pipeline` gives an answerer that it has loaded instead.
        num_threads: The threads that one call may use. By default, `OMP_NUM_THREADS` or the process's cores.
        checkpoint: The name of the model that was exported, where it is known. `explain` loads that.
        **defaults: Defaults for each call, such as `top_k`.
    """

    task = "question-answering"

    def __init__(
        self,
        folder: str | os.PathLike[str] | Answerer | AnswererByScript,
        num_threads: int | None = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
        **defaults: Unpack[OptionArguments],
    ) -> None:
        check_threads(num_threads)
        self.options, self.checkpoint = Options().updated(defaults), checkpoint
        if isinstance(folder, Answerer | AnswererByScript):
            self._answerer = folder
        else:
            self._answerer = Answerer(Engine(*open_export(folder, num_threads)))

    @property
    def answerer(self) -> Answerer | AnswererByScript:
        return self._answerer

    @property
    def device(self) -> torch.device:
        """The CPU, as a PyTorch pipeline would give it. Only this imports PyTorch."""
        import torch

        return torch.device("cpu")

    def _refuse(self, *replacement: object) -> NoReturn:
        raise AttributeError(_NO_MODEL)

    model = tokenizer = save_pretrained = push_to_hub = property(_refuse, _refuse)
