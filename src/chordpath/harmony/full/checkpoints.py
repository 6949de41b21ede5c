"""A fit's progress as plain arrays, so that a stopped fit goes on exactly where it was."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from chordpath.files import replacing

FORMAT = 1


def save(path: Path, job: str, epochs: int, network: nn.Module, optimisers: Sequence[Optimizer]) -> None:
    """`job` identifies the data and settings, and `epochs` says how many are done."""
    arrays = {f"network/{name}": tensor.numpy() for name, tensor in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            arrays |= {f"{number}/{parameter}/{name}": tensor.numpy() for name, tensor in state.items()}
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
