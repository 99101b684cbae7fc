"""`Documents`: files that are read once and searched for each question."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path

import numpy as np

from hf_mrc.documents.entries import make_entries
from hf_mrc.documents.index import Index, MemoryIndex
from hf_mrc.documents.passage import Passage
from hf_mrc.documents.ranker import bundled_ranker
from hf_mrc.documents.search import DEFAULT_PASSAGES
from hf_mrc.documents.shortlist import rank_sentences
from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.reading import files_in, read_file, read_standard_input, read_string

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "-"
_SKIPPED_SHOWN = 20


class Documents:
    """Text, Markdown, HTML, PDF and Word files to answer from. Pass it to a pipeline as `context=`.

    Args:
        sources: Files and folders, or a mapping of names to texts.
        encoding: The encoding of the text files. By default it is detected.
        progress: Show a bar on a terminal while many files are read.

    Attributes:
        skipped: Each file of a folder that could not be read, and why.
    """

    def __init__(
        self,
        sources: FilePath | Iterable[FilePath] | Mapping[str, str],
        *,
        encoding: str | None = None,
        progress: bool = False,
    ) -> None:
        self.skipped: dict[str, str] = {}
        if isinstance(sources, Mapping):
            contents = _read_texts(sources)
        else:
            paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
            contents = self._read_files(paths, encoding, progress)
        self.index: Index = MemoryIndex((name, make_entries(content, name)) for name, content in contents)
        reasons = list(self.skipped.values())
        if not len(self.index.postings):
            raise ValueError(" ".join(["There is no text to read.", *reasons[:3]]) if reasons else _NOTHING)
        for reason in reasons[:_SKIPPED_SHOWN]:
            warnings.warn(f"Skipped: {reason}", stacklevel=2)

    def passages(self) -> Iterator[Passage]:
        """Every passage, in the order of the files."""
        return self.index.passages()

    def search(self, question: str, top_k: int = 5) -> list[Passage]:
        """The passages that are likeliest to answer a question, best first. No reader is needed.

        Each has its `text`, its `source` and its `section`.
        """
        if not isinstance(question, str) or not question.strip():
            raise ValueError(f"The question must be text that is not blank, but is {question!r:.60}.")
        if isinstance(top_k, bool) or not isinstance(top_k, Integral) or top_k < 1:
            raise ValueError(f"top_k must be an integer of at least 1, not {top_k!r}.")
        ranking = rank_sentences(self.index, bundled_ranker(), question, max(top_k, DEFAULT_PASSAGES))
        hits = dict.fromkeys(ranking.candidates.hits[np.argsort(-ranking.logits, kind="stable")].tolist())
        return [self.index.passage(ranking.hits.keys[hit]) for hit in list(hits)[:top_k]]

    def _read_files(self, paths: list[FilePath], encoding: str | None, progress: bool) -> Iterator[tuple[str, Content]]:
        from tqdm import tqdm

        seen: set[object] = set()
        files = [file for path in paths for file in _expand(path)]
        bar = tqdm(files, desc="Reading", unit=" files", disable=None if progress else True, delay=1, leave=False)
        for name, was_named in bar:
            path = Path(name)
            try:
                if not (was_named or path.is_file()):  # a broken link, a closed folder, or a pipe that would never end
                    raise ValueError(f"{name} is not a file that can be opened.")
                if (identity := _identity(path)) in seen:
                    continue
                seen.add(identity)
                content = read_standard_input(encoding) if name == STANDARD_INPUT else read_file(path, encoding)
            except (ValueError, OSError) as error:
                if was_named and (len(files) == 1 or not os.path.exists(name)):
                    raise
                cause = getattr(error, "strerror", None)
                self.skipped[name] = f"{name} cannot be opened ({cause})." if cause else str(error)
                continue
            yield name, content


_NOTHING = "There is no text to read. Give files, folders that hold some, or a mapping of names to texts."


def _expand(source: FilePath) -> list[tuple[str, bool]]:
    """Each file's name, and whether it was given itself rather than found in a folder."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"A source must be the path of a file or a folder, not {source!r:.60}.")
    name = os.fspath(source)
    if not os.path.exists(name) and (not name or "\n" in name or len(name) > 255):
        raise ValueError(f'{name!r:.60} is not a path. Give texts by name, as in Documents({{"notes": text}}).')
    return [(str(file), False) for file in files_in(Path(name))] if os.path.isdir(name) else [(name, True)]


def _identity(path: Path) -> object:
    """The same for all the links to one file. Some file systems number no files."""
    status = path.stat() if path.exists() else None
    return (status.st_dev, status.st_ino) if status and status.st_ino else path.resolve()


def _read_texts(texts: Mapping[str, str]) -> Iterator[tuple[str, Content]]:
    for name, text in texts.items():
        if not isinstance(text, str):
            raise ValueError(f"The document {name!r} must be text, but is {text!r:.60}. Give files as a list of paths.")
        yield str(name), read_string(text, str(name))
