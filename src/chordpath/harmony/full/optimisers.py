"""How a fit moves the network's parameters: Muon for the inner matrices, AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

MOMENTUM = 0.95
WEIGHT_DECAY = 0.1
QUINTIC = (3.4445, -4.775, 2.0315)  # Of the Newton-Schulz iteration, as in torch's Muon.


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised. torch's own rounds to bfloat16, which is slow with only AVX2."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            velocity = self.state[matrix].setdefault("velocity", torch.zeros_like(matrix))
            velocity.lerp_(matrix.grad, 1 - MOMENTUM)
            size = 0.2 * max(matrix.shape) ** 0.5  # That of AdamW's steps, so one learning rate serves both.
            move = size * _orthogonalised(matrix.grad.lerp(velocity, MOMENTUM)) + WEIGHT_DECAY * matrix
            matrix.sub_(move, alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


def optimisers_of(network: nn.Module) -> list[Optimizer]:
    """Their learning rates are for the caller to set."""
    named = dict(network.named_parameters())
    inner = [name for name, p in named.items() if p.ndim == 2 and name.startswith(("layers", "in_key"))]
    matrices = [named.pop(name) for name in inner]
    return [
        Muon(matrices, {"lr": 0.0}),
        AdamW(named.values(), 0.0, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]
