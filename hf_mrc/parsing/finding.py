"""Choosing the files of a folder, as ripgrep does, less those that hold secrets."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import rignore

_CLUTTER = ["!node_modules/", "!__pycache__/", "!__MACOSX/", "!~$*"]  # the last are Office's lock files
_SECRET_NAME = re.compile(
    r"id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.*\.(?:env(?:\.(?!md$)\w+)?|pem|key|p8|p12|pfx|ppk|jks|keystore)",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.){0,200}[\w+/]{40}|^PuTTY-User-Key")
_LARGEST_KEY_FILE = 16_384
_MAY_QUOTE_KEYS = (".md", ".html", ".htm", ".rst")  # manuals show what a key looks like
_FAILED_PATH = re.compile(r"IO error for operation on (.*): [^:]*$|^(.*?): ", re.DOTALL)


def find_files(
    folder: str | os.PathLike[str], include: str | Iterable[str] = (), exclude: str | Iterable[str] = ()
) -> list[str]:
    """List the files below a folder, in order of name.

    Hidden files, those that `.gitignore` or `.ignore` names, and those named as private keys or `*.env` are left
    out. A broken link or a folder that cannot be listed is given too, so that the caller can report it.

    Args:
        include: Patterns as in `.gitignore`, relative to the folder. If there are any, a file must match them.
        exclude: Patterns that a file must not match.
    """
    root = os.path.abspath(folder)
    start = len(os.path.join(root, ""))
    found = [path[start:] for path in _walk(root) if not _SECRET_NAME.fullmatch(path.rpartition(os.sep)[2])]
    if is_included := _matcher(include):
        found = [path for path in found if is_included(path)]
    if is_excluded := _matcher(exclude):
        found = [path for path in found if not is_excluded(path)]
    prefix = os.path.join(folder, "")
    return [prefix + path if path else os.fspath(folder) for path in sorted(found)]


def holds_private_key(path: str | os.PathLike[str]) -> bool:
    """Whether a file holds a private key, whatever its name. Ask this before reading a file that was found."""
    if os.fspath(path).endswith(_MAY_QUOTE_KEYS) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb", buffering=0) as file:
            return bool(_PRIVATE_KEY.search(file.read(_LARGEST_KEY_FILE)))
    except OSError:  # reading it will fail too, and say why
        return False


def _matcher(patterns: str | Iterable[str]) -> Callable[[str], bool] | None:
    lines = [pattern.removeprefix("./") for pattern in ([patterns] if isinstance(patterns, str) else patterns)]
    if not lines:
        return None
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except (ValueError, re.error) as error:
        raise ValueError(f"{lines} are not valid patterns ({error}). Write them as in .gitignore: *.md.") from None


def _walk(root: str) -> Iterator[str]:
    # Outside a repository, a folder's own .gitignore still counts, but not those of the folders above it.
    in_repository = any((folder / ".git").exists() for folder in (Path(root), *Path(root).parents))
    entries = rignore.walk(
        Path(root), require_git=in_repository, read_parents_ignores=in_repository, overrides=_CLUTTER, follow_links=True
    )
    folders = set()
    has_odd_names = False
    while True:
        try:
            path = str(next(entries))
        except StopIteration:
            break
        except ValueError:  # the walker cannot give a name that is not UTF-8
            has_odd_names = True
        except OSError as error:
            failed = _FAILED_PATH.search(str(error))
            if failed and (path := failed[1] or failed[2]).startswith(root) and "/." not in path[len(root) :]:
                yield path
        else:
            if os.path.isdir(path):
                folders.add(path)
            else:
                yield path
    if has_odd_names:
        for folder in folders:
            yield from _oddly_named(folder)


def _oddly_named(folder: str) -> list[str]:
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []
    return [os.path.join(folder, name) for name in names if re.match(r"(?!\.).*[\udc80-\udcff]", name)]
