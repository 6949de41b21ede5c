"""Choose the weights whose best paths have the least loss (Raphael and Nichols, section 3)."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.descent import Descent, Directions, Settings, Step
from chordpath.ldp.example import Example, summed_loss
from chordpath.ldp.space import Space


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
    return summed_loss(examples, _weights(examples, theta)) if examples else 0.0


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
        generator, beam = np.random.default_rng(seed), search == "beam"
        settings = Settings(space, directions, beam, block, smoothing, sweeps, patience, generator, mapper)
        descent = Descent(examples, validation, theta, settings)
        for done in descent.run():
            show(done, descent.history[-1].loss)
    best = descent.best
    return Training(best.theta, best.loss, best.validation_loss, tuple(descent.history))


def _weights(examples: Sequence[Example], theta: ArrayLike) -> np.ndarray:
    for example in examples:
        if not isinstance(example, Example):
            raise TypeError(f"expected Example(trellis, loss), not {type(example).__name__}")
    dimensions = sorted({example.trellis.dimension for example in examples})
    if len(dimensions) > 1:
        raise ValueError(f"the examples must have the same number of weights, not {dimensions}")
    return checks.vector("theta", theta, dimensions[0])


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
