"""List what the cache holds, with sizes, or clear it."""

from __future__ import annotations

import argparse
import json
import re
from contextlib import suppress
from pathlib import Path

from hf_mrc.messages import one_line

# For each folder of the cache: how its entries are named, and a file that each one holds if it is a folder.
# HF_MRC_CACHE may point at a folder with other things in it, so only what passes both tests is ours.
_KINDS = {
    "indexes": (r"[^.].*", "sources.json"),
    "exports": (r".+-(int8|onnx)-[-0-9a-f]{16,}", "export.json"),
    "pretrained": (r".+-[0-9a-f]{12}(-\d+)?", "hf_mrc_classes.py"),
    "tables": (r"[0-9a-f]{12,}", "checksums.json"),
    "teachers": (r"[0-9a-f]{12,}\.sqlite(-wal|-shm|-journal)?", None),
    "generators": (r"[0-9a-f]{12,}", "checksums.json"),
}
_SOURCES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clear",
        nargs="*",
        choices=list(_KINDS),
        metavar="KIND",
        help=f"remove everything, or only these kinds: {', '.join(_KINDS)}",
    )


def run(args: argparse.Namespace) -> None:
    from hf_mrc.storage import cache_folder, remove_entry

    root = cache_folder()
    sizes = {entry: _size(entry) for kind in args.clear or _KINDS for entry in _entries(root / kind)}
    total = f"{len(sizes):,} {'entry' if len(sizes) == 1 else 'entries'}, {_megabytes(sum(sizes.values()))}"
    links = _links(root / "exports")
    if args.clear is None:
        for entry, size in sizes.items():
            sources = _indexed_paths(entry) or [source for export, source in links.values() if export == entry.name]
            print(f"{_megabytes(size):>12}  {one_line(f'{entry.parent.name}/{entry.name}{_listed(sources)}')}")
        print(f"{total}, in {one_line(str(root))}")
        return
    for entry in sizes:
        remove_entry(entry)
    for link_file, (export, _) in links.items():
        if not (root / "exports" / export).exists():
            link_file.unlink(missing_ok=True)
    print(f"Removed {total}, from {one_line(str(root))}")


def _entries(folder: Path) -> list[Path]:
    """Our own entries in one folder of the cache."""
    name, marker = _KINDS[folder.name]
    named = [path for path in sorted(folder.glob("*")) if re.fullmatch(name, path.name) and not path.is_symlink()]
    ours = [path for path in named if (path / marker if marker else path).is_file()]
    return [path for path in ours if folder.name != "indexes" or _indexed_paths(path) is not None]


def _indexed_paths(entry: Path) -> list[str] | None:
    """The paths that a saved index was made from, or None if this is no index."""
    with suppress(OSError, ValueError):
        sources = json.loads((entry / "sources.json").read_bytes())
        if isinstance(sources, list) and all(isinstance(source, str) for source in sources):
            return sources
    return None


def _links(exports: Path) -> dict[Path, tuple[str, str]]:
    """Each file that leads from a model's name to an export, with that export and that name."""
    from hf_mrc.checkpoints.exports import read_link

    return {path: (link.export, link.source) for path in exports.glob("link-*.json") if (link := read_link(path))}


def _size(entry: Path) -> int:
    total = 0
    for path in (entry, *entry.rglob("*")):
        with suppress(FileNotFoundError):  # another process may be updating the entry
            total += 0 if path.is_dir() else path.lstat().st_size
    return total


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _listed(sources: list[str]) -> str:
    more = f" and {len(sources) - _SOURCES_SHOWN:,} more" if len(sources) > _SOURCES_SHOWN else ""
    return f" ({', '.join(sources[:_SOURCES_SHOWN])}{more})" if sources else ""
