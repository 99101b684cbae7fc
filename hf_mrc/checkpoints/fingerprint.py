"""A hash of a model's weights, by which caches and unfinished runs know the model again."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor, nn


def fingerprint(weights: Iterable[Tensor], settings: str = "") -> str:
    """The SHA-256, in hex, of `settings` and then of each tensor's values as float32, on whatever device it is.

    Unfinished runs and folders of generated questions store this, so it must stay the same from release to release.
    """
    digest = hashlib.sha256(settings.encode())
    for weight in weights:
        digest.update(weight.detach().cpu().float().numpy().tobytes())
    return digest.hexdigest()


def parameters_by_name(model: nn.Module) -> list[Tensor]:
    """A model's parameters in the order of their names, which does not depend on how its class builds them."""
    return [weight for _, weight in sorted(model.named_parameters())]
