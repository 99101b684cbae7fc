"""A teacher's opinion of where answers start and end, computed once and kept on disk."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import tqdm
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from hf_mrc.answering.pytorch import run_model
from hf_mrc.storage import cache_folder
from hf_mrc.text.windows import WindowCutter

FORMAT_VERSION = 1
KEPT = 48
"""How many starts and ends are kept for each question. The rest carry almost no probability."""
POINT = np.dtype([("character", "<i4"), ("logit", "<f4")])
_LONGEST_ANSWER = 200  # characters
_QUESTIONS_A_COMMIT = 64
_TOKENS_A_BATCH = 1024


@dataclass(frozen=True)
class Lesson:
    """The teacher's likeliest first and last characters of the answer, which suit a student with any tokenizer."""

    starts: NDArray[np.void]
    ends: NDArray[np.void]
    null_logit: float
    """The sum of the start and end logits for "no answer"."""

    def best_span(self, *, may_abstain: bool) -> tuple[int, int] | None:
        """The characters of the teacher's own answer."""
        lengths = self.ends["character"][None] - self.starts["character"][:, None]
        logits = self.starts["logit"][:, None] + self.ends["logit"][None]
        logits = np.where((lengths >= 0) & (lengths < _LONGEST_ANSWER), logits, -np.inf)
        if logits.max(initial=-np.inf) <= (self.null_logit if may_abstain else -np.inf):
            return None
        first, last = np.unravel_index(logits.argmax(), logits.shape)
        return int(self.starts["character"][first]), int(self.ends["character"][last]) + 1


class Teacher:
    """Any Transformers QA model, with a cache of its lessons that is keyed by its weights and by the text.

    Args:
        name: A folder or a Hub id.
        int8: Quantise its linear layers, which is faster on a CPU and changes its opinions a little.
        folder: Where the cache goes.
        device: Where the model runs.
    """

    def __init__(
        self, name: str, *, int8: bool = False, folder: str | Path | None = None, device: str | torch.device = "cpu"
    ) -> None:
        self.model = AutoModelForQuestionAnswering.from_pretrained(name).eval()
        self.cutter = WindowCutter.for_model(self.model, AutoTokenizer.from_pretrained(name))
        self.device = torch.device("cpu" if int8 else device)
        self.int8 = int8

        identity = hashlib.sha256(f"{FORMAT_VERSION} {int8}".encode())
        for _, tensor in sorted(self.model.named_parameters()):
            identity.update(tensor.detach().float().numpy().tobytes())
        self.identity = identity.hexdigest()[:20]
        self.path = Path(folder or cache_folder()) / "teachers" / f"{self.identity}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(self._connect()) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS lessons (key BLOB PRIMARY KEY, starts, ends, null_logit)")

    def prepare(self, pairs: Iterable[tuple[str, str]], total: int | None = None) -> int:
        """Compute the lessons that the cache lacks for these questions and contexts, and return how many that was."""
        computed = 0
        progress = iter(tqdm(pairs, total=total, desc="Teacher", unit="question", disable=None))
        with closing(self._connect()) as cache:
            missing = (pair for pair in progress if _read(cache, pair) is None)
            while group := list(islice(missing, _QUESTIONS_A_COMMIT)):
                rows = [
                    (_key(pair), lesson.starts.tobytes(), lesson.ends.tobytes(), lesson.null_logit)
                    for pair, lesson in zip(group, self._teach(group), strict=True)
                ]
                with cache:
                    cache.executemany("INSERT OR REPLACE INTO lessons VALUES (?, ?, ?, ?)", rows)
                computed += len(rows)
        return computed

    def lessons(self, pairs: list[tuple[str, str]]) -> list[Lesson]:
        """The lesson for each question and context, from the cache where it is there."""
        with closing(self._connect()) as cache:
            return [_read(cache, pair) or self._teach([pair])[0] for pair in pairs]

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=600)

    def _teach(self, pairs: list[tuple[str, str]]) -> list[Lesson]:
        if self.int8:
            self.model, self.int8 = _quantize(self.model), False
        self.model.to(self.device)
        windows = [(index, window) for index, pair in enumerate(pairs) for window in self.cutter.cut(*pair)]
        windows.sort(key=lambda item: len(item[1]))
        starts: list[dict[int, float]] = [{} for _ in pairs]
        ends: list[dict[int, float]] = [{} for _ in pairs]
        nulls = [float("inf")] * len(pairs)
        while windows:
            batch = [windows.pop() for _ in range(min(len(windows), max(1, _TOKENS_A_BATCH // len(windows[-1][1]))))]
            inputs = self.cutter.pad([self.cutter.inputs(window, pairs[index][1]) for index, window in batch])
            logits = np.stack(run_model(self.model, inputs), axis=1)
            for (index, window), row in zip(batch, logits, strict=True):
                nulls[index] = min(nulls[index], float(row[:, window.null_at].sum()))
                tokens = window.context
                visible = tokens.ends > tokens.starts
                start_logits, end_logits = row[:, window.context_positions][:, visible]
                _keep_highest(starts[index], tokens.starts[visible].tolist(), start_logits.tolist())
                _keep_highest(ends[index], (tokens.ends[visible] - 1).tolist(), end_logits.tolist())
        return [Lesson(_best(start), _best(end), null) for start, end, null in zip(starts, ends, nulls, strict=True)]


def _quantize(model: torch.nn.Module) -> torch.nn.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch announces that this interface will move
        from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

        return quantize_dynamic(model, {torch.nn.Linear: per_channel_dynamic_qconfig})


def _keep_highest(found: dict[int, float], characters: list[int], logits: list[float]) -> None:
    for character, logit in zip(characters, logits, strict=True):
        found[character] = max(logit, found.get(character, logit))


def _best(found: dict[int, float]) -> NDArray[np.void]:
    return np.array(sorted(found.items(), key=lambda point: -point[1])[:KEPT], dtype=POINT)


def _key(pair: tuple[str, str]) -> bytes:
    return hashlib.sha256(json.dumps([pair[0].strip(), pair[1]]).encode()).digest()[:16]


def _read(cache: sqlite3.Connection, pair: tuple[str, str]) -> Lesson | None:
    rows = cache.execute("SELECT starts, ends, null_logit FROM lessons WHERE key = ?", [_key(pair)]).fetchall()
    return next((Lesson(np.frombuffer(a, POINT), np.frombuffer(b, POINT), null) for a, b, null in rows), None)
