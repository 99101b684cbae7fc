"""Questions to evaluate or predict: their windows for the Trainer, and their answers from its logits."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute
import torch
from datasets import Dataset
from transformers import PretrainedConfig

from hf_mrc.answering.decoding import Answer, SpanDecoder
from hf_mrc.answering.engine import Engine
from hf_mrc.answering.options import Options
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


def evaluation_options(
    args: DataArguments, config: PretrainedConfig, cutter: WindowCutter, *, is_training: bool
) -> Options:
    """The pipeline's options for a run's evaluations.

    A reader is evaluated in the window that it will answer in. The flags for windows change that only where nothing is
    trained, since otherwise they are meant for the training windows.
    """
    length, stride = args.max_seq_length, args.doc_stride
    if cutter.whole_words and is_training:
        length, stride = config.max_seq_len, None
    elif cutter.whole_words:
        length = length or config.max_seq_len
    return Options(
        top_k=args.n_best_size,
        max_answer_len=args.max_answer_length
        or (None if hasattr(config, "max_answer_len") else _TRANSFORMER_ANSWER_LEN),
        max_seq_len=length and cutter.window_length(length),
        doc_stride=stride,
        handle_impossible_answer=args.version_2_with_negative,
        null_score_diff_threshold=args.null_score_diff_threshold,
    )


class QuestionSet(torch.utils.data.Dataset[Inputs]):
    """The windows of some examples, shortest first, so that batches need little padding."""

    def __init__(self, examples: Dataset, windows: Dataset, cutter: WindowCutter, options: Options) -> None:
        self.examples, self.cutter = examples, cutter
        self.labelled = all(examples["labelled"])
        has_unanswerable = self.labelled and not all(examples["answers"])
        self.options = replace(options, handle_impossible_answer=options.handle_impossible_answer or has_unanswerable)
        self.longest_window = int(pyarrow.compute.list_value_length(windows.data.column("input_ids")).to_numpy().max())
        self._order = np.argsort(windows.data.column("cost").to_numpy(), kind="stable")
        positions = ["start_positions", "end_positions"] if self.labelled else []
        self._windows = windows.select_columns([*input_names(cutter), *positions])

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: int) -> Inputs:
        return dict(self._windows[int(self._order[index])])

    def score(self, model: Any, batch_size: int) -> dict[str, float]:
        """Score a model without the Trainer, which will not share a model between processes after evaluating it."""
        engine = self._engine(model.eval())
        decoders = engine.read(self._pairs(), replace(self.options, batch_size=batch_size))
        return self._predictions(engine, decoders).metrics

    def decode(self, logits: Sequence[tuple[Floats, Floats]], model: Any) -> Predictions:
        """Turn the model's start and end logits for each window into answers, as the pipeline does, and score them."""
        if len(logits) != len(self):
            raise ValueError(
                f"There are logits for {len(logits)} of {len(self)} windows. Turn dataloader_drop_last off."
            )
        engine = self._engine(model)
        in_order_of_examples = (logits[index] for index in np.argsort(self._order))

        def decoder_of(question: str, context: str) -> SpanDecoder:
            decoder = engine.decoder(question, context, self.options)
            for window in engine.windows(question, context, self.options):
                decoder.add(window, *next(in_order_of_examples))
            return decoder

        return self._predictions(engine, starmap(decoder_of, self._pairs()))

    def _engine(self, model: Any) -> Engine:
        return Engine(self.cutter, TorchRun(model), model.config)

    def _pairs(self) -> Iterator[tuple[str, str]]:
        return ((example["question"], example["context"]) for example in self.examples)

    def _predictions(self, engine: Engine, decoders: Iterable[SpanDecoder]) -> Predictions:
        allows_null = bool(self.options.handle_impossible_answer)
        spans, candidates, odds, references = {}, {}, {}, {}
        for example, decoder in zip(self.examples, decoders, strict=True):
            key = example["id"]
            candidates[key], references[key] = engine.answers(decoder, self.options), example["answers"]
            spans[key], odds[key] = decoder.answers()[0]["answer"], decoder.null_odds
        null_odds = odds if allows_null else None
        metrics = {}
        if self.labelled:
            threshold = self.options.null_score_diff_threshold
            if threshold is None:
                threshold = getattr(engine.config, "null_score_diff_threshold", 0.0)
            metrics = score(spans, references, null_odds=null_odds, null_threshold=threshold, version_2=allows_null)
        answers = {key: found[0]["answer"] for key, found in candidates.items()}
        return Predictions(answers, candidates, null_odds, metrics)
