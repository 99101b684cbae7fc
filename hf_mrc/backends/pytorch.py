"""Running a PyTorch model on a batch of windows."""

from __future__ import annotations

import os
from dataclasses import dataclass

import torch
from torch import nn

from hf_mrc.text.tokens import Floats
from hf_mrc.text.windows import Batch

_is_forked = False


def _use_one_thread() -> None:
    """OpenMP's threads do not survive a fork, and a child that waits for them hangs."""
    global _is_forked
    _is_forked = True
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_use_one_thread)


@dataclass(frozen=True)
class TorchRun:
    """Any `ForQuestionAnswering` model as a function from a batch to its start and end logits."""

    model: nn.Module
    num_threads: int | None = None

    def __call__(self, inputs: Batch) -> tuple[Floats, Floats]:
        # PyTorch keeps this for each thread of a program, and setting it clears its kernel cache.
        if self.num_threads and not _is_forked and torch.get_num_threads() != self.num_threads:
            torch.set_num_threads(self.num_threads)
        device = input_device(self.model)
        tensors = {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}
        with torch.inference_mode():
            output = self.model(**tensors, return_dict=True)
        return output.start_logits.float().cpu().numpy(), output.end_logits.float().cpu().numpy()


def input_device(model: nn.Module) -> torch.device:
    """An offloaded model keeps its weights on the meta device, and moves its inputs itself."""
    weight = next(model.parameters(), None)
    return torch.device("cpu") if weight is None or weight.is_meta else weight.device
