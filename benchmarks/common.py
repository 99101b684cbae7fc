"""What the benchmarks share: real questions, timing in turns, a fresh process for each memory figure, and tables."""

from __future__ import annotations

import multiprocessing
import os
import platform
import random
import re
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hf_mrc.data.examples import Example, ExampleReader
from hf_mrc.data.scoring import score

DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
MINILM = "cross-encoder/ms-marco-MiniLM-L6-v2"
"""Its encoder has the size of a six-layer MiniLM reader. It gets an untrained head, so it is only timed."""
ROBERTA = "deepset/tinyroberta-squad2"
ARCHITECTURES = ("fusionnet", "qanet", "rnet")
READERS = (*ARCHITECTURES, "rnet-additive")
NAMES = {"fusionnet": "FusionNet", "qanet": "QANet", "rnet": "R-Net", "rnet-additive": "R-Net, additive"}
NAMES |= {"fusionnet-zh": "Chinese FusionNet", DISTILBERT: "DistilBERT", MINILM: "MiniLM", ROBERTA: "TinyRoBERTa"}
RARE_WORDS = "Who ran?", " ".join(f"{number}th" for number in range(9000, 9500))
"""Makes an int8 reader parse its whole vocabulary, which it otherwise does once in the middle of a timing."""
Pairs = list[tuple[str, str]]
T = TypeVar("T")


def read_examples(path: str | Path, count: int | None = None) -> list[Example]:
    """All of a file's questions, or a seeded sample, in which neighbours rarely share a passage."""
    examples = list(ExampleReader(path, "score"))
    return examples if count is None else random.Random(0).sample(examples, min(count, len(examples)))


def pairs(examples: Iterable[Example]) -> Pairs:
    return [(example.question, example.context) for example in examples]


def articles(examples: Iterable[Example]) -> dict[str, list[str]]:
    """Each title's paragraphs, in order."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for example in examples:
        found[example.title][example.context] = None
    return {title: list(paragraphs) for title, paragraphs in found.items()}


def among_ten(examples: Iterable[Example], paragraphs: dict[str, list[str]]) -> Pairs:
    """Each question with its own paragraph at a random place among nine others of its article."""

    def hidden(example: Example) -> str:
        chance = random.Random(example.id)
        others = [context for context in paragraphs[example.title] if context != example.context]
        chosen = [example.context, *chance.sample(others, min(9, len(others)))]
        return "\n\n".join(chance.sample(chosen, len(chosen)))

    return [(example.question, hidden(example)) for example in examples]


def f1(answers: Iterable[str], examples: Sequence[Example]) -> float:
    references = {example.id: example.answers for example in examples}
    return score(dict(zip(references, answers, strict=True)), references)["f1"]


def in_turns(contestants: Sequence[Callable[[int], object]], count: int, turn: int = 25) -> NDArray[np.float64]:
    """Milliseconds for [contestants, items]. They take turns, so that a drift in the machine's speed hits all alike."""
    times = np.zeros((len(contestants), count))
    for first in range(0, count, turn):
        for row, call in enumerate(contestants):
            call((first - 1) % count)  # to warm the processor's caches
            for item in range(first, min(first + turn, count)):
                started = time.perf_counter()
                call(item)
                times[row, item] = time.perf_counter() - started
    return 1000 * times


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
