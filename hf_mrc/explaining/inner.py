"""A reader's inner values for one window, small enough to put in a page."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_mrc.answering.spans import window_probabilities
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.reader.modeling import ReaderForQuestionAnswering, Trace
from hf_mrc.text.tags import TAG_INPUTS
from hf_mrc.text.windows import Window, WindowCutter

_STRONGEST = 12  # self-attention weights kept for each word


def look_inside(
    model: ReaderForQuestionAnswering, cutter: WindowCutter, window: Window, context: str
) -> dict[str, Any]:
    """Each context word's characters and probabilities, and every attention map, averaged over its heads."""
    inputs = cutter.pad([cutter.inputs(window, context)])
    start, end = TorchRun(model)(inputs)
    probabilities = window_probabilities(window, start[0], end[0])
    tensors = {name: torch.from_numpy(array).to(model.device) for name, array in inputs.items()}
    trace, (pos_tags, ner_tags) = Trace(), map(tensors.get, TAG_INPUTS)
    with torch.inference_mode():
        words = model.reader.group(tensors["input_ids"], tensors["attention_mask"], tensors.get("token_type_ids"))
        model.reader.read(words, trace, (pos_tags, ner_tags))

    firsts, lasts = (
        np.flatnonzero(marks[0, window.context_positions].cpu()) for marks in (words.begins_word, words.ends_word)
    )
    # Both directions are laid out [context word][question word].
    crossing = [(name, weights[0].mean(0), False) for name, weights in trace.to_question.items()]
    crossing += [(name, weights[0].mean(0).t(), True) for name, weights in trace.to_context.items()]
    return {
        "spans": np.stack([window.context.starts[firsts], window.context.ends[lasts]], axis=1).tolist(),
        "start": probabilities[0, firsts].round(4).tolist(),
        "end": probabilities[1, lasts].round(4).tolist(),
        "crossing": [
            {"name": name, "weights": _rounded(weights), "fromQuestion": back} for name, weights, back in crossing
        ],
        "self": [{"name": name, **_strongest(weights[0].mean(0))} for name, weights in trace.to_self.items()],
        "gates": [{"name": name, "values": _rounded(values[0])} for name, values in trace.gates.items()],
    }


def _strongest(weights: Tensor) -> dict[str, Any]:
    values, places = weights.topk(min(_STRONGEST, weights.size(1)))
    return {"places": places.tolist(), "weights": _rounded(values)}


def _rounded(values: Tensor) -> Any:
    return values.double().round(decimals=3).tolist()
