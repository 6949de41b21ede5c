"""Choose the weights whose best paths have the least loss."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chordpath.ldp.envelope import Pass
from chordpath.ldp.example import Example


@dataclass(frozen=True, eq=False)
class Step:
    theta: np.ndarray
    loss: float
    validation_loss: float | None
    seconds: float


@dataclass(frozen=True, eq=False)
class Training:
    theta: np.ndarray
    loss: float
    history: tuple[Step, ...]


def total_loss(examples, theta):
    return sum(example.loss_at(np.asarray(theta, float)) for example in examples)


def train(
    examples: Sequence[Example],
    theta,
    *,
    constraints=None,
    fixed=(),
    directions="conjugate",
    search="exact",
    block=1,
    sweeps=20,
    validation=(),
    patience=3,
    seed=0,
    threads=None,
    progress=False,
):
    began = time.perf_counter()
    theta = np.array(theta, float)
    size = len(theta)
    rules = np.vstack(
        [np.zeros((0, size)) if constraints is None else constraints, np.eye(size)[list(fixed)]]
    )
    axes = np.eye(size) - np.linalg.pinv(rules) @ rules
    axes[np.abs(axes) < 1e-12] = 0

    def step(theta, loss):
        held = total_loss(validation, theta) if validation else None
        return Step(theta, loss, held, time.perf_counter() - began)

    history = [step(theta, total_loss(examples, theta))]
    for _ in range(sweeps):
        before = history[-1].loss
        for axis in axes[axes.any(axis=1)]:
            now = history[-1]
            reach = np.linalg.norm(now.theta) or 1.0
            found = [
                Pass(e, now.theta, axis, (-reach, reach)).advance(e.trellis.levels).envelope()
                for e in examples
            ]
            edges = np.unique(np.concatenate([e.edges for e in found]))
            middles = (edges[1:] + edges[:-1]) / 2
            losses = sum(e.losses[np.searchsorted(e.breakpoints, middles)] for e in found)
            theta = now.theta + axis * middles[np.lexsort((-np.diff(edges), losses))[0]]
            loss = total_loss(examples, theta)
            history.append(step(theta, loss) if loss < now.loss else now)
        if history[-1].loss >= before:
            break
    best = min(history, key=lambda s: s.validation_loss) if validation else history[-1]
    return Training(best.theta, best.loss, tuple(history))
