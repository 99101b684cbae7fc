"""Where cached files go, and writing so that a crash never leaves half a file."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder() -> Path:
    """`$HF_MRC_CACHE`, or else `hf_mrc` inside Hugging Face's own cache."""
    if chosen := os.environ.get("HF_MRC_CACHE"):
        return Path(chosen).expanduser()
    from huggingface_hub.constants import HF_HOME

    return Path(HF_HOME) / "hf_mrc"


def write_text(path: str | os.PathLike[str], text: str) -> None:
    write_bytes(path, text.encode("utf-8", errors="backslashreplace"))


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file to write.")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device, such as /dev/stdout
        Path(path).write_bytes(data)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_of(target)
    try:
        draft.write_bytes(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def require_vacant(path: str | os.PathLike[str]) -> None:
    """Refuse a path that holds anything."""
    target = Path(path)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{path} already exists and is not an empty folder. Choose another name, or remove it.")


@contextmanager
def new_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft folder that takes the name `path` once the block has succeeded."""
    require_vacant(path)
    target = Path(path).resolve()
    draft = _draft_of(target)
    draft.mkdir(parents=True)
    try:
        yield draft
        require_vacant(path)
        if target.exists():  # keep an empty folder that is there, since it may be someone's working directory
            move_files(draft, target)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_files(source: Path, target: Path) -> None:
    """Move each file of one folder into another, replacing each in one step."""
    for file in source.iterdir():
        file.replace(target / file.name)


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
