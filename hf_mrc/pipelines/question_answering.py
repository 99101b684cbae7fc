"""The `question-answering` task of Transformers, for any model with a fast tokenizer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from transformers.pipelines.base import ChunkPipeline

from hf_mrc.answering.calls import Options, read_call
from hf_mrc.answering.engine import Engine
from hf_mrc.answering.pytorch import run_model
from hf_mrc.text.windows import WindowCutter


class QuestionAnsweringPipeline(ChunkPipeline):
    """Finds the span of a context that answers a question.

    Call it with `question=` and `context=`, two strings, a dict, lists of those, a generator or a `Dataset`. Each
    answer is a dict of `score`, `start`, `end` and `answer`. These may be given when it is made or when it is called:

    Args:
        top_k: How many answers to give for each question. Above 1, they come as a list.
        max_answer_len: The longest answer: 15 tokens, or for an hf-mrc reader the words that its config says.
        max_seq_len: The tokens in a window, 384 by default.
        doc_stride: The tokens that neighbouring windows share, 128 by default.
        max_question_len: The tokens of the question that are kept, 64 by default.
        handle_impossible_answer: Let the empty answer compete.
        align_to_words: Answer in whole words.
        batch_size: How many windows the model reads at once.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor = _load_feature_extractor = _load_video_processor = _load_processor

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        if tokenizer is None:
            raise ValueError("Question answering needs the model's tokenizer. Pass tokenizer=... as well.")
        if "QuestionAnswering" not in " ".join(kind.__name__ for kind in type(model).__mro__):
            raise ValueError(
                f"{type(model).__name__} has no question-answering head. "
                "Load the model with AutoModelForQuestionAnswering."
            )
        kwargs.setdefault("task", "question-answering")
        super().__init__(model=model.eval(), tokenizer=tokenizer, **kwargs)
        self.options = Options().updated({**self._preprocess_params, "batch_size": self._batch_size})
        self.engine = Engine(WindowCutter.for_model(model, tokenizer), self._run, model.config)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.engine.call(args, kwargs, self.options)

    def _run(self, inputs: dict[str, Any]) -> tuple[Any, Any]:
        return run_model(self.model, inputs)

    # The same work as three steps, for code that drives a pipeline through Transformers' own interface.

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        given = {name: value for name, value in kwargs.items() if name not in _FROM_THE_FACTORY}
        Options().updated(given)
        return given, {}, given

    def preprocess(self, inputs: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:  # type: ignore[override]
        ((question, context),), options = read_call((inputs,), kwargs, self.options)
        return ({"window": window, "context": context} for window in self.engine.windows(question, context, options))

    def _forward(self, item: dict[str, Any], **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        cutter = self.engine.cutter
        start, end = self._run(cutter.pad([cutter.inputs(item["window"], item["context"])]))
        return item | {"start": start[0], "end": end[0]}

    def postprocess(self, outputs: list[dict[str, Any]], **kwargs: Any) -> Any:  # type: ignore[override]
        options = self.options.updated(kwargs)
        decoder = self.engine.decoder(outputs[0]["context"], options)
        for output in outputs:
            decoder.add(output["window"], output["start"], output["end"])
        return self.engine.result(decoder, options)


# What `transformers.pipeline` may hand on to any pipeline, in one version or another.
_FROM_THE_FACTORY = ("dtype", "torch_dtype", "framework", "modelcard", "args_parser", "local_files_only")
