"""Processes with a known OOM, to try learners on."""

from dataclasses import replace

import numpy as np

from chordpath.oom.conversion import from_hmm
from chordpath.oom.model import OOM


def paper_example() -> OOM:
    """The two-state HMM of the paper's figure 2."""
    return from_hmm([[0.0, 1.0], [0.5, 0.5]], [[0.5, 0.5], [1.0, 0.0]], symbols="ab")


def probability_clock(angle: float = 1.0, damping: float = 0.5) -> OOM:
    """A process in which the chance of `a` swings with the length of the current run of `a`.

    No HMM has this process unless `angle` is a rational multiple of pi. Each `a` turns the state by
    `angle` about the first axis and multiplies it by `damping`; `b` takes the rest and resets it.
    """
    cos, sin = np.cos(angle), np.sin(angle)
    turn = damping * np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    for radius in 0.7 * 0.95 ** np.arange(200):  # The widest swing that keeps each chance below 0.98.
        phases = np.linspace(0, 2 * np.pi, 360)
        runs = 1 + np.sqrt(2) * radius * np.cos([phases, phases + angle])
        if (damping * runs[1] <= max(0.98, (1 + damping) / 2) * runs[0]).all():
            break
    start = np.array([1, 0, radius]) / (1 + radius)
    return _stationary(OOM(np.array([turn, np.outer(start, 1 - turn.sum(axis=0))]), start, ("a", "b")))


def random_oom(symbols: int, dim: int, seed: int = 0, *, concentration: float | None = None) -> OOM:
    """Random non-negative operators. The lower the concentration, the fewer likely moves a state has."""
    concentration = concentration or 2.5 / (symbols * dim)
    columns = np.random.default_rng(seed).dirichlet(np.full(symbols * dim, concentration), dim)
    operators = columns.T.reshape(symbols, dim, dim)
    operators = 0.99 * operators + 0.01 * np.roll(np.eye(dim), 1, axis=0) / symbols  # Every state is reached.
    return _stationary(OOM(operators, np.full(dim, 1 / dim)))


def random_hmm(symbols: int, dim: int, seed: int = 0) -> OOM:
    random = np.random.default_rng(seed)
    return from_hmm(random.dirichlet(np.full(dim, 0.4), dim), random.dirichlet(np.full(symbols, 0.4), dim))


def _stationary(model: OOM) -> OOM:
    return replace(model, initial=model.stationary)
