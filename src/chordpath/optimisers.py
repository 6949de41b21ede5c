"""What the fits of both networks share: their optimisers, and checkpoints from which a stopped fit goes on.

Muon moves the inner matrices and AdamW the rest. A checkpoint is plain arrays. This module needs torch.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from chordpath.files import replacing

FORMAT = 1
MOMENTUM = 0.95
WEIGHT_DECAY = 0.1
QUINTIC = (3.4445, -4.775, 2.0315)  # Of the Newton-Schulz iteration, as in torch's Muon.


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised. torch's own rounds to bfloat16, which is slow with only AVX2."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():  # Together, as each call has its cost on a GPU.
            gradient = torch.stack([matrix.grad for matrix in matrices])
            velocity = self.state[matrices[0]].setdefault("velocity", torch.zeros_like(gradient))
            velocity.lerp_(gradient, 1 - MOMENTUM)
            size = 0.2 * max(shape) ** 0.5  # That of AdamW's steps, so one learning rate serves both.
            moves = _orthogonalised(gradient.lerp(velocity, MOMENTUM)) * (size * group["lr"])
            for matrix, move in zip(matrices, moves, strict=True):
                matrix.mul_(1 - WEIGHT_DECAY * group["lr"]).sub_(move)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """[count, rows, columns] the matrices with their singular values moved near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = QUINTIC
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices


def optimisers_of(network: nn.Module, inner: tuple[str, ...] = ("layers",)) -> list[Optimizer]:
    """Muon moves the matrices whose names start as in `inner`. The learning rates are the caller's to set."""
    named = dict(network.named_parameters())
    matrices = [named.pop(name) for name, p in dict(named).items() if p.ndim == 2 and name.startswith(inner)]
    return [
        Muon(matrices, {"lr": 0.0}),
        AdamW(named.values(), 0.0, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]


def scheduled(rate: float, done: float) -> float:
    """The learning rate at a share `done` of a fit: up to `rate` quickly, and down to 0 over the last 70%."""
    return rate * min(0.05 + 50 * done, 1, (1 - done) / 0.7)


def has_bfloat16() -> bool:
    """Whether the processor computes in it. Where it does not, float32 is faster."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def save_checkpoint(
    path: Path, job: str, epochs: int, network: nn.Module, optimisers: Sequence[Optimizer]
) -> None:
    """`job` identifies the data and settings, and `epochs` says how many are done."""
    arrays = {f"network/{name}": tensor.numpy(force=True) for name, tensor in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            arrays |= {
                f"{number}/{parameter}/{name}": tensor.numpy(force=True) for name, tensor in state.items()
            }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, format=FORMAT, job=job, epochs=epochs, **arrays)


def resume(path: Path, job: str, network: nn.Module, optimisers: Sequence[Optimizer]) -> int:
    """Restore the network and optimisers, and return the epochs done: none, unless `path` holds this job."""
    if not path.exists():
        return 0
    with np.load(path) as stored:
        if stored["format"] != FORMAT or stored["job"] != job:
            return 0
        network.load_state_dict(
            {name: torch.tensor(stored[f"network/{name}"]) for name in network.state_dict()}
        )
        for number, optimiser in enumerate(optimisers):
            state: defaultdict[int, dict[str, torch.Tensor]] = defaultdict(dict)
            for entry in (entry for entry in stored if entry.startswith(f"{number}/")):
                _, parameter, name = entry.split("/")
                state[int(parameter)][name] = torch.tensor(stored[entry])
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(stored["epochs"])
