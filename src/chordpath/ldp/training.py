"""Choose the weights whose best paths have the least loss (Raphael and Nichols, section 3)."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.conjugate import conjugate_directions
from chordpath.ldp.example import Example
from chordpath.ldp.space import Space
from chordpath.ldp.steps import block_step, line_step

Directions = Literal["conjugate", "coordinate", "random"]

# How far a search looks, as a share of the size of the weights. Its cost grows with it.
_FIRST_REACH, _LEAST_REACH, _MOST_REACH = 0.25, 0.02, 2.0
_IDLE = 1e-3  # A sweep that gains less than this share of the loss has gained nothing.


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
    return _loss(examples, _weights(examples, theta), map) if examples else 0.0


def train(
    examples: Iterable[Example],
    theta: ArrayLike,
    *,
    constraints: ArrayLike | None = None,
    fixed: ArrayLike = (),
    directions: Directions = "conjugate",
    search: Literal["exact", "beam"] = "exact",
    block: int = 1,
    smoothing: float = 0.05,
    sweeps: int = 20,
    validation: Iterable[Example] = (),
    patience: int = 3,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Training:
    """Lower the examples' total loss from the weights `theta`. No step raises it.

    A sweep searches each of a set of `directions` once, `block` of them (1 to 3) at a time. `constraints @
    theta` and the weights at the positions `fixed` stay as they start. A step goes to the interval with the
    least mean loss over a window, `smoothing` of the range searched, so that a wide one beats a lucky one.

    Training ends after `sweeps` sweeps, or after `patience` in a row that gain nothing. With `validation`
    examples, the gain is judged on them and the weights returned are those that did best there. The result
    depends on `seed`, and not on the number of `threads` (by default, one a processor).
    """
    examples, validation = list(examples), list(validation)
    if not examples:
        raise ValueError("there are no examples to train on")
    theta = _weights(examples + validation, theta)
    checks.choice("directions", directions, get_args(Directions))
    checks.choice("search", search, ("exact", "beam"))
    checks.choice("block", block, (1, 2, 3))
    if not 0 <= smoothing <= 1:
        raise ValueError(f"smoothing must be from 0 to 1, not {smoothing!r}")
    sweeps, patience = checks.count("sweeps", sweeps, 0), checks.count("patience", patience)
    space = Space([example.trellis for example in examples], theta, constraints, fixed)

    with _mapping(threads, len(examples)) as mapper, _bar(progress, sweeps) as show:
        descent = _Descent(examples, validation, space, theta, search == "beam", smoothing, mapper)
        generator, reach, idle = np.random.default_rng(seed), _FIRST_REACH, 0
        for sweep in range(sweeps if space.freedom else 0):
            before = descent.best
            for done in descent.sweep(directions, block, reach, generator):
                show(sweep + done, descent.history[-1].loss)
            idle = 0 if _merit(before) - _merit(descent.best) > _IDLE * abs(_merit(before)) else idle + 1
            if idle == patience:
                break
            # Follow the size of the steps. When they lead nowhere, look farther before giving up.
            reach = 2 * reach if idle else max(3 * descent.stride, 0.6 * reach)
            reach = min(max(reach, _LEAST_REACH), _MOST_REACH)
    best = descent.best
    return Training(best.theta, best.loss, best.validation_loss, tuple(descent.history))


class _Descent:
    def __init__(
        self,
        examples: Sequence[Example],
        validation: Sequence[Example],
        space: Space,
        theta: np.ndarray,
        beam: bool,
        smoothing: float,
        mapper: Callable,
    ) -> None:
        self.examples, self.validation, self.space = examples, validation, space
        self.beam, self.smoothing, self.mapper = beam, smoothing, mapper
        self.began = time.perf_counter()
        self.history = [self._measured(theta, _loss(examples, theta, mapper))]
        self.stride = 0.0  # The usual step of the last sweep, as a share of the size of the weights.
        self._starts: list[np.ndarray] = []

    @property
    def best(self) -> Step:
        return min(reversed(self.history), key=_merit)

    def sweep(
        self, kind: Directions, block: int, reach: float, generator: np.random.Generator
    ) -> Iterator[float]:
        """Yields the share of the sweep that is done."""
        space, theta = self.space, self.history[-1].theta
        vectors = (
            generator.permutation(space.axes()) if kind == "coordinate" else space.basis(theta, generator)
        )
        if kind == "conjugate":
            size = space.size(theta)
            downhill, vectors = conjugate_directions(
                self.examples, theta, vectors, reach * size, size, self.mapper
            )
            for move in downhill:
                self._search(space.towards(move), 2 * reach)
            self._starts = [theta, *self._starts[:1]]
        strides = []
        for i in range(0, len(vectors), block):
            strides.append(self._search(vectors[i : i + block], reach))
            yield min(1, (i + block) / len(vectors))
        self.stride = float(np.linalg.norm(strides) / np.sqrt(len(vectors)))
        for start in self._starts:  # As in Powell's method, go on in the way that the last sweeps went.
            move = self.history[-1].theta - start
            self._search(space.towards(move), min(2 * space.length(move) / space.size(start), _MOST_REACH))

    def _search(self, vectors: np.ndarray, reach: float) -> float:
        """Take the best step along `vectors`, and return its length. Viterbi has the last word on its loss."""
        if not len(vectors):
            return 0.0
        now = self.history[-1]
        size = self.space.size(now.theta)
        settings = (reach * size, now.loss, self.smoothing)
        if len(vectors) == 1:
            step = line_step(self.examples, now.theta, vectors[0], *settings, self.beam, self.mapper)
        else:
            step = block_step(self.examples, now.theta, vectors, *settings, self.mapper)
        theta = self.space.rescaled(now.theta + step @ vectors)
        if step.any() and (loss := _loss(self.examples, theta, self.mapper)) <= now.loss:
            self.history.append(self._measured(theta, loss))
            return float(np.linalg.norm(step)) / size
        self.history.append(replace(now, seconds=time.perf_counter() - self.began))
        return 0.0

    def _measured(self, theta: np.ndarray, loss: float) -> Step:
        held_out = _loss(self.validation, theta, self.mapper) if self.validation else None
        return Step(theta, loss, held_out, time.perf_counter() - self.began)


def _merit(step: Step) -> float:
    return step.loss if step.validation_loss is None else step.validation_loss


def _weights(examples: Sequence[Example], theta: ArrayLike) -> np.ndarray:
    for example in examples:
        if not isinstance(example, Example):
            raise TypeError(f"expected Example(trellis, loss), not {type(example).__name__}")
    dimensions = sorted({example.trellis.dimension for example in examples})
    if len(dimensions) > 1:
        raise ValueError(f"the examples must have the same number of weights, not {dimensions}")
    return checks.vector("theta", theta, dimensions[0])


def _loss(examples: Sequence[Example], theta: np.ndarray, mapper: Callable) -> float:
    return float(sum(mapper(lambda example: example.loss_at(theta), examples)))


@contextmanager
def _mapping(threads: int | None, jobs: int) -> Iterator[Callable]:
    """A `map` across threads. Its results come in order, so their sums do not depend on the threads."""
    threads = min(jobs, checks.count("threads", os.cpu_count() or 1 if threads is None else threads))
    with ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 else map


@contextmanager
def _bar(shown: bool, sweeps: int) -> Iterator[Callable[[float, float], None]]:
    if not shown:
        yield lambda done, loss: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Training", total=sweeps)
        yield lambda done, loss: bar.update(task, completed=done, description=f"Training: loss {loss:.6g}")
        bar.update(task, completed=sweeps)
