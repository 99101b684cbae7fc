"""Settings of the whole process that make training on a CPU faster."""

from __future__ import annotations

import ctypes
import os
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    """Treat denormal numbers as zero, and have glibc keep freed memory rather than fault it in again every step."""
    torch.set_flush_denormal(True)
    # oneDNN keeps a kernel for each shape. Batches rarely repeat one, and a thousand kept fragment gigabytes of heap.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 26)
