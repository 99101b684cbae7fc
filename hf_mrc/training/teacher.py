"""A teacher model's logits and answer for each question, computed once and cached."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from tqdm.auto import tqdm

from hf_mrc.answering.decoding import SpanDecoder
from hf_mrc.answering.engine import Engine
from hf_mrc.answering.options import Options
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.backends.onnx import open_export
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.cache_layout import TEACHERS
from hf_mrc.checkpoints.exports import cached_export
from hf_mrc.checkpoints.fingerprint import fingerprint, parameters_by_name
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.documents.passage import Passage
from hf_mrc.storage import cache_folder
from hf_mrc.text.tokens import Floats, Ints
from hf_mrc.text.windows import Window
from hf_mrc.training.teacher_logits import CACHE_VERSION, POINT, LogitCache, Pair, Points, TeacherLogits

KEPT = 48
"""How many starts and ends are kept for each question. The rest carry almost no probability."""
_QUESTIONS_A_COMMIT = 64
_LONGEST_ANSWER = 100  # tokens, for a model whose config sets no limit


class Teacher:
    """Any Transformers QA model, with a cache of its logits that is keyed by its weights and by the text.

    Args:
        name: A bundled name, a folder or a Hub id.
        int8: Run its int8 export, which is faster on a CPU and changes its logits a little.
        folder: Where the cache goes.
        device: Where the model runs.
    """

    def __init__(
        self, name: str, *, int8: bool = False, folder: str | Path | None = None, device: str | torch.device = "cpu"
    ) -> None:
        self.model, self.tokenizer = load_checkpoint(name)
        self.device, self.int8, self.folder = torch.device(device), int8, Path(folder or cache_folder())
        # A folder of generated questions stores this, and can be added to only while it stays the same.
        self.identity = fingerprint(parameters_by_name(self.model), f"1 {int8}")[:20]
        TEACHERS.make_private(self.folder)
        self.cache = LogitCache(self.folder / TEACHERS.folder / f"{self.identity}{CACHE_VERSION:02}.sqlite")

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
        """Compute the entries of `found` that are None, in place and in the cache, and return how many there were."""
        missing = [index for index, logits in enumerate(found) if logits is None]
        if missing:
            computed = self._compute([pairs[index] for index in missing])
            self.cache.write((pairs[index], logits) for index, logits in zip(missing, computed, strict=True))
            for index, logits in zip(missing, computed, strict=True):
                found[index] = logits
        return len(missing)

    @cached_property
    def _engine(self) -> Engine:
        if self.int8:
            export = cached_export(self.model, self.tokenizer, int8=True, cache=self.folder)
            return _CollectingEngine(*open_export(export))
        run_in_torch = TorchRun(self.model.to(self.device))
        return _CollectingEngine(cutter_for(self.model, self.tokenizer), run_in_torch, self.model.config)

    def _compute(self, pairs: list[Pair]) -> list[TeacherLogits]:
        options = Options(max_answer_len=getattr(self.model.config, "max_answer_len", _LONGEST_ANSWER))
        return [cast(_LogitCollector, decoder).result() for decoder in self._engine.read(pairs, options)]


class _LogitCollector(SpanDecoder):
    """A span decoder that also keeps each character's highest start and end logit, over all windows."""

    def __init__(self, context: str | Passage, **rules: Any) -> None:
        super().__init__(context, **rules)
        self._starts: dict[int, float] = {}
        self._ends: dict[int, float] = {}
        self._null_logit = float("inf")

    def add(self, window: Window, start_logits: Floats, end_logits: Floats) -> None:
        super().add(window, start_logits, end_logits)
        self._null_logit = min(self._null_logit, float(start_logits[window.null_at] + end_logits[window.null_at]))
        tokens = window.context
        visible = tokens.ends > tokens.starts
        _keep_highest(self._starts, tokens.starts[visible], start_logits[window.context_positions][visible])
        _keep_highest(self._ends, tokens.ends[visible] - 1, end_logits[window.context_positions][visible])

    def result(self) -> TeacherLogits:
        best = self.answers()[0]
        span = best["start"], best["end"]
        return TeacherLogits(
            _likeliest(self._starts), _likeliest(self._ends), self._null_logit, span, self.null_odds > 0
        )


class _CollectingEngine(Engine):
    def decoder(self, question: str, context: str | Passage, options: Options) -> SpanDecoder:
        return _LogitCollector(
            context, top_k=1, max_answer_len=options.max_answer_len, whole_words=self.cutter.whole_words
        )


def _keep_highest(highest: dict[int, float], characters: Ints, logits: Floats) -> None:
    for character, logit in zip(characters.tolist(), logits.tolist(), strict=True):
        highest[character] = max(logit, highest.get(character, logit))


def _likeliest(logits: dict[int, float]) -> Points:
    return np.array(sorted(logits.items(), key=lambda point: -point[1])[:KEPT], dtype=POINT)
