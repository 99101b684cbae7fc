"""What several commands share: their model flags, loading, and text that is safe to show."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_mrc.messages import one_line

if TYPE_CHECKING:
    from hf_mrc.answering.answerer import Answerer
    from hf_mrc.answering.engine import Engine
    from hf_mrc.answering.options import Options

MODEL_HELP = "a bundled reader (fusionnet, qanet, rnet, rnet-additive, fusionnet-zh), a folder or a Hub id"


def note(message: str) -> None:
    print(f"hf-mrc: {one_line(message)}", file=sys.stderr)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help=f"{MODEL_HELP} (default: fusionnet, or fusionnet-zh for Chinese)")


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="of the text files, such as cp1252 (default: detected)")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--assistant-model", metavar="MODEL", help="a fast reader that picks the sentences to read")
    parser.add_argument(
        "--assistant-confidence-threshold", type=float, metavar="SCORE", help="keep its own answer from this score up"
    )
    parser.add_argument(
        "--backend", choices=["torch", "onnx", "int8"], help="(default: onnx for a bundled reader, or else torch)"
    )
    parser.add_argument("--threads", type=positive, metavar="N", help="(default: OMP_NUM_THREADS, or all cores)")
    parser.add_argument("--allow-no-answer", action="store_true", help="let the empty answer compete")
    parser.add_argument(
        "--max-answer-len", type=positive, metavar="N", help="the longest answer (default: the model's)"
    )
    parser.add_argument(
        "--max-seq-len", type=positive, metavar="N", help="the tokens in a window (default: the reader's, or 384)"
    )
    parser.add_argument("--doc-stride", type=int, metavar="N", help="the tokens that windows share (default: 128)")
    parser.add_argument("--batch-size", type=positive, metavar="N", help="the most windows at once (default: 16)")
    add_encoding_argument(parser)


def reading_options(args: argparse.Namespace, **more: object) -> Options:
    from hf_mrc.answering.options import Options

    if args.assistant_confidence_threshold is not None and not args.assistant_model:
        raise ValueError("--assistant-confidence-threshold needs an --assistant-model. Give one, or leave it out.")
    names = ("max_answer_len", "max_seq_len", "doc_stride", "batch_size", "assistant_confidence_threshold")
    given = {name: getattr(args, name) for name in names}
    return Options().updated(given | {"handle_impossible_answer": args.allow_no_answer} | more)


def quiet_transformers() -> None:
    """Keep Transformers' progress bars and advice off the terminal, without importing it. Our errors say enough."""
    if "transformers" not in sys.modules:
        os.environ.update(TRANSFORMERS_VERBOSITY="error", HF_HUB_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1")
    else:
        from huggingface_hub import logging as hub_logging
        from transformers.utils import logging

        hub_logging.set_verbosity_error()
        logging.set_verbosity_error()
        logging.disable_progress_bar()


def load_answerer(args: argparse.Namespace, contexts: Iterable[str]) -> Answerer:
    """The models that were asked for, or the bundled reader for the language of these texts."""
    from hf_mrc.answering.answerer import Answerer
    from hf_mrc.checkpoints.bundle import default_reader, is_bundled
    from hf_mrc.pipelines.engines import load_engine

    def load(name: str) -> Engine:
        return load_engine(name, args.backend or ("onnx" if is_bundled(name) else "torch"), args.threads)

    quiet_transformers()
    main = load(args.model or default_reader(contexts))
    return Answerer(main, load(args.assistant_model) if args.assistant_model else None)


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any long work, an output that could not be written or that would replace an input."""
    target = output if output.exists() else output.resolve()  # as it will be written, though it holds `missing/..`
    if target.is_dir():
        raise ValueError(f"{output} is a folder. Give --output the name of a file.")
    if any(target.exists() and path.exists() and target.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also the input. Give --output another name.")
    nearest = next(folder for folder in target.absolute().parents if folder.exists())
    if not target.exists() and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ValueError(
            f"{output} cannot be written, because {nearest} is not a writable folder. Choose another place."
        )


def progress(iterable: Iterable[Any] | None = None, **options: Any) -> Any:
    """A bar on standard error, shown only on a terminal and only once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(iterable, disable=None, delay=1, leave=False, **options)
