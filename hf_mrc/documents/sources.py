"""Listing the files that some paths stand for, with a signature that changes whenever a file does."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from hf_mrc.storage import cache_folder

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "-"

_PACKED = (".pdf", ".docx", ".pptx", ".xlsx", ".odt", ".odp", ".ods", ".epub", ".gz")
_PACKED_WORK, _WORK_OF_ANY_FILE = 4, 1000
_OWN_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/")
_FINE_TICK, _COARSE_TICK = 50_000_000, 2_000_000_000  # of a file system's clock, in nanoseconds. FAT's is the coarsest.


class SourceFile(NamedTuple):
    name: str
    """As the caller spelled it."""
    path: str
    """Absolute, and the same however it was spelled."""
    status: os.stat_result | None = None
    """None for standard input, a pipe, or a file with a `problem`."""
    problem: str = ""
    was_named: bool = False
    """Whether it was given itself, rather than found in a folder."""
    is_link: bool = False
    """Whether it is a symbolic link that was found in a folder, and so is not followed."""

    @property
    def is_stream(self) -> bool:
        """Whether only this process can read it, and only once."""
        return self.status is None and not self.problem

    def signature(self) -> int:
        """A hash of the path, size, times and inode. Unlike the time of modification, `st_ctime` cannot be set back."""
        assert self.status
        status = self.status
        numbers = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, self.was_named
        path = int.from_bytes(os.fsencode(self.path), "big")
        return hash((*numbers, path))  # that of integers, unlike a string's, is the same in every process

    def is_settled(self, now_ns: int) -> bool:
        """Whether a change from now on would alter the signature. One in the same tick as the last might not."""
        assert self.status
        times = self.status.st_mtime_ns, self.status.st_ctime_ns
        return all(abs(now_ns - time) > (_FINE_TICK if time % 10**9 else _COARSE_TICK) for time in times)

    def work(self) -> int:
        """A guess at how long it takes to read, in bytes of plain text."""
        size = self.status.st_size if self.status else 0
        return _WORK_OF_ANY_FILE + size * (_PACKED_WORK if self.name.lower().endswith(_PACKED) else 1)


class Sources:
    """Files and folders, with the patterns that choose among a folder's files."""

    def __init__(
        self, sources: FilePath | Iterable[FilePath], include: str | Iterable[str], exclude: str | Iterable[str]
    ) -> None:
        is_one = isinstance(sources, str | bytes | os.PathLike) or not isinstance(sources, Iterable)
        self.names = [_checked_name(source) for source in ([sources] if is_one else sources)]  # type: ignore[union-attr]
        self.paths = [_absolute(name) for name in self.names]
        self.include, self.exclude = _patterns("include", include), _patterns("exclude", exclude)

    @property
    def is_one_file(self) -> bool:
        return len(self.paths) == 1 and not os.path.isdir(self.paths[0])

    def list_files(self) -> list[SourceFile]:
        """The files, in order. One that has several names is given once, and a link only if its target is not."""
        files: dict[object, SourceFile] = {}
        for name, path in zip(self.names, self.paths, strict=True):
            for file in self._in_folder(name, path) if os.path.isdir(path) else [_named_file(name, path)]:
                identity = _identity(file.path, file.status)
                first = files.setdefault(identity, file)
                if file.was_named and not first.was_named:
                    files[identity] = first._replace(was_named=True)
        if not files and (self.include or self.exclude):
            return [
                SourceFile(name, path, problem=self._no_match(name))
                for name, path in zip(self.names, self.paths, strict=True)
            ]
        if not any(file.is_link for file in files.values()):
            return list(files.values())
        read = {*files, *self._folders_read(files.values())}
        return [file for file in files.values() if not (file.is_link and _target(file.path) in read)]

    def _folders_read(self, files: Iterable[SourceFile]) -> set[str]:
        """The folders within the sources that hold any of these files."""
        parents = {os.path.dirname(file.path) for file in files if file.status}
        folders = {folder for parent in parents for folder in (Path(parent), *Path(parent).parents)}
        roots = [path for path in self.paths if os.path.isdir(path)]
        return {str(folder) for folder in folders if any(map(folder.is_relative_to, roots))}

    def _no_match(self, folder_name: str) -> str:
        given = {"include": self.include, "exclude": self.exclude}
        patterns = " and ".join(f"{argument} {pattern!r}" for argument in given for pattern in given[argument])
        return f"No file in {folder_name} is left by {patterns}. Write patterns as in .gitignore, such as '*.pdf'."

    def _in_folder(self, folder_name: str, folder: str) -> Iterator[SourceFile]:
        from hf_mrc.parsing.finding import find_files

        saved_indexes = os.path.join(os.path.realpath(cache_folder()), "indexes", "")
        prefix = str(Path(folder_name, "_"))[:-1]  # "docs/" for "./docs", and nothing for "."
        start = len(os.path.join(folder, ""))
        include, exclude = (_from_folder(patterns, folder_name, folder) for patterns in (self.include, self.exclude))
        for path, status in find_files(folder, include, exclude).items():
            name = prefix + path[start:] if path != folder else folder_name
            if path.startswith(saved_indexes):
                continue
            if status and stat.S_ISLNK(status.st_mode):
                problem = f"{name} is a link, and links in a folder are not followed. To read it, name it too."
                yield SourceFile(name, path, problem=problem, is_link=True)
            else:
                yield _regular_file(name, path, status)


def _from_folder(patterns: list[str], folder_name: str, folder: str) -> list[str]:
    """The patterns, and after each that starts with the folder's own path, the same without it: `d/a.md`, `/a.md`."""
    spellings = {f"{Path(path).as_posix()}/" for path in (folder_name, os.path.abspath(folder_name), folder)}
    widened = []
    for pattern in patterns:
        widened.append(pattern)
        negation = "!" if pattern.startswith("!") else ""
        path = pattern.removeprefix("!").removeprefix("./")
        widened += [f"{negation}/{path.removeprefix(start) or '**'}" for start in spellings if path.startswith(start)]
    return widened


def _identity(path: str, status: os.stat_result | None) -> object:
    """What is the same under all of a file's names. Some file systems number no files."""
    return (status.st_dev, status.st_ino) if status and status.st_ino else path


def _target(link: str) -> object:
    """The identity of the file that a link leads to, or the path of the folder. None if the link is broken."""
    try:
        status = os.stat(link)
    except OSError:
        return None
    return _identity(os.path.realpath(link), None if stat.S_ISDIR(status.st_mode) else status)


def cannot_open(name: str, error: OSError) -> str:
    return f"{name} cannot be opened ({error.strerror})." if error.strerror else str(error)


def _checked_name(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"A source must be the path of a file or a folder, not {source!r:.60}.")
    name = os.fspath(source)
    if name == STANDARD_INPUT or os.path.exists(name):
        return name
    if not name or "\n" in name or len(name) > 255:
        raise ValueError(f'{name!r:.60} is not a path. Give texts by name, as in Documents({{"notes": text}}).')
    raise FileNotFoundError(f"There is no file {name}. Check the path.")


def _absolute(name: str) -> str:
    """The path without links in its folders. A file keeps its own name, which gives its format and its title."""
    if name == STANDARD_INPUT or name.startswith(_OWN_DESCRIPTORS):
        return name
    if os.path.isdir(name):
        return os.path.realpath(name)
    return os.path.join(os.path.realpath(os.path.dirname(name)), os.path.basename(name))


def _patterns(argument: str, patterns: str | Iterable[str]) -> list[str]:
    listed = list(patterns) if isinstance(patterns, Iterable) and not isinstance(patterns, str) else [patterns]
    if not all(isinstance(pattern, str) and pattern.strip() for pattern in listed):
        raise ValueError(f'{argument} must be a pattern such as "*.pdf", or a list of them, not {patterns!r:.60}.')
    return listed


def _named_file(name: str, path: str) -> SourceFile:
    """A pipe is read if it is named. In a folder it is not, since it might never end."""
    is_stream = path == STANDARD_INPUT or path.startswith(_OWN_DESCRIPTORS)
    if is_stream or (os.path.exists(path) and not os.path.isfile(path)):
        return SourceFile(name, path, was_named=True)
    return _regular_file(name, path)._replace(was_named=True)


def _regular_file(name: str, path: str, status: os.stat_result | None = None) -> SourceFile:
    try:
        status = status or os.stat(path)
    except OSError as error:
        return SourceFile(name, path, problem=cannot_open(name, error))
    if not stat.S_ISREG(status.st_mode):
        return SourceFile(name, path, problem=f"{name} is not a file that can be opened.")
    return SourceFile(name, path, status)
