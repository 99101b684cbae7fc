"""How many threads a backend may use."""

from __future__ import annotations

import os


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
