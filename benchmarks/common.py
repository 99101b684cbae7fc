"""What the benchmarks share: real questions, a fresh process for each memory figure, and tables."""

from __future__ import annotations

import multiprocessing
import os
import platform
import random
import re
import resource
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from hf_mrc.data.examples import Example, ExampleReader

DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
READERS = ("fusionnet", "qanet", "rnet")
NAMES = {"fusionnet": "FusionNet", "qanet": "QANet", "rnet": "R-Net", DISTILBERT: "DistilBERT"}
T = TypeVar("T")


def read_examples(path: str | Path, count: int | None = None) -> list[Example]:
    """All of a file's questions, or a seeded sample, in which neighbours rarely share a passage."""
    examples = list(ExampleReader(path, "score"))
    return examples if count is None else random.Random(0).sample(examples, min(count, len(examples)))


def pairs(examples: Iterable[Example]) -> list[tuple[str, str]]:
    return [(example.question, example.context) for example in examples]


def in_fresh_process(function: Callable[..., T], *args: Any) -> T:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak_megabytes() -> float:
    """This process's largest resident size. Linux's `ru_maxrss` would count its parent's too."""
    if (status := Path("/proc/self/status")).exists():
        return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_machine() -> None:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "onnxruntime"))
    print(f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores; {versions}\n")
