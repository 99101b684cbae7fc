"""A teacher's opinion of where answers start and end, computed once for each question."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from tqdm.auto import tqdm

from hf_mrc.answering.engine import Run
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.checkpoints.exports import cached_export
from hf_mrc.checkpoints.fingerprint import fingerprint, parameters_by_name
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.pipelines.onnx_reader import OnnxReader
from hf_mrc.storage import cache_folder
from hf_mrc.training.teacher_logits import POINT, LogitCache, Pair, Points, TeacherLogits

FORMAT_VERSION = 1
KEPT = 48
"""How many starts and ends are kept for each question. The rest carry almost no probability."""
_QUESTIONS_A_COMMIT = 64
_TOKENS_A_BATCH = 1024


class Teacher:
    """Any Transformers QA model, with a cache of its logits that is keyed by its weights and by the text.

    Args:
        name: A bundled name, a folder or a Hub id.
        int8: Run its int8 export, which is faster on a CPU and changes its opinions a little.
        folder: Where the cache goes.
        device: Where the model runs.
    """

    def __init__(
        self, name: str, *, int8: bool = False, folder: str | Path | None = None, device: str | torch.device = "cpu"
    ) -> None:
        self.model, self.tokenizer = load_checkpoint(name)
        self.cutter = cutter_for(self.model, self.tokenizer)
        self.device, self.int8, self.folder = torch.device(device), int8, Path(folder or cache_folder())
        self.identity = fingerprint(parameters_by_name(self.model), f"{FORMAT_VERSION} {int8}")[:20]
        self.cache = LogitCache(self.folder / "teachers" / f"{self.identity}.sqlite")

    def prepare(self, pairs: Iterable[Pair], total: int | None = None) -> int:
        """Compute the logits that the cache lacks for these questions and contexts, and return how many that was."""
        computed = 0
        progress = iter(tqdm(pairs, total=total, desc="Teacher", unit="question", disable=None))
        while group := list(islice(progress, _QUESTIONS_A_COMMIT)):
            computed += self._fill(group, self.cache.read(group))
        return computed

    def logits(self, pairs: Sequence[Pair]) -> list[TeacherLogits]:
        """The logits for each question and context, from the cache where they are there."""
        found = self.cache.read(pairs)
        self._fill(pairs, found)
        return [each for each in found if each]

    def _fill(self, pairs: Sequence[Pair], found: list[TeacherLogits | None]) -> int:
        missing = [place for place, each in enumerate(found) if each is None]
        if missing:
            computed = self._compute([pairs[place] for place in missing])
            self.cache.write((pairs[place], each) for place, each in zip(missing, computed, strict=True))
            for place, each in zip(missing, computed, strict=True):
                found[place] = each
        return len(missing)

    @cached_property
    def _run(self) -> Run:
        if self.int8:
            return OnnxReader(cached_export(self.model, self.tokenizer, int8=True, cache=self.folder)).engine.run
        return TorchRun(self.model.to(self.device))

    def _compute(self, pairs: list[Pair]) -> list[TeacherLogits]:
        windows = [(index, window) for index, pair in enumerate(pairs) for window in self.cutter.cut(*pair)]
        windows.sort(key=lambda item: len(item[1]))
        starts: list[dict[int, float]] = [{} for _ in pairs]
        ends: list[dict[int, float]] = [{} for _ in pairs]
        nulls = [float("inf")] * len(pairs)
        while windows:
            batch = [windows.pop() for _ in range(min(len(windows), max(1, _TOKENS_A_BATCH // len(windows[-1][1]))))]
            inputs = self.cutter.pad([self.cutter.inputs(window, pairs[index][1]) for index, window in batch])
            for (index, window), row in zip(batch, np.stack(self._run(inputs), axis=1), strict=True):
                nulls[index] = min(nulls[index], float(row[:, window.null_at].sum()))
                tokens = window.context
                visible = tokens.ends > tokens.starts
                start_logits, end_logits = row[:, window.context_positions][:, visible]
                _keep_highest(starts[index], tokens.starts[visible].tolist(), start_logits.tolist())
                _keep_highest(ends[index], (tokens.ends[visible] - 1).tolist(), end_logits.tolist())
        sides = zip(starts, ends, nulls, strict=True)
        return [TeacherLogits(_best(start), _best(end), null) for start, end, null in sides]


def _keep_highest(found: dict[int, float], characters: list[int], logits: list[float]) -> None:
    for character, logit in zip(characters, logits, strict=True):
        found[character] = max(logit, found.get(character, logit))


def _best(found: dict[int, float]) -> Points:
    return np.array(sorted(found.items(), key=lambda point: -point[1])[:KEPT], dtype=POINT)
