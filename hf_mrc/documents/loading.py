"""Turning files into entries, with a note of what went wrong in each."""

from __future__ import annotations

import os
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hf_mrc.backends.threads import allowed_threads
from hf_mrc.documents.entries import Entry, make_entries
from hf_mrc.documents.index import Index
from hf_mrc.documents.sources import STANDARD_INPUT, SourceFile, cannot_open

_NAME = "\0"  # stands for the file's name in a note, since each call may spell it differently
_WORK_FOR_A_WORKER = 1_000_000  # less is read sooner than a process starts
_MOST_WORKERS = 12  # one process stores what they read, and cannot keep up with more
_PROGRESS_DELAY = 1.0

_parsing = threading.RLock()  # neither `catch_warnings` nor PDFium can be used by two threads at once


def _unlock_parsing() -> None:
    global _parsing
    _parsing = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_parsing)


class Notes(NamedTuple):
    """What the user is told about a file."""

    skipped: str = ""
    """Why it, or a part of it, was not read."""
    warnings: Sequence[str] = ()

    def replace(self, old: str, new: str) -> Notes:
        return Notes(self.skipped.replace(old, new), [warning.replace(old, new) for warning in self.warnings])

    def about(self, name: str) -> Notes:
        """The notes with the file's name filled in."""
        return self.replace(_NAME, name)


class Loaded(NamedTuple):
    entries: list[Entry]
    notes: Notes
    started_ns: int
    error: OSError | None = None
    """Why the file could not be opened. Unlike a fault in its content, that may pass while the file stays the same."""


@dataclass
class IndexedFiles:
    index: Index | None
    """None if no file has any text."""
    notes: dict[str, Notes]
    """By the files' names."""
    read_count: int


def load_file(file: SourceFile, encoding: str | None) -> Loaded:
    """Read a file or standard input. One that fails halfway gives no entries, nor does a private key that was found."""
    from hf_mrc.parsing.finding import holds_private_key
    from hf_mrc.parsing.reading import read_file, read_standard_input

    path, started = file.path, time.time_ns()
    if not file.was_named and holds_private_key(path):
        return Loaded([], Notes(), started)
    name = "Standard input" if path == STANDARD_INPUT else path
    entries, failure = [], None
    with _parsing, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            content = read_standard_input(encoding) if path == STANDARD_INPUT else read_file(Path(path), encoding)
            entries = list(make_entries(content, path))
            skipped = content.unread or ("" if entries else f"{name} is empty.")
            if skipped and name not in skipped:
                skipped = f"{name}: {skipped}"
        except ValueError as error:
            skipped = str(error)
        except OSError as error:
            skipped, failure = cannot_open(name, error), error
    notes = Notes(skipped, [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)])
    return Loaded(entries, notes if path == STANDARD_INPUT else notes.replace(path, _NAME), started, failure)


def load_files(files: Sequence[SourceFile], encoding: str | None, progress: bool) -> Generator[Loaded, None, None]:
    """Read files in order, on all the allowed cores if there is enough to read."""
    load, work = partial(load_file, encoding=encoding), [file.work() for file in files]
    workers = min(allowed_threads() or os.cpu_count() or 1, _MOST_WORKERS, len(files), sum(work) // _WORK_FOR_A_WORKER)
    if workers < 2 or any(file.is_stream for file in files):
        results = (load(file) for file in files)
    else:
        from hf_mrc.documents.workers import map_in_processes

        results = map_in_processes(load, files, work, workers)
    with closing(results):
        yield from _with_progress(results, len(files)) if progress else results


def _with_progress(results: Iterator[Loaded], total: int) -> Iterator[Loaded]:
    """Show a bar once reading has taken a while. Importing tqdm takes longer than reading most files."""
    started = time.monotonic()
    for done, result in enumerate(results, 1):
        yield result
        if done < total and time.monotonic() - started > _PROGRESS_DELAY:
            from tqdm import tqdm

            yield from tqdm(results, "Reading", total, initial=done, unit=" files", disable=None, leave=False)
