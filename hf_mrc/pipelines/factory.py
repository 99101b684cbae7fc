"""`hf_mrc.pipeline`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hf_mrc.answering.answerer import Answerer
from hf_mrc.answering.interface import AnswersQuestions
from hf_mrc.answering.options import OptionArguments, Options
from hf_mrc.backends.threads import check_threads
from hf_mrc.checkpoints.bundle import DEFAULT_READER
from hf_mrc.pipelines.engines import BACKENDS, Backend, ModelSource, load_engine, load_onnx, names_an_export

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedTokenizerBase
    from typing_extensions import Unpack


def pipeline(
    model: ModelSource | None = None,
    *,
    assistant_model: ModelSource | None = None,
    backend: Backend = "torch",
    num_threads: int | None = None,
    tokenizer: PreTrainedTokenizerBase | None = None,
    device: torch.device | str | int | None = None,
    **defaults: Unpack[OptionArguments],
) -> AnswersQuestions:
    """A question-answering pipeline, the same on every version of Transformers.

    Args:
        model: A bundled name, a folder, a Hub id, an export or a loaded model. By default, `"fusionnet"`.
        assistant_model: A fast reader that picks the sentences which `model` reads.
        backend: `"torch"`, `"onnx"` or `"int8"`. For the last two, an export is made on first use and cached.
        num_threads: The threads that one call may use. By default, `OMP_NUM_THREADS` or the process's cores.
        tokenizer: For a loaded model that did not come from a folder with its tokenizer.
        device: Where PyTorch runs. By default the CPU, or where a loaded model already is.
        **defaults: Defaults for each call, such as `top_k`. `QuestionAnsweringPipeline` lists them.

    Returns:
        A `QuestionAnsweringPipeline` for PyTorch, and otherwise an `OnnxReader`. Both are called in the same way.
    """
    if backend not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {backend!r}.")
    if model == "question-answering":
        raise ValueError("hf_mrc.pipeline takes a model, not a task. Leave the task out.")
    check_threads(num_threads)
    options, model = Options().updated(defaults), DEFAULT_READER if model is None else model
    if options.assistant_confidence_threshold is not None and assistant_model is None:
        raise ValueError("assistant_confidence_threshold needs an assistant_model. Give one, or leave it out.")

    ask: AnswersQuestions
    if backend == "torch" and not names_an_export(model):
        ask = _in_pytorch(model, tokenizer, device, num_threads)
    elif device is not None and str(device) not in ("cpu", "-1"):
        raise ValueError(f'Exports run on the CPU. For the device {device}, use backend="torch" and a checkpoint.')
    else:
        ask = load_onnx(model, backend, num_threads, tokenizer)
    assistant = None if assistant_model is None else load_engine(assistant_model, backend, num_threads)
    ask.answerer, ask.options = Answerer(ask.engine, assistant), options
    return ask


def _in_pytorch(
    model: ModelSource,
    tokenizer: PreTrainedTokenizerBase | None,
    device: torch.device | str | int | None,
    num_threads: int | None,
) -> AnswersQuestions:
    from hf_mrc.checkpoints.loading import model_and_tokenizer
    from hf_mrc.pipelines.question_answering import QuestionAnsweringPipeline

    network, tokenizer = model_and_tokenizer(model, tokenizer)
    if device is None and getattr(network, "hf_device_map", None) is None:
        device = network.device  # "meta", for a model that is offloaded
    return QuestionAnsweringPipeline(network, tokenizer, device=device, num_threads=num_threads)
