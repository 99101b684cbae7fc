"""Moving tensors between the CPU and a GPU with little waiting, and stepping out of mixed precision on either."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def fetch(*tensors: Tensor | None) -> list[Tensor | None]:
    """Bring integer tensors of one shape to the CPU in a single copy, since each copy waits for the device."""
    copies = iter(torch.stack([tensor.long() for tensor in tensors if tensor is not None]).cpu())
    return [None if tensor is None else next(copies) for tensor in tensors]


def send(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Put a tensor on a device. CUDA queues the copy, so that the CPU need not wait for it."""
    device = torch.device(device)
    return tensor if tensor.device == device else tensor.to(device, non_blocking=device.type == "cuda")


def is_mixed_precision(x: Tensor) -> bool:
    """Whether autocast is on for the device that `x` is on."""
    return not x.is_meta and torch.is_autocast_enabled(x.device.type)


def full_precision(x: Tensor) -> AbstractContextManager[object]:
    """Turn autocast off on the device that `x` is on."""
    return torch.autocast(x.device.type, enabled=False) if is_mixed_precision(x) else nullcontext()
