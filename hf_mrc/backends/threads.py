"""How many threads a backend may use, and sharing work among them."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")


def check_threads(num_threads: int | None) -> None:
    if num_threads is not None and (type(num_threads) is not int or num_threads < 1):
        raise ValueError(f"num_threads must be a positive integer or None, not {num_threads!r}.")


def allowed_threads() -> int | None:
    """What `OMP_NUM_THREADS` or the process's own cores allow, or None if nothing restricts the process."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    if hasattr(os, "sched_getaffinity") and (cores := len(os.sched_getaffinity(0))) < (os.cpu_count() or 1):
        return cores
    return None


def map_in_threads(function: Callable[[Item], T], items: Iterable[Item], count: int) -> Generator[T, None, None]:
    """`map(function, items)`. With two threads or more, they work ahead while the caller uses each result."""
    if count < 2:
        yield from map(function, items)
        return
    listed = list(items)
    with ExitStack() as stack:
        try:
            from concurrent.futures import ThreadPoolExecutor

            results = stack.enter_context(ThreadPoolExecutor(count)).map(function, listed)
        except RuntimeError:  # Python starts no more threads once the program's main one has ended
            results = map(function, listed)
        yield from results
