"""`Documents`: files that are read once and searched for each question."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from hf_mrc.documents.passages import Passage, cut_passages
from hf_mrc.documents.search import Index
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
        self._passages = [each for name, content in contents for each in cut_passages(content, name, _title(name))]
        reasons = list(self.skipped.values())
        if not self._passages:
            raise ValueError(" ".join(["There is no text to read.", *reasons[:3]]) if reasons else _NOTHING)
        for reason in reasons[:_SKIPPED_SHOWN]:
            warnings.warn(f"Skipped: {reason}", stacklevel=2)
        if rest := list(self.skipped)[_SKIPPED_SHOWN:]:
            warnings.warn(f"Also skipped: {', '.join(rest)}", stacklevel=2)
        self._index = Index(self._passages) if len(self._passages) > 1 else None

    def __repr__(self) -> str:
        return f"<Documents: {len({each.source for each in self._passages}):,} read, {len(self.skipped):,} skipped>"

    def _texts(self) -> Iterator[str]:
        return (passage.text for passage in self._passages)

    def _search(self, question: str, count: int | None) -> list[tuple[Passage, float]]:
        """The best passages, or all of them, with their scores."""
        if self._index is None:
            return [(self._passages[0], 0.0)]
        best = self._index.best(question, count or len(self._passages))
        return [(self._passages[place], score) for place, score in best]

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
            if any(block.text.strip() for block in content.blocks):
                yield name, content
            else:
                self.skipped[name] = f"{'Standard input' if name == STANDARD_INPUT else name} is empty."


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


def _title(name: str) -> str:
    return re.sub(r"[-_]+", " ", re.sub(r"(\.[a-zA-Z]\w{0,7}){1,2}$", "", Path(name).name))
