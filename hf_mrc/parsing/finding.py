"""Choosing the files of a folder, as ripgrep does, less those that hold secrets."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterable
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


Found = dict[str, os.stat_result | None]
"""Paths, each with its own status (a link's, not its target's), or None if it cannot be opened."""


def find_files(
    folder: str | os.PathLike[str], include: str | Iterable[str] = (), exclude: str | Iterable[str] = ()
) -> Found:
    """List the files below a folder, in order of name.

    Hidden files, those that `.gitignore` or `.ignore` names, and those named as private keys or `*.env` are left
    out. Links are not followed, since they could lead to such files. A link or a folder that cannot be listed is
    given too, so that the caller can report it.

    Args:
        include: Patterns as in `.gitignore`, relative to the folder. If there are any, a file must match them.
        exclude: Patterns that a file must not match.
    """
    root = os.path.realpath(folder)
    start, prefix = len(os.path.join(root, "")), os.path.join(folder, "")
    is_included, is_excluded = _matcher(include), _matcher(exclude)
    found: Found = {}
    statuses = _walk(root)
    for path in sorted(statuses):
        relative, status = path[start:], statuses[path]
        if _SECRET_NAME.fullmatch(relative.rpartition(os.sep)[2]):
            continue
        is_linked_folder = status and stat.S_ISLNK(status.st_mode) and os.path.isdir(path)
        if is_included and not is_linked_folder and not is_included(relative):
            continue
        if is_excluded and is_excluded(f"{relative}/" if is_linked_folder else relative):
            continue
        found[prefix + relative if relative else os.fspath(folder)] = status
    return found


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


def _walk(root: str) -> Found:
    # Outside a repository, a folder's own .gitignore still counts, but not those of the folders above it.
    in_repository = any((folder / ".git").exists() for folder in (Path(root), *Path(root).parents))
    entries = rignore.walk(
        Path(root),
        require_git=in_repository,
        read_parents_ignores=in_repository,
        overrides=_CLUTTER,
        follow_links=False,
    )
    found: Found = {}
    folders = []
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
                found[path] = None
        else:
            status = _own_status(path)
            if status and stat.S_ISDIR(status.st_mode):
                folders.append(path)
            else:
                found[path] = status
    if has_odd_names:
        found |= {path: _own_status(path) for folder in folders for path in _oddly_named(folder)}
    return found


def _own_status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _oddly_named(folder: str) -> list[str]:
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []
    return [os.path.join(folder, name) for name in names if re.match(r"(?!\.).*[\udc80-\udcff]", name)]
