"""Where cached files go, and writing so that a crash never leaves half a file."""

from __future__ import annotations

import atexit
import glob
import json
import os
import re
import shutil
import tempfile
import uuid
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

CHECKSUMS_FILE = "checksums.json"


def cache_folder() -> Path:
    """`$HF_MRC_CACHE`, or else `hf_mrc` inside Hugging Face's own cache."""
    if chosen := os.environ.get("HF_MRC_CACHE"):
        return Path(chosen).expanduser()
    from huggingface_hub.constants import HF_HOME

    return Path(HF_HOME) / "hf_mrc"


def in_cache(make: Callable[[Path], Path], root: Path | None = None) -> Path:
    """Call `make` with the cache's folder or, if that cannot be written, warn and call it with a temporary one."""
    try:
        return make(root or cache_folder())
    except OSError as error:
        warn_of_unwritable_cache(error)
        return make(temporary_folder())


def warn_of_unwritable_cache(error: OSError) -> None:
    warnings.warn(
        f"The cache cannot be written ({error.filename or cache_folder()}: {error.strerror or error}), so each run "
        "repeats slow work. Set HF_MRC_CACHE to a folder that you can write to.",
        stacklevel=2,
    )


@cache
def temporary_folder() -> Path:
    """Stands in for a cache that cannot be written, until the process ends."""
    folder, owner = Path(tempfile.mkdtemp(prefix="hf_mrc-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # and not a forked worker
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def write_text(path: str | os.PathLike[str], text: str) -> None:
    write_bytes(path, text.encode("utf-8", errors="backslashreplace"))


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step, keeping its permissions."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file to write.")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device, such as /dev/stdout
        Path(path).write_bytes(data)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_name(target)
    try:
        temporary.touch()
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.write_bytes(data)
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # name the file, not the temporary one
    finally:
        temporary.unlink(missing_ok=True)


def require_vacant(path: str | os.PathLike[str]) -> None:
    """Refuse a path that holds anything."""
    target = Path(path)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{path} already exists and is not an empty folder. Choose another name, or remove it.")


@contextmanager
def new_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder that takes the name `path` once the block has succeeded."""
    require_vacant(path)
    target = Path(path).resolve()
    temporary = temporary_name(target)
    temporary.mkdir(parents=True)
    try:
        yield temporary
        require_vacant(path)
        if target.exists():  # keep an empty folder that is there, since it may be someone's working directory
            move_files(temporary, target)
        else:
            temporary.rename(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def move_files(source: Path, target: Path) -> None:
    """Move each file of one folder into another, replacing each in one step."""
    for file in source.iterdir():
        if (target / file.name).exists():
            shutil.copymode(target / file.name, file)
        file.replace(target / file.name)


def cache_entry(folder: Path, make: Callable[[], object]) -> Path:
    """A folder of the cache, which `make` writes if it is missing or damaged. Processes that race make it once."""
    if is_valid_entry(folder):
        return folder
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not is_valid_entry(folder):
            for stale in (folder, *_leftovers(folder)):
                shutil.rmtree(stale, ignore_errors=True)
            make()
            _write_checksums(folder)
    return folder


def remove_entry(entry: Path) -> None:
    """Remove a file or a folder of the cache, with its lock and what a killed process left of it."""
    for path in (entry, entry.with_name(f"{entry.name}.lock"), *_leftovers(entry)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _write_checksums(folder: Path) -> None:
    """Record what a finished entry of the cache holds, so that damage to it is noticed."""
    write_text(folder / CHECKSUMS_FILE, json.dumps(_checksums(folder)))


def is_valid_entry(folder: Path) -> bool:
    """Whether an entry of the cache is finished and undamaged."""
    try:
        return bool(json.loads((folder / CHECKSUMS_FILE).read_bytes()) == _checksums(folder))
    except (OSError, ValueError):
        return False


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return total


def _checksums(folder: Path) -> dict[str, int]:
    return {file.name: checksum(file) for file in folder.glob("[!.]*") if file.name != CHECKSUMS_FILE}


def temporary_name(target: Path) -> Path:
    """A new name under which to write `target` until it is whole."""
    return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")


def leftover_of(path: Path) -> str | None:
    """The name of the target, if this is a `temporary_name`."""
    parts = re.fullmatch(r"\.(.+)\.[0-9a-f]{8}\.partial", path.name)
    return parts[1] if parts else None


def _leftovers(target: Path) -> list[Path]:
    """The temporary files or folders of earlier attempts to write `target`."""
    return list(target.parent.glob(f".{glob.escape(target.name)}.*.partial"))
