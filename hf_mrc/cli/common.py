"""What several commands share: their model flags, loading, and text that is safe to show."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hf_mrc.answering.calls import Options
    from hf_mrc.answering.engine import Engine

MODEL_HELP = "a bundled reader (fusionnet, qanet, rnet, fusionnet-zh), a folder or a Hub id"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    """The text without line breaks, or control codes that a terminal would obey."""
    return _CONTROL.sub("\ufffd", re.sub(r"\s+", " ", text))


def note(message: str) -> None:
    print(f"hf-mrc: {one_line(message)}", file=sys.stderr)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help=f"{MODEL_HELP} (default: fusionnet, or fusionnet-zh for Chinese)")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--allow-no-answer", action="store_true", help="let the empty answer compete")
    parser.add_argument(
        "--max-answer-len", type=positive, metavar="N", help="the longest answer (default: the model's)"
    )
    parser.add_argument("--max-seq-len", type=positive, metavar="N", help="the tokens in a window (default: 384)")
    parser.add_argument("--doc-stride", type=int, metavar="N", help="the tokens that windows share (default: 128)")
    parser.add_argument("--batch-size", type=positive, default=16, metavar="N", help="windows at once (default: 16)")


def reading_options(args: argparse.Namespace, **more: Any) -> Options:
    from hf_mrc.answering.calls import Options

    given = {name: getattr(args, name) for name in ("max_answer_len", "max_seq_len", "doc_stride", "batch_size")}
    return Options().updated(given | {"handle_impossible_answer": args.allow_no_answer} | more)


def choose_model(name: str | None, contexts: Iterable[str]) -> str:
    """The model that was asked for, or the bundled reader for the language of these texts."""
    from hf_mrc.hub.bundle import default_reader

    return name or default_reader(contexts)


def quiet_transformers() -> None:
    """Keep Transformers' progress bars and advice off the terminal; our errors say what matters."""
    from huggingface_hub import logging as hub_logging
    from transformers.utils import logging

    hub_logging.set_verbosity_error()
    logging.set_verbosity_error()
    logging.disable_progress_bar()


def load_engine(name: str) -> Engine:
    from hf_mrc.answering.onnx_reader import OnnxReader, is_export

    if is_export(name):
        return OnnxReader(name).engine
    quiet_transformers()
    from hf_mrc.hub.loading import load_checkpoint
    from hf_mrc.pipelines.question_answering import QuestionAnsweringPipeline

    return QuestionAnsweringPipeline(*load_checkpoint(name), device="cpu").engine


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any long work, an output that could not be written or that would replace an input."""
    if output.is_dir():
        raise ValueError(f"{output} is a folder. Give --output the name of a file.")
    if any(output.exists() and path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also the input. Give --output another name.")
    nearest = next(folder for folder in output.absolute().parents if folder.exists())
    if not output.exists() and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ValueError(
            f"{output} cannot be written, because {nearest} is not a writable folder. Choose another place."
        )


def progress(iterable: Iterable[Any] | None = None, **options: Any) -> Any:
    """A bar on standard error, shown only on a terminal and only once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(iterable, disable=None, delay=1, leave=False, **options)
