"""Questions to evaluate or predict: their windows for the Trainer, and their answers from its logits."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import PretrainedConfig

from hf_mrc.answering.decoding import Answer, SpanDecoder
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.data.scoring import score
from hf_mrc.storage import write_text
from hf_mrc.text.tokens import Floats
from hf_mrc.text.windows import Inputs, WindowCutter
from hf_mrc.training.arguments import DataArguments
from hf_mrc.training.data.tables import input_names

_TRANSFORMER_ANSWER_LEN = 30


@dataclass(frozen=True)
class Predictions:
    answers: dict[str, str]
    candidates: dict[str, list[Answer]]
    null_odds: dict[str, float] | None
    metrics: dict[str, float]

    def save(self, folder: Path, prefix: str) -> None:
        ranked = {
            key: [{"text": a["answer"], "probability": a["score"], "start": a["start"], "end": a["end"]} for a in found]
            for key, found in self.candidates.items()
        }
        for name, content in {
            "predictions": self.answers,
            "nbest_predictions": ranked,
            "null_odds": self.null_odds,
        }.items():
            if content is not None:
                write_text(folder / f"{prefix}_{name}.json", json.dumps(content, indent=1, ensure_ascii=False) + "\n")


class QuestionSet(torch.utils.data.Dataset[Inputs]):
    """The windows of some examples, shortest first, so that batches need little padding."""

    def __init__(self, examples: Dataset, windows: Dataset, cutter: WindowCutter, args: DataArguments) -> None:
        self.examples, self.cutter, self.args = examples, cutter, args
        self.labelled = all(examples["labelled"])
        self.allows_null = args.version_2_with_negative or (self.labelled and not all(examples["answers"]))
        self._order = np.argsort(windows.data.column("cost").to_numpy(), kind="stable")
        positions = ["start_positions", "end_positions"] if self.labelled else []
        self._windows = windows.select_columns([*input_names(cutter), *positions])

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: int) -> Inputs:
        return dict(self._windows[int(self._order[index])])

    def score(self, model: Any, batch_size: int) -> dict[str, float]:
        """Without the Trainer, which does not share a model between processes once it has evaluated that model."""
        run, names = TorchRun(model.eval()), input_names(self.cutter)
        logits: list[tuple[Floats, Floats]] = []
        for first in range(0, len(self), batch_size):
            rows = [self[index] for index in range(first, min(first + batch_size, len(self)))]
            logits += zip(*run(self.cutter.pad([{name: row[name] for name in names} for row in rows])), strict=True)
        return self.decode(logits, model.config).metrics

    def decode(self, logits: Sequence[tuple[Floats, Floats]], config: PretrainedConfig) -> Predictions:
        """Turn each window's start and end logits into answers, exactly as the pipeline does, and score them."""
        if len(logits) != len(self):
            raise ValueError(
                f"There are logits for {len(logits)} of {len(self)} windows. Turn dataloader_drop_last off."
            )
        args, places = self.args, iter(np.argsort(self._order))
        threshold = args.null_score_diff_threshold
        threshold = getattr(config, "null_score_diff_threshold", 0.0) if threshold is None else threshold
        longest = args.max_answer_length or getattr(config, "max_answer_len", _TRANSFORMER_ANSWER_LEN)
        spans, candidates, odds, references = {}, {}, {}, {}
        for example in self.examples:
            key, question, context = example["id"], example["question"], example["context"]
            decoder = SpanDecoder(
                context, top_k=args.n_best_size, max_answer_len=longest, whole_words=self.cutter.whole_words
            )
            for window in self.cutter.cut(question, context, args.max_seq_length, args.doc_stride):
                decoder.add(window, *logits[next(places)])
            candidates[key] = decoder.answers(allow_null=self.allows_null, null_threshold=threshold)
            spans[key], odds[key], references[key] = (
                decoder.answers()[0]["answer"],
                decoder.null_odds,
                example["answers"],
            )

        null_odds = odds if self.allows_null else None
        metrics = {}
        if self.labelled:
            metrics = score(
                spans, references, null_odds=null_odds, null_threshold=threshold, version_2=self.allows_null
            )
        return Predictions(
            {key: found[0]["answer"] for key, found in candidates.items()}, candidates, null_odds, metrics
        )
