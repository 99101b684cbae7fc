"""Muon (Jordan et al. 2024) for weight matrices, with AdamW for everything else, as one optimiser.

`torch.optim.Muon` works in bfloat16, which most laptop processors only emulate, and takes matrices alone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_SMALLEST_MATRIX = 8


class Muon(torch.optim.AdamW):
    """Each matrix moves along its orthogonalised Nesterov momentum, scaled so that AdamW's learning rate suits it.

    An RNN's matrices are orthogonalised a gate at a time, which costs a quarter as much. Weight decay applies to
    matrices only. Embeddings, vectors and thin matrices get AdamW. `dtype` is the precision of the orthogonalisation.
    """

    def __init__(
        self,
        model: nn.Module,
        lr: float = 2e-3,
        weight_decay: float = 0.05,
        momentum: float = 0.95,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.dtype = dtype
        by_gates: dict[int, dict[Tensor, None]] = defaultdict(dict)
        for module in model.modules():
            for parameter in module.parameters(recurse=False):
                if parameter.requires_grad and not any(parameter in group for group in by_gates.values()):
                    by_gates[_gates(module, parameter)][parameter] = None
        groups = [
            {"params": list(members), "gates": gates, "momentum": momentum, "weight_decay": weight_decay * (gates > 0)}
            for gates, members in by_gates.items()
        ]
        super().__init__(groups, lr=lr, betas=betas, eps=eps)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        groups = self.param_groups
        for group in groups:
            if group["gates"]:
                self._move_matrices(group)
        self.param_groups = [group for group in groups if not group["gates"]]
        try:
            super().step()
        finally:
            self.param_groups = groups
        return loss

    def _move_matrices(self, group: dict[str, Any]) -> None:
        same_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is None:
                continue
            state = self.state[parameter]
            if not state:  # AdamW's loader expects a step in every state
                state.update(step=torch.zeros(()), velocity=torch.zeros_like(parameter))
            velocity = state["velocity"].lerp_(parameter.grad, 1 - group["momentum"])
            ahead = parameter.grad.lerp(velocity, group["momentum"])
            blocks = ahead.reshape(group["gates"], len(parameter) // group["gates"], -1)
            same_shape[blocks.shape].append((parameter, blocks))
        for shape, members in same_shape.items():
            updates = orthogonalize(torch.cat([blocks for _, blocks in members]), self.dtype).split(group["gates"])
            for (parameter, _), update in zip(members, updates, strict=True):
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.add_(update.reshape(parameter.shape), alpha=-group["lr"] * 0.2 * max(shape[1:]) ** 0.5)


def orthogonalize(matrices: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Push each singular value of [count, rows, columns] towards 1, by five Newton-Schulz steps."""
    a, b, c = _NEWTON_SCHULZ
    tall = matrices.size(1) > matrices.size(2)
    x = (matrices.mT if tall else matrices).float()
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(dtype).contiguous()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.mT if tall else x).float()


def _gates(module: nn.Module, parameter: Tensor) -> int:
    """How many matrices are stacked in this parameter, or 0 if AdamW should have it."""
    if isinstance(module, nn.Embedding) or parameter.dim() < 2:
        return 0
    if min(len(parameter), parameter[0].numel()) < _SMALLEST_MATRIX:
        return 0
    return len(parameter) // module.hidden_size if isinstance(module, nn.RNNBase | nn.RNNCellBase) else 1
