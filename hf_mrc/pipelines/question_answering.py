"""The `question-answering` task of Transformers, for any model with such a head."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.pipelines.base import ChunkPipeline

from hf_mrc.answering.answerer import Answerer
from hf_mrc.answering.calls import INPUT_NAMES, Pair, read_call
from hf_mrc.answering.engine import Engine
from hf_mrc.answering.options import OPTION_NAMES, Options
from hf_mrc.backends.threads import check_threads
from hf_mrc.checkpoints.bundle import DEFAULT_READER, pretrained
from hf_mrc.pipelines.engines import ModelSource, load_engine, torch_engine
from hf_mrc.pipelines.interface import AnswersQuestions, Call, Result, Sample, shaped
from hf_mrc.pipelines.languages import AnswererByScript
from hf_mrc.text.tags import TAG_INPUTS

_STEPS = ("_sanitize_parameters", "preprocess", "forward", "_forward", "postprocess")
_MODEL_INPUTS = ("input_ids", "attention_mask", "token_type_ids", *TAG_INPUTS)
_FOR_WINDOWS = ("max_seq_len", "doc_stride", "max_question_len")
_FOR_ANSWERS = ("top_k", "max_answer_len", "handle_impossible_answer", "null_score_diff_threshold", "align_to_words")
# What `transformers.pipeline` may hand on to any pipeline, in one version or another.
_FROM_THE_FACTORY = ("dtype", "torch_dtype", "framework", "modelcard", "args_parser", "local_files_only")
_pending_defaults: set[str] = set()


def default_model() -> str:
    """The folder that `transformers.pipeline` loads when no model is named.

    It does not tell the pipeline that the model is its default. So the path is spelled as no user would spell it, and
    the next pipeline that is made from that path takes it as the default.
    """
    folder = os.path.join(pretrained(DEFAULT_READER), os.curdir)
    _pending_defaults.add(folder)
    return folder


class QuestionAnsweringPipeline(AnswersQuestions, ChunkPipeline):
    """Finds the span of a context that answers a question.

    Call it with `question=` and `context=`, two strings, a dict, lists of those, a generator or a `Dataset`. Each
    answer is a dict of `score`, `start`, `end` and `answer`. A context may be `hf_mrc.Documents`.

    Args:
        assistant_model: A fast reader that picks the sentences which `model` reads.
        num_threads: The threads that PyTorch uses.
        choose_by_script: `model` is the default English reader, and Chinese questions go to the Chinese one.

    These may be given when it is made or when it is called:

    Args:
        top_k: How many answers to give for each question. Above 1, they come as a list.
        max_answer_len: The longest answer: 15 tokens, or for an hf-mrc reader the words that its config says.
        max_seq_len: The tokens in a window: 384, or for an hf-mrc reader what its config says.
        doc_stride: The tokens that neighbouring windows share, 128 by default.
        max_question_len: The tokens of the question that are kept, 64 by default.
        handle_impossible_answer: Let the empty answer compete. By default it does only for `Documents`.
        null_score_diff_threshold: How far the empty answer's logits must lead the best span's for it to win.
        align_to_words: Answer in whole words.
        batch_size: The most windows that the model reads at once.
        passages: How many passages of `Documents` to read, or `"all"`.
        assistant_confidence_threshold: The assistant's own answer stands where its score is at least this.
        always_list: Give a list of results even for one question.
    """

    tokenizer: Any
    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor = _load_feature_extractor = _load_video_processor = _load_processor

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase | None = None,
        *,
        assistant_model: ModelSource | Engine | None = None,
        num_threads: int | None = None,
        choose_by_script: bool = False,
        **kwargs: Any,
    ) -> None:
        if tokenizer is None:
            raise ValueError("Question answering needs the model's tokenizer. Pass tokenizer=... as well.")
        check_threads(num_threads)
        engine = torch_engine(model, tokenizer, num_threads)
        kwargs.setdefault("task", "question-answering")
        super().__init__(model=model, tokenizer=tokenizer, **kwargs)  # type: ignore[arg-type]
        self.options, self.num_threads = Options().updated(_among(kwargs, OPTION_NAMES)), num_threads
        assistant = None if assistant_model is None else load_engine(assistant_model, "torch", num_threads)
        self._answerer: Answerer | AnswererByScript = Answerer(engine, assistant)
        if (path := getattr(model, "name_or_path", "")) in _pending_defaults or choose_by_script:
            _pending_defaults.discard(path)
            load = partial(load_engine, backend="torch", num_threads=num_threads, device=self.device)
            self._answerer = AnswererByScript(load, assistant, {DEFAULT_READER: engine})
        self._built_from = model, tokenizer

    @property
    def answerer(self) -> Answerer | AnswererByScript:
        """It is built again if the program has replaced `model` or `tokenizer`."""
        model, tokenizer = self._built_from
        if self.model is not model or self.tokenizer is not tokenizer:
            engine = torch_engine(self.model, self.tokenizer, self.num_threads)
            self._answerer = Answerer(engine, self._answerer.assistant)
            self._built_from = self.model, self.tokenizer
        return self._answerer

    # The same work as three steps, for subclasses and for code that drives a pipeline through Transformers' interface.

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        given = {name: value for name, value in kwargs.items() if name not in _FROM_THE_FACTORY}
        Options().updated(given)
        return _among(given, _FOR_WINDOWS), {}, _among(given, _FOR_ANSWERS)

    def preprocess(self, example: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:  # type: ignore[override]
        """An item for each window: the model's inputs as tensors, the `example`, the `window` and `is_last`."""
        ((question, context),), options = read_call((example,), kwargs, self.options)
        sample, cutter = Sample(question, str(context)), self.engine.cutter
        windows = list(self.engine.windows(question, sample.context_text, options))
        for window in windows:
            batch = cutter.pad([cutter.inputs(window, sample.context_text)])
            tensors = {name: torch.from_numpy(array) for name, array in batch.items()}
            yield {"example": sample, "window": window, "is_last": window is windows[-1], **tensors}

    def _forward(self, inputs: dict[str, Any], **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """The item with its `start` and `end` logits, [1, tokens]."""
        start, end = self.engine.run({name: each.cpu().numpy() for name, each in _among(inputs, _MODEL_INPUTS).items()})
        return {**inputs, "start": torch.tensor(start), "end": torch.tensor(end)}

    def postprocess(self, model_outputs: list[dict[str, Any]], **kwargs: Any) -> Result:  # type: ignore[override]
        options = self.options.updated(kwargs)
        example = model_outputs[0]["example"]
        decoder = self.engine.decoder(example.question_text, example.context_text, options)
        for output in model_outputs:
            decoder.add(output["window"], *(output[side][0].float().numpy() for side in ("start", "end")))
        return shaped(self.engine.answers(decoder, options), options)

    def _read_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        """A subclass that changes a step is run through the steps, a window at a time, with its own arguments."""
        ours = QuestionAnsweringPipeline
        if all(getattr(type(self), name) is getattr(ours, name) and name not in vars(self) for name in _STEPS):
            return super()._read_call(args, kwargs)
        inputs = _among(kwargs, (*INPUT_NAMES, "always_list"))
        pairs, options = read_call(args, inputs, self.options)
        given = self._sanitize_parameters(**{name: value for name, value in kwargs.items() if name not in inputs})
        defaults = self._preprocess_params, self._forward_params, self._postprocess_params
        parameters = [default | extra for default, extra in zip(defaults, given, strict=True)]
        return Call(pairs, options, (self.run_single(self._sample(pair), *parameters) for pair in pairs))

    def _sample(self, pair: Pair) -> Sample:
        question, context = pair
        if not isinstance(context, str) or self.answerer.assistant:
            raise ValueError(
                f"{type(self).__name__} changes a step of the pipeline, and the steps take one text and one model. "
                "For Documents or an assistant_model, override __call__ instead."
            )
        return Sample(question, context)


def _among(given: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: given[name] for name in names if name in given}
