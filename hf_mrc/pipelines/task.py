"""Giving Transformers the question-answering task back, where it has dropped it."""

from __future__ import annotations

from typing import Any

from transformers import AutoModelForQuestionAnswering, pipelines

from hf_mrc.checkpoints.bundle import DEFAULT_READER
from hf_mrc.compat import restore_task
from hf_mrc.pipelines.question_answering import QuestionAnsweringPipeline, default_model

TASK = "question-answering"


class _DefaultModel(dict[str, Any]):
    """The task's entry for its default model. The bundled reader is unpacked only when someone asks for it."""

    def __getitem__(self, key: str) -> tuple[str, str]:
        return default_model(), "main"


def register_task() -> None:
    if TASK not in pipelines.PIPELINE_REGISTRY.get_supported_tasks():
        default = _DefaultModel(model=(DEFAULT_READER, "main"))
        restore_task(
            TASK, QuestionAnsweringPipeline, pt_model=AutoModelForQuestionAnswering, default=default, type="text"
        )
