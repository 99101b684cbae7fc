"""`hf_mrc.pipeline`, which builds the command line's pipelines too."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from hf_mrc.answering.answerer import Answerer
from hf_mrc.answering.options import OptionArguments, Options, check_for_one_reader
from hf_mrc.backends.threads import check_threads
from hf_mrc.checkpoints.bundle import DEFAULT_READER
from hf_mrc.pipelines.engines import BACKENDS, Backend, ModelSource, default_backend, load_engine, names_an_export
from hf_mrc.pipelines.interface import AnswersQuestions
from hf_mrc.pipelines.languages import AnswererByScript
from hf_mrc.pipelines.onnx_reader import OnnxReader

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedTokenizerBase
    from typing_extensions import Unpack


def pipeline(
    model: ModelSource | None = None,
    *,
    assistant_model: ModelSource | None = None,
    backend: Backend | None = None,
    num_threads: int | None = None,
    tokenizer: PreTrainedTokenizerBase | None = None,
    device: torch.device | str | int | None = None,
    **defaults: Unpack[OptionArguments],
) -> AnswersQuestions:
    """A question-answering pipeline, the same on every version of Transformers.

    Args:
        model: A bundled name, a folder, a Hub id, an export or a loaded model. By default, each question goes to
            `"fusionnet"` or, if it is in Chinese, to `"fusionnet-zh"`.
        assistant_model: A fast reader that picks the sentences which `model` reads.
        backend: `"torch"`, `"onnx"` or `"int8"`. By default a bundled reader runs in int8, and any other model in
            PyTorch. A `device` or a `tokenizer` gives PyTorch too.
        num_threads: The threads that one call may use. By default, `OMP_NUM_THREADS` or the process's cores.
        tokenizer: For a loaded model that did not come from a folder with its tokenizer.
        device: Where PyTorch runs. By default the CPU, or where a loaded model already is.
        **defaults: Defaults for each call, such as `top_k`. `QuestionAnsweringPipeline` lists them.

    Returns:
        A `QuestionAnsweringPipeline` for PyTorch, and otherwise an `OnnxReader`. Both are called in the same way.
    """
    if backend is not None and backend not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {backend!r}.")
    if model == "question-answering":
        raise ValueError("hf_mrc.pipeline takes a model, not a task. Leave the task out.")
    check_threads(num_threads)
    options = Options().updated(defaults)
    if assistant_model is None:
        check_for_one_reader(options)

    by_script = model is None and tokenizer is None
    model = DEFAULT_READER if model is None else model
    if backend is None and (device is not None or tokenizer is not None):
        backend = "torch"
    main_backend = backend or default_backend(model)
    in_pytorch = main_backend == "torch" and not names_an_export(model)
    if not in_pytorch and device is not None and str(device) not in ("cpu", "-1"):
        raise ValueError(f'Exports run on the CPU. For the device {device}, use backend="torch" and a checkpoint.')

    assistant = None
    if assistant_model is not None:
        assistant = load_engine(assistant_model, backend or default_backend(assistant_model), num_threads)

    if in_pytorch:
        from hf_mrc.checkpoints.loading import model_and_tokenizer
        from hf_mrc.pipelines.question_answering import QuestionAnsweringPipeline

        network, tokenizer = model_and_tokenizer(model, tokenizer)
        if device is None and getattr(network, "hf_device_map", None) is None:
            device = network.device  # "meta", for a model that is offloaded
        return QuestionAnsweringPipeline(
            network,
            tokenizer,
            assistant_model=assistant,
            num_threads=num_threads,
            choose_by_script=by_script,
            device=device,
            **defaults,
        )

    load = partial(load_engine, backend=main_backend, num_threads=num_threads, tokenizer=tokenizer)
    if by_script:
        return OnnxReader(AnswererByScript(load, assistant), **defaults)
    checkpoint = model if isinstance(model, str | os.PathLike) else None
    return OnnxReader(Answerer(load(model), assistant), checkpoint=checkpoint, **defaults)
