"""Whole `hf-mrc answer` commands on a large folder: the first question, the second, and one after a file has changed.

python benchmarks/saved_index.py PROSE.jsonl.gz [MORE ...] --checkout ../last-release [--millions 3 30]

Each line of the prose is {"title": ..., "text": ...}. It is written out as Markdown files of 1,500 words. If it runs
out, it is used again under other headings, so that every passage is new to the index. Memory is that of all the
command's processes together, and needs psutil. Install the other checkout's dependencies too.
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from common import in_turns, print_machine, print_table

HERE = Path(__file__).resolve().parent.parent
WORDS_IN_A_FILE, FILES_IN_A_FOLDER = 1500, 100
QUESTION = "In which year was the International Anarchist Congress held in Amsterdam?"


def paragraphs(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    for edition in count(1):
        for path in paths:
            with gzip.open(path, "rt", encoding="utf-8") as lines:
                yield from ((f"{row['title']}, edition {edition}", row["text"]) for row in map(json.loads, lines))


def write_collection(prose: Sequence[Path], folder: Path, millions: int) -> None:
    source, words = paragraphs(prose), 0
    for number in range(millions * 1_000_000 // WORDS_IN_A_FILE):
        parts, heading = [], None
        while words < (number + 1) * WORDS_IN_A_FILE:
            title, text = next(source)
            parts += [text] if title == heading else [f"# {title}", text]
            heading, words = title, words + len(text.split())
        path = folder / f"part-{number // FILES_IN_A_FOLDER}" / f"notes-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def start(checkout: Path, cache: Path, *arguments: str | Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "hf_mrc", "answer", "-q", QUESTION, *arguments]
    environment = os.environ | {"PYTHONPATH": str(checkout), "HF_MRC_CACHE": str(cache)}
    environment["HF_MRC_SKIP_REGISTRATION"] = "1"  # as the last release's launcher did, to import no PyTorch
    return subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.DEVNULL)


def finish(process: subprocess.Popen[bytes]) -> None:
    if process.wait():
        raise SystemExit("A command failed.")


def seconds_and_megabytes(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    started, peak = time.perf_counter(), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))))
        time.sleep(0.1)
    finish(process)
    return time.perf_counter() - started, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prose", nargs="+", type=Path)
    parser.add_argument("--checkout", type=lambda name: Path(name).resolve(), required=True)
    parser.add_argument("--millions", nargs="+", type=int, default=[3, 30], help="the collections' sizes, in words")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure(args.prose, args.checkout, args.millions, Path(temporary))


def measure(prose: Sequence[Path], checkout: Path, sizes: Sequence[int], root: Path) -> None:
    folders = {millions: root / f"{millions}-million" for millions in sizes}
    for millions, folder in folders.items():
        write_collection(prose, folder, millions)
    line, old_cache = ("-c", "The congress was held in 1907."), root / "old-cache"
    finish(start(checkout, old_cache, *line))  # which may export its reader
    finish(start(HERE, root / "cache", *line))

    first_questions = []
    for turn in range(3):  # the smallest collection is built three times, in turns with the checkout
        cost = seconds_and_megabytes(start(checkout, old_cache, folders[sizes[0]]))
        first_questions.append((f"{sizes[0]} million words, {checkout.name}", *cost, 0.0))
        for millions in sizes[:1] if turn else sizes:
            cache = root / f"cache-{millions}-{turn}"
            finish(start(HERE, cache, *line))
            cost = seconds_and_megabytes(start(HERE, cache, folders[millions]))
            on_disk = sum(path.stat().st_size for path in cache.glob("indexes/**/*")) / 1e6
            first_questions.append((f"{millions} million words", *cost, on_disk))

    def ask(millions: int, change: bool, turn: int) -> None:
        if change:
            with (folders[millions] / "part-0" / f"notes-{turn}.md").open("a") as file:
                file.write(f"\nThis file was changed at {time.time_ns()}.\n")
        finish(start(HERE, root / f"cache-{millions}-0", folders[millions]))

    commands: dict[str, Callable[[int], None]] = {
        "A line of text": lambda _: finish(start(HERE, root / "cache", *line))
    }
    for millions in sizes:
        commands[f"{millions} million words, again"] = partial(ask, millions, False)
        commands[f"{millions} million words, one file changed"] = partial(ask, millions, True)
    seconds = np.median(in_turns(list(commands.values()), 12, turn=3), axis=1) / 1000

    print_machine()
    rows = ([name, f"{took:.1f}", f"{peak:,.0f}", f"{disk:,.0f}"] for name, took, peak, disk in sorted(first_questions))
    print_table(["First question", "Seconds", "Peak MB", "MB on disk"], rows)
    print()
    rows = ([name, f"{took:.2f}", f"{took / seconds[0]:.2f}"] for name, took in zip(commands, seconds, strict=True))
    print_table(["Later question", "Median seconds", "Against a line of text"], rows)


if __name__ == "__main__":
    main()
