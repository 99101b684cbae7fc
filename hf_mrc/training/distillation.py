"""A teacher's logits as targets on the student's own tokens, and the loss that uses them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from hf_mrc.text.windows import Inputs, Window
from hf_mrc.training.teacher_logits import Points

TEACHER_INPUTS = ("start_targets", "end_targets", "teacher_share")


def teacher_inputs(
    window: Window,
    points: tuple[Points, Points],
    share: float,
    temperature: float,
    whole_words: bool,
    null_logits: tuple[float, float] = (-np.inf, -np.inf),
) -> Inputs:
    """The teacher's start and end distributions over this window, aligned by character, and their share of the loss.

    A reader has one start and one end for each word, so all of a word's probability goes to that token.
    """
    tokens, (begin, finish) = window.context, window.characters
    firsts = np.union1d([0], np.flatnonzero(tokens.begins_word)) if whole_words else np.arange(len(tokens))
    lasts = np.append(firsts[1:], len(tokens)) - 1
    inputs: Inputs = {}
    for name, found, null, carriers in zip(TEACHER_INPUTS, points, null_logits, (firsts, lasts), strict=False):
        found = found[(found["character"] >= begin) & (found["character"] < finish)]
        inputs[name] = np.zeros(len(window), dtype=np.float32)
        if not len(found):
            share = 0.0
            continue
        highest = max(found["logit"].max(), null)
        weights = np.exp((found["logit"] - highest) / temperature)
        null_weight = np.float32(np.exp((null - highest) / temperature))
        total = weights.sum() + null_weight
        units = np.searchsorted(tokens.starts[firsts], found["character"], side="right") - 1
        np.add.at(inputs[name], window.context_at + carriers[units], weights / total)
        inputs[name][window.null_at] = null_weight / total
    return inputs | {"teacher_share": np.float32(share)}


def distillation_loss(outputs: Mapping[str, Tensor], inputs: dict[str, Tensor], temperature: float) -> Tensor:
    """Each row's mix of the labels' cross-entropy and the divergence from the teacher (Hinton et al. 2015)."""
    share, padding = inputs["teacher_share"], inputs["attention_mask"] == 0
    total = torch.zeros_like(share)
    for side in ("start", "end"):
        logits, targets = outputs[f"{side}_logits"].float().masked_fill(padding, -1e4), inputs[f"{side}_targets"]
        hard = torch.nn.functional.cross_entropy(logits, inputs[f"{side}_positions"], reduction="none")
        soft = (torch.xlogy(targets, targets) - targets * (logits / temperature).log_softmax(1)).sum(1)
        total = total + (1 - share) * hard + share * temperature**2 * soft
    return total.mean() / 2
