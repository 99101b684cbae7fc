"""`--output`, which replaces only what the command itself wrote. A checksum in the cache is the proof of that."""

from __future__ import annotations

import argparse
import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hf_mrc.cache_layout import OUTPUTS
from hf_mrc.storage import cache_folder


def add_output_arguments(parser: argparse.ArgumentParser, metavar: str, what: str) -> None:
    parser.add_argument("--output", "-o", type=Path, required=True, metavar=metavar, help=f"the {what} to write")
    parser.add_argument("--overwrite", action="store_true", help="replace it, whatever it holds")


def check_output(args: argparse.Namespace, inputs: Iterable[Path], subject: str) -> None:
    """Refuse, before any long work, an `--output` that could not be written or whose content would be lost.

    `subject` says what the output is about. A file may be replaced if it is as `record_output` saw it for that subject.
    """
    output = args.output
    target = output if output.exists() else output.resolve()  # as it will be written, though it holds `missing/..`
    if target.is_dir():
        raise ValueError(f"{output} is a folder. Give --output the name of a file.")
    if any(target.exists() and path.exists() and target.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also the input. Give --output another name.")
    if target.is_file() and target.stat().st_size and not args.overwrite and not _is_recorded(target, subject):
        raise FileExistsError(
            f"{output} already exists, and may hold other work or changes made by hand. "
            "Give --output another name, or add --overwrite."
        )
    nearest = next(folder for folder in target.absolute().parents if folder.exists())
    if not target.exists() and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ValueError(
            f"{output} cannot be written, because {nearest} is not a writable folder. Choose another place."
        )


def record_output(output: Path, subject: str) -> None:
    """Keep the checksum of a file that has just been written. If that fails, the next run asks for `--overwrite`."""
    with suppress(OSError):
        if output.resolve().is_file():  # and not a pipe or a device
            record = _record_of(output)
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch(0o600)
            record.write_bytes(_checksum(output, subject))


def _is_recorded(output: Path, subject: str) -> bool:
    try:
        return _record_of(output).read_bytes() == _checksum(output, subject)
    except OSError:
        return False


def _record_of(output: Path) -> Path:
    name = hashlib.sha256(os.fsencode(output.resolve())).hexdigest()[:20]
    return cache_folder() / OUTPUTS.folder / f"{name}.sha256"


def _checksum(output: Path, subject: str) -> bytes:
    return hashlib.sha256(ascii(subject).encode() + output.resolve().read_bytes()).hexdigest().encode()
