"""Choose the weights whose best paths have the least loss (Raphael and Nichols, section 3)."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.curve import rounding
from chordpath.ldp.example import Example
from chordpath.ldp.space import Space
from chordpath.ldp.steps import block_step, line_step

Directions = Literal["conjugate", "coordinate", "random"]
P = dict(wide=0.4, grow=4.0, least=0.02, tol=1e-3, rand=1)


@dataclass(frozen=True, eq=False)
class Step:
    theta: np.ndarray
    loss: float
    validation_loss: float | None
    seconds: float  # Since training began.


@dataclass(frozen=True, eq=False)
class Training:
    """The weights chosen, with their losses. `history` holds the start, then the state after each search."""

    theta: np.ndarray
    loss: float
    validation_loss: float | None
    history: tuple[Step, ...]


def total_loss(examples: Iterable[Example], theta: ArrayLike) -> float:
    """The summed loss of the examples' best paths."""
    examples = list(examples)
    return _loss(examples, _weights(examples, theta), map)


def train(
    examples: Iterable[Example],
    theta: ArrayLike,
    *,
    constraints: ArrayLike | None = None,
    fixed: ArrayLike = (),
    directions: Directions = "conjugate",
    search: Literal["exact", "beam"] = "exact",
    block: int = 1,
    smoothing: float = 0.02,
    sweeps: int = 20,
    validation: Iterable[Example] = (),
    patience: int = 3,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Training:
    """Lower the examples' total loss from the weights `theta`, by one search after another."""
    examples, validation = list(examples), list(validation)
    theta = _weights(examples + validation, theta)
    space = Space([example.trellis for example in examples], theta, constraints, fixed)
    generator, began = np.random.default_rng(seed), time.perf_counter()
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        mapper = pool.map if threads != 1 else map

        def measured(theta, loss):
            held_out = _loss(validation, theta, mapper) if validation else None
            return Step(theta, loss, held_out, time.perf_counter() - began)

        history = [measured(theta, _loss(examples, theta, mapper))]

        def move(vectors, reach):
            now = history[-1]
            size = space.size(now.theta)
            if len(vectors) == 1:
                step = line_step(
                    examples,
                    now.theta,
                    vectors[0],
                    reach * size,
                    now.loss,
                    smoothing,
                    search == "beam",
                    mapper,
                )
            else:
                step = block_step(examples, now.theta, vectors, reach * size, now.loss, smoothing, mapper)
            theta = space.rescaled(now.theta + step @ vectors)
            loss = _loss(examples, theta, mapper) if step.any() else np.inf
            if loss <= now.loss:
                history.append(measured(theta, loss))
                return np.linalg.norm(step) / size
            history.append(replace(now, seconds=time.perf_counter() - began))
            return 0.0

        reach, idle, moves = P["wide"], 0, []
        for sweep in range(sweeps):
            start = history[-1]
            vectors = (
                space.random(generator)
                if directions == "random" or (directions == "conjugate" and P["rand"] and sweep % 2)
                else generator.permutation(space.axes())
            )
            lengths = [move(vectors[i : i + block], reach) for i in range(0, len(vectors), block)]
            moves.append(start.theta)
            if directions == "conjugate":
                for back in moves[::-1][: P.get("back", 3)]:
                    for vector in space.towards(history[-1].theta - back):
                        move(vector[None], min(2 * reach, P["wide"]))
            gained = start.loss - history[-1].loss > P["tol"] * abs(start.loss)
            idle = 0 if gained else idle + 1
            if P.get("v"):
                print(sweep, round(reach, 3), history[-1].loss, round(history[-1].seconds, 1))
            if idle >= patience:
                break
            reach = float(np.clip(P["grow"] * np.sqrt(np.mean(np.square(lengths))), P["least"], P["wide"]))
            if idle == 1:
                reach = P["wide"]
    best = min(reversed(history), key=lambda step: step.validation_loss) if validation else history[-1]
    return Training(best.theta, best.loss, best.validation_loss, tuple(history))


def _weights(examples: Sequence[Example], theta: ArrayLike) -> np.ndarray:
    return checks.vector("theta", theta, examples[0].trellis.dimension) if examples else np.zeros(0)


def _loss(examples: Sequence[Example], theta: np.ndarray, mapper: Callable) -> float:
    return float(sum(mapper(lambda example: example.loss_at(theta), examples)))
