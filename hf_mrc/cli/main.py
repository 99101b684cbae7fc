"""Parsing the command, and turning a mistake into one line."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from typing import NoReturn

from hf_mrc import __version__
from hf_mrc.cli import answer, cache, evaluate, explain, export, generate, init, predict, train
from hf_mrc.cli.common import note
from hf_mrc.messages import EXPECTED_ERRORS, describe


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        note(f"error: {message}. See `{self.prog} --help`.")
        raise SystemExit(2)


def main(argv: list[str] | None = None) -> int:
    is_output_closed = sys.stdout is None
    _replace_closed_streams()
    parser = _Parser(prog="hf-mrc", description="Answer questions from text with small, fast readers.")
    parser.add_argument("--version", action="version", version=f"hf-mrc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (answer, predict, evaluate, explain, export, init, train, generate, cache):
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    argv = sys.argv[1:] if argv is None else argv
    is_training = argv[:1] == ["train"]  # its flags are the Trainer's, which has a parser of its own
    args = argparse.Namespace(run=train.run, flags=argv[1:]) if is_training else parser.parse_args(argv)

    if not is_training:  # there a cycle may hold large tensors
        _collect_less_garbage()
    if is_output_closed and args.run in (answer.run, evaluate.run, cache.run):
        note("error: Standard output is closed, so the result would be lost. Send it to a file or a pipe.")
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8 whatever the console's code page.
        sys.stdout.reconfigure(encoding="utf-8" if getattr(args, "json", False) else None, errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except EXPECTED_ERRORS as error:
        if os.environ.get("HF_MRC_DEBUG"):
            raise
        note(f"error: {describe(error)}")
        return 1
    return 0


def _collect_less_garbage() -> None:
    """Looking for cycles among all that was imported takes an eighth of a short command, half of that on exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _replace_closed_streams() -> None:
    """Python makes a closed stream None, and `print(file=None)` would send warnings to standard output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, errors="backslashreplace"))  # noqa: SIM115


def _show_warning(message: Warning | str, *args: object, **kwargs: object) -> None:
    note(f"warning: {message}")
