"""Giving Transformers the question-answering task back, where it has dropped it."""

from __future__ import annotations

import sys
from typing import Any

from transformers import AutoModelForQuestionAnswering, pipelines

from hf_mrc.hub.bundle import DEFAULT_READER, pretrained
from hf_mrc.pipelines.question_answering import QuestionAnsweringPipeline

TASK = "question-answering"


class _DefaultModel(dict[str, Any]):
    """The task's entry for its default model. The bundled reader is unpacked only when someone asks for it."""

    def __getitem__(self, key: str) -> tuple[str, str]:
        return pretrained(DEFAULT_READER), "main"


def register_task() -> None:
    if TASK in pipelines.PIPELINE_REGISTRY.get_supported_tasks():
        return
    getattr(pipelines, "REMOVED_TASKS", {}).pop(TASK, None)
    pipelines.PIPELINE_REGISTRY.register_pipeline(
        TASK,
        QuestionAnsweringPipeline,
        pt_model=AutoModelForQuestionAnswering,
        default=_DefaultModel(model=(DEFAULT_READER, "main")),
        type="text",
    )
    # With this mark, a saved pipeline would demand `trust_remote_code` ever after.
    delattr(QuestionAnsweringPipeline, "_registered_impl")
    # Programs also import the class by name.
    for module in (sys.modules["transformers"], pipelines):
        vars(module).setdefault("QuestionAnsweringPipeline", QuestionAnsweringPipeline)
