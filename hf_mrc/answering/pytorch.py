"""Running a PyTorch model on a batch of windows."""

from __future__ import annotations

from typing import Any

import torch
from numpy.typing import NDArray


def run_model(model: Any, inputs: dict[str, NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The start and end logits of any `ForQuestionAnswering` model."""
    device = model.device
    with torch.inference_mode():
        output = model(**{name: torch.from_numpy(array).to(device) for name, array in inputs.items()}, return_dict=True)
    return output.start_logits.float().cpu().numpy(), output.end_logits.float().cpu().numpy()
