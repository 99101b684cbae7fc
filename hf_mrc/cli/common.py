"""What several commands share: their model flags, loading, and text that is safe to show."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from hf_mrc.messages import one_line

if TYPE_CHECKING:
    from hf_mrc.answering.answerer import Answerer
    from hf_mrc.answering.options import Options
    from hf_mrc.pipelines.languages import AnswererByScript

MODEL_HELP = "a bundled reader (fusionnet, qanet, rnet, rnet-additive, fusionnet-zh), a folder or a Hub id"


def note(message: str) -> None:
    print(f"hf-mrc: {one_line(message)}", file=sys.stderr)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help=f"{MODEL_HELP} (default: fusionnet, or fusionnet-zh for a Chinese question)")


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="of the text files, such as cp1252 (default: detected)")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--assistant-model", metavar="MODEL", help="a fast reader that picks the sentences to read")
    parser.add_argument(
        "--assistant-confidence-threshold", type=float, metavar="SCORE", help="keep its own answer from this score up"
    )
    parser.add_argument(
        "--backend", choices=["torch", "onnx", "int8"], help="(default: int8 for a bundled reader, or else torch)"
    )
    parser.add_argument("--threads", type=positive, metavar="N", help="(default: OMP_NUM_THREADS, or all cores)")
    no_answer = parser.add_mutually_exclusive_group()
    no_answer.add_argument(
        "--allow-no-answer",
        dest="handle_impossible_answer",
        action="store_const",
        const=True,
        help="let the empty answer compete (the default for documents)",
    )
    no_answer.add_argument(
        "--always-answer",
        dest="handle_impossible_answer",
        action="store_const",
        const=False,
        help="give the best span, however unlikely",
    )
    parser.add_argument(
        "--null-score-diff-threshold",
        type=float,
        metavar="LOGITS",
        help="how far the empty answer must lead to win; higher refuses less (default: the model's, or 0)",
    )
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
    """The options of a call, from the flags of the same names."""
    from hf_mrc.answering.options import OPTION_NAMES, Options, check_for_one_reader

    options = Options().updated({name: value for name, value in vars(args).items() if name in OPTION_NAMES} | more)
    if not args.assistant_model:
        check_for_one_reader(options)
    return options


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


def load_answerer(args: argparse.Namespace) -> Answerer | AnswererByScript:
    """Load the models that the flags name, as `hf_mrc.pipeline` does."""
    from hf_mrc.pipelines.factory import pipeline

    quiet_transformers()
    model, assistant = args.model or None, args.assistant_model or None
    return pipeline(model, assistant_model=assistant, backend=args.backend, num_threads=args.threads).answerer


def progress(iterable: Iterable[Any] | None = None, **options: Any) -> Any:
    """A bar on standard error, shown only on a terminal and only once the work has taken a second."""
    if iterable is None:
        return closing(_LateBar(options))
    from tqdm import tqdm

    return tqdm(iterable, disable=None, delay=1, leave=False, **options)


class _LateBar:
    """Counts steps, and imports tqdm only once there is a bar to show. Most answers are quicker than that import."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options, self._started, self._steps = options, time.monotonic(), 0
        self._bar: Any = None

    def update(self) -> None:
        self._steps += 1
        if self._bar is not None:
            self._bar.update()
        elif time.monotonic() - self._started > 1:
            from tqdm import tqdm

            self._bar = tqdm(initial=self._steps, disable=None, leave=False, **self._options)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
