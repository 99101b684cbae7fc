"""The folders of the saved indexes: where each is, who may read it, and when it is removed."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import sys
import zlib
from contextlib import AbstractContextManager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from hf_mrc.cache_layout import INDEXES, SOURCES_FILE, is_long_unused
from hf_mrc.documents.sources import Sources
from hf_mrc.documents.vectors import VECTORS_FILE
from hf_mrc.storage import cache_folder, checksum, remove_entry

_CODE = ("parsing/**/*.py", "documents/*.py", "text/*.py", "files.py", "limits.py")
_IMPORT = re.compile(rb"\n *(?:import|from) (\w+)")


def folder_of(sources: Sources) -> Path:
    """Where the index of these sources is kept. `exclude` has no say, so that a file leaves once it is excluded."""
    identity = json.dumps([sorted(set(sources.paths)), sources.include])
    return cache_folder().absolute() / INDEXES.folder / hashlib.sha256(identity.encode()).hexdigest()[:20]


def locked(folder: Path, *, wait: bool = True) -> AbstractContextManager[object]:
    """The right to write an index. Without `wait`, a `TimeoutError` says that another process has it."""
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(f"{folder}.lock", timeout=-1 if wait else 0, mode=0o600)


def prepare(folder: Path, sources: Sources, *, afresh: bool = False) -> None:
    """Make sure that the folder exists, for its owner alone, and names its sources."""
    if afresh and folder.exists():
        remove_folder(folder)
    if not (afresh or folder.exists()):
        _take_over_similar(folder, sources)
    folder.mkdir(0o700, exist_ok=True)
    folder.chmod(0o700)
    mark_as_used(folder, sources)


def mark_as_used(folder: Path, sources: Sources) -> None:
    """Renew the list of sources, whose age is the time since the index was used."""
    (folder / SOURCES_FILE).touch(0o600)
    if (folder / SOURCES_FILE).read_bytes() != (listed := json.dumps(sources.paths).encode()):
        (folder / SOURCES_FILE).write_bytes(listed)


def remove(folder: Path) -> None:
    """Remove an index, unless another process is writing it."""
    with suppress(OSError):
        if folder.exists():
            with locked(folder, wait=False):
                remove_folder(folder)
                remove_entry(folder)


def remove_abandoned() -> None:
    """Remove each index that has long been unused, or of whose sources one no longer exists."""
    for folder, paths in _indexes():
        with suppress(OSError):
            if is_long_unused(folder / SOURCES_FILE) or not paths or not all(map(os.path.exists, paths)):
                remove(folder)


@cache
def code_version() -> str:
    """A checksum of all that decides a file's entries: our code, the libraries that it imports, and the vectors."""
    package = Path(__file__).parent.parent
    code = b"".join(path.read_bytes() for pattern in _CODE for path in sorted(package.glob(pattern)))
    libraries = {name.decode() for name in _IMPORT.findall(code)} - sys.stdlib_module_names - {package.name}
    parts = [sys.version, checksum(VECTORS_FILE), *map(_installation, sorted(libraries))]
    return f"{zlib.crc32(code):08x}{zlib.crc32(repr(parts).encode()):08x}"


def _installation(library: str) -> tuple[str, int, int] | None:
    """What changes when a library is installed again. Asking for each one's version would take ten times as long."""
    with suppress(ValueError, OSError):
        if (spec := find_spec(library)) and spec.origin:
            status = os.stat(spec.origin)
            return os.path.realpath(spec.origin), status.st_size, status.st_mtime_ns
    return None


def read_sources(folder: Path) -> list[str]:
    """The paths that an index was made from, or none if they cannot be read."""
    try:
        return list(map(str, json.loads((folder / SOURCES_FILE).read_bytes())))
    except (OSError, ValueError, TypeError):
        return []


def _indexes() -> list[tuple[Path, list[str]]]:
    """Each saved index with its sources."""
    return [(folder, read_sources(folder)) for folder in INDEXES.entries(cache_folder().absolute())]


def _take_over_similar(folder: Path, sources: Sources) -> None:
    """Start from the index of nearly the same sources: a shell's `*.pdf` gives others whenever a file comes or goes."""
    wanted = set(sources.paths)
    for other, paths in _indexes():
        remaining = set(filter(os.path.exists, paths))
        if set(paths) != wanted and remaining <= wanted and 2 * len(remaining) > len(wanted):
            with suppress(OSError), locked(other, wait=False):
                other.rename(folder)
                remove_entry(other)
                return


def remove_folder(folder: Path) -> None:
    """Remove an index whose lock is held. Its list of sources goes last, so an interruption leaves nothing unlisted."""
    for path in sorted(folder.iterdir(), key=lambda path: path.name == SOURCES_FILE):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    folder.rmdir()
