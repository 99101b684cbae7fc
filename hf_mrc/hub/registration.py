"""Telling Transformers about our classes and, where it has dropped it, the question-answering task."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, pipelines

from hf_mrc.answering.pipeline import QuestionAnsweringPipeline
from hf_mrc.hub.architectures import ARCHITECTURES
from hf_mrc.hub.bundle import DEFAULT_READER, pretrained
from hf_mrc.text.tokenization import ReaderTokenizerFast

TASK = "question-answering"


class _DefaultModel(dict[str, Any]):
    """The task's entry for its default model. The bundled reader is unpacked only when someone asks for it."""

    def __getitem__(self, key: str) -> tuple[str, str]:
        return pretrained(DEFAULT_READER), "main"


@cache
def register() -> None:
    for name, classes in ARCHITECTURES.items():
        AutoConfig.register(name, classes.config, exist_ok=True)
        AutoModel.register(classes.config, classes.model, exist_ok=True)
        AutoModelForQuestionAnswering.register(classes.config, classes.for_question_answering, exist_ok=True)
        AutoTokenizer.register(classes.config, fast_tokenizer_class=ReaderTokenizerFast, exist_ok=True)

    if TASK not in pipelines.PIPELINE_REGISTRY.get_supported_tasks():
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
