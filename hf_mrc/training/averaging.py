"""A moving average of the weights, which is what gets evaluated and saved."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

RAW_WEIGHTS = "training_weights.safetensors"


class MovingAverageCallback(TrainerCallback):
    """The model holds the average whenever the Trainer evaluates, saves or finishes, and the raw weights in a step.

    The decay starts low and rises to `decay`, so that a short run's average does not remember its random start.
    To resume exactly, `save` into each checkpoint and set `resume_from`, as `QuestionAnsweringTrainer` does.
    """

    def __init__(self, decay: float) -> None:
        self.decay = decay
        self.resume_from: Path | None = None
        self._weights: dict[str, Tensor] = {}
        self._other: dict[str, Tensor] = {}
        self._model_holds_average = False

    def save(self, checkpoint: Path) -> None:
        raw = self._other if self._model_holds_average else self._weights
        checkpoint.mkdir(parents=True, exist_ok=True)
        save_file({name: weight.detach().cpu().contiguous() for name, weight in raw.items()}, checkpoint / RAW_WEIGHTS)

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._weights = {name: weight for name, weight in kwargs["model"].named_parameters() if weight.requires_grad}
        saved = self.resume_from and self.resume_from / RAW_WEIGHTS
        raw = load_file(saved) if saved and saved.exists() else self._weights
        self._other = {name: raw[name].detach().to(weight.device, copy=True) for name, weight in self._weights.items()}
        self._model_holds_average = True

    def on_step_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._hold(average=False)

    @torch.no_grad()
    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        decay = min(self.decay, (1 + state.global_step) / (10 + state.global_step))
        for name, weight in self._weights.items():
            self._other[name].lerp_(weight, 1 - decay)
        self._hold(average=control.should_evaluate or control.should_save or control.should_training_stop)

    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._hold(average=True)

    @torch.no_grad()
    def _hold(self, *, average: bool) -> None:
        if average != self._model_holds_average:
            for name, weight in self._weights.items():
                held = weight.detach().clone()
                weight.copy_(self._other[name])
                self._other[name] = held
            self._model_holds_average = average
