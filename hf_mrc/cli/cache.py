"""List what the cache holds, with sizes, or clear it."""

from __future__ import annotations

import argparse
from contextlib import nullcontext, suppress
from pathlib import Path

from hf_mrc.cache_layout import EXPORTS, INDEXES, KINDS, PRETRAINED
from hf_mrc.messages import one_line
from hf_mrc.storage import cache_folder, leftover_of, remove_entry

_SOURCES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clear",
        nargs="*",
        choices=list(KINDS),
        metavar="KIND",
        help=f"remove everything, or only these kinds: {', '.join(KINDS)}",
    )


def run(args: argparse.Namespace) -> None:
    root, kinds = cache_folder(), [KINDS[name] for name in args.clear or KINDS]
    sizes = {entry: _size(entry) for kind in kinds for entry in (*kind.entries(root), *kind.leftovers(root))}
    if args.clear is None:
        _list(root, sizes)
    else:
        _clear(root, sizes)


def _list(root: Path, sizes: dict[Path, int]) -> None:
    from hf_mrc.checkpoints.exports import read_links
    from hf_mrc.documents.index_cache import read_sources

    links = read_links(root / EXPORTS.folder).values()
    for entry, size in sizes.items():
        if leftover_of(entry):
            remarks = ["unfinished"]
        elif _holds_users_work(entry):
            remarks = ["changed, so --clear keeps it"]
        elif entry.parent.name == INDEXES.folder:
            remarks = read_sources(entry)
        else:
            remarks = [link.source for link in links if link.export == entry.name]
        print(f"{_megabytes(size):>12}  {one_line(f'{entry.parent.name}/{entry.name}{_listed(remarks)}')}")
    print(f"{_total(sizes)}, in {one_line(str(root))}")


def _clear(root: Path, sizes: dict[Path, int]) -> None:
    from hf_mrc.checkpoints.exports import read_links
    from hf_mrc.documents.index_cache import locked

    removed = {}
    for entry, size in sizes.items():
        if _holds_users_work(entry):
            print(f"Kept {one_line(str(entry))}, in which files were added or changed. Delete it by hand if it can go.")
        else:
            with locked(entry) if entry.parent.name == INDEXES.folder else nullcontext():  # wait for an update
                remove_entry(entry)
            removed[entry] = size
    for link_file, link in read_links(root / EXPORTS.folder).items():
        if not link_file.with_name(link.export).exists():
            link_file.unlink(missing_ok=True)
    print(f"Removed {_total(removed)}, from {one_line(str(root))}")


def _holds_users_work(entry: Path) -> bool:
    """`hf_mrc.pretrained` gives its folder to the user's program, which may save into it."""
    from hf_mrc.checkpoints.bundle import is_as_unpacked

    return entry.parent.name == PRETRAINED.folder and not is_as_unpacked(entry)


def _total(sizes: dict[Path, int]) -> str:
    return f"{len(sizes):,} {'entry' if len(sizes) == 1 else 'entries'}, {_megabytes(sum(sizes.values()))}"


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
