"""Choose the weights whose best paths have the least loss (Raphael and Nichols, section 3)."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.example import Example, pack, summed_loss
from chordpath.ldp.space import Space
from chordpath.ldp.steps import block_step, conjugate_directions, line_step, smooth_optimum

Directions = Literal["conjugate", "coordinate", "random"]

# How far a search looks, as a share of the size of the weights. Its cost grows with it.
_WIDE_REACH, _MOST_REACH, _JUMPED_REACH, _WARM_REACH, _LEAST_REACH = 0.5, 0.25, 0.1, 0.05, 0.02
_WIDE_SWEEPS = 2
_JUMP_GAIN = 0.03  # For less than this share of the loss, weights that the user chose are not abandoned.
# A sweep that gains less than this share of the loss has gained nothing. A large corpus's costs more.
_IDLE, _WARM_IDLE = 1e-3, 3e-3
_SAMPLE_EVERY, _LEAST_SAMPLE, _LEAST_SAMPLE_LEVELS = 6, 4, 2000


@dataclass(frozen=True, eq=False)
class Step:
    """The weights `theta` [D] and their losses at one moment of training."""

    theta: np.ndarray
    loss: float
    validation_loss: float | None
    seconds: float  # Since training began.

    @property
    def judged_loss(self) -> float:
        return self.loss if self.validation_loss is None else self.validation_loss


@dataclass(frozen=True, eq=False)
class Training:
    """The weights chosen, with their losses. `history` holds the start, then the state after each search."""

    theta: np.ndarray
    loss: float
    validation_loss: float | None
    history: tuple[Step, ...]


def total_loss(examples: Iterable[Example], theta: ArrayLike) -> float:
    """Add up the losses of the examples' best paths for the weights `theta` [D].

    >>> from chordpath.ldp import Trellis
    >>> trellis = Trellis.dense([[[1], [0]]], np.zeros((2, 2, 1)))
    >>> total_loss([Example(trellis, [[5, 2]])], [-1])
    2.0
    """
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
    jump: bool = True,
    smoothing: float = 0.05,
    sweeps: int = 20,
    validation: Iterable[Example] = (),
    patience: int = 3,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Training:
    """Lower the examples' total loss, starting from the weights `theta`. No step raises it.

    Args:
        examples: Trellises with their losses, all with D weights.
        theta: [D] the weights to start from.
        constraints: [C, D]; `constraints @ theta` stays as it starts.
        fixed: The positions of weights that stay as they start.
        directions: How to choose the set of directions that one sweep searches.
        search: "beam" narrows a line search as it goes, which can miss the best step.
        block: How many directions to search at once, from 1 to 3.
        jump: Whether to begin by minimising a smooth stand-in for the loss, and to move there if that is
            clearly better than `theta`. Without it, a bad start can end in a bad local minimum.
        smoothing: A step goes where the mean loss over this share of the range searched is least, so that a
            wide low interval beats a narrow lucky one.
        sweeps: The most sweeps to make.
        validation: Examples that judge each sweep's gain, and choose which step's weights are returned.
        patience: Stop after so many sweeps in a row gain nothing.
        seed: The same seed gives the same weights, on any number of threads.
        threads: By default, one for each processor.
        progress: Whether to show a bar.

    Returns:
        The weights `theta` [D], their `loss` and `validation_loss`, and the `history` of the steps.

    >>> from chordpath.ldp import Trellis
    >>> trellis = Trellis.dense([[[1, 0], [0, 1]]], np.zeros((2, 2, 2)))
    >>> train([Example(trellis, [[5, 0]])], [1, 0]).loss
    0.0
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
        settings = Settings(
            space, directions, beam, block, jump, smoothing, sweeps, patience, generator, mapper
        )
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
def _mapping(threads: int | None, examples: int) -> Iterator[Callable]:
    """A `map` across threads. Its results come in order, so their sums do not depend on the threads."""
    threads = min(examples, checks.count("threads", os.cpu_count() or 1 if threads is None else threads))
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


class Settings(NamedTuple):
    space: Space
    directions: Directions
    beam: bool
    block: int
    jump: bool
    smoothing: float
    sweeps: int
    patience: int
    generator: np.random.Generator
    mapper: Callable


class Descent:
    def __init__(
        self,
        examples: Sequence[Example],
        validation: Sequence[Example],
        theta: np.ndarray,
        settings: Settings,
    ) -> None:
        self._given, self.settings = examples, settings
        # In a pack, regions multiply, and a beam would narrow before it had seen any of the later examples.
        self.examples = examples if settings.block > 1 or settings.beam else pack(examples)
        self.validation = pack(validation)
        self._began = time.perf_counter()
        self._starts: list[np.ndarray] = []  # Of the last two sweeps.
        self.history = [self._measured(theta, summed_loss(self.examples, theta, settings.mapper))]

    @property
    def best(self) -> Step:
        return min(reversed(self.history), key=lambda step: step.judged_loss)

    def run(self) -> Iterator[float]:
        """Train, and yield the number of sweeps done as it grows."""
        settings = self.settings
        if not (settings.sweeps and settings.space.freedom):
            return
        # Wide searches find the right valley and cost the most, so a large corpus leaves them to a sample.
        sample = self._given[_SAMPLE_EVERY // 2 :: _SAMPLE_EVERY]
        levels = sum(example.trellis.levels for example in sample)
        warm = len(sample) >= _LEAST_SAMPLE and levels >= _LEAST_SAMPLE_LEVELS
        jumped = False
        if warm:
            rough = Descent(sample, (), self.history[-1].theta, settings)
            yield from (0.0 for _ in rough.run())
            self._offer(rough.best.theta)
        elif settings.jump:
            jumped = self._jump()

        reach = _WARM_REACH if warm else _JUMPED_REACH if jumped else _MOST_REACH
        least_gain = _WARM_IDLE if warm else _IDLE
        idle = 0
        for sweep in range(settings.sweeps):
            before, strides = self.best.judged_loss, []
            wide = not warm and ((sweep < _WIDE_SWEEPS and not jumped) or idle == 1)
            for done, stride in self._sweep(_WIDE_REACH if wide else reach, wide):
                strides.append(stride)
                yield sweep + done
            idle = 0 if before - self.best.judged_loss > least_gain * abs(before) else idle + 1
            if idle == settings.patience:
                return
            usual = np.sqrt(np.mean(np.square(strides)))
            least = (1.5 if idle and not warm else 0.6) * reach
            reach = float(np.clip(max(3 * usual, least), _LEAST_REACH, _MOST_REACH))

    def _jump(self) -> bool:
        """Move to the `smooth_optimum` if it is clearly better, on any validation examples too."""
        now, settings = self.history[-1], self.settings
        theta = smooth_optimum(self.examples, now.theta, settings.space, settings.generator, settings.mapper)
        if theta is None:
            return False
        step = self._measured(theta, summed_loss(self.examples, theta, settings.mapper))
        if step.loss < now.loss and step.judged_loss < now.judged_loss - _JUMP_GAIN * abs(now.judged_loss):
            self.history.append(step)
        return self.history[-1] is step

    def _sweep(self, reach: float, wide: bool) -> Iterator[tuple[float, float]]:
        """Yields the share of the sweep that is done, and the length of the last step."""
        space, kind, _, block, *_, generator, mapper = self.settings
        theta = self.history[-1].theta
        # Far from the best weights the curvature says little, and a weight may have to change its sign.
        on_axes = kind == "coordinate" or (kind == "conjugate" and wide)
        vectors = generator.permutation(space.axes()) if on_axes else space.basis(theta, generator)
        if kind == "conjugate":
            self._starts = [theta, *self._starts[:1]]
        if kind == "conjugate" and not wide:
            size = space.size(theta)
            downhill, vectors = conjugate_directions(
                self.examples, theta, vectors, reach * size, size, mapper
            )
            for move in downhill:
                self._search(space.towards(move), 2 * reach)
        for i in range(0, len(vectors), block):
            yield min(1, (i + block) / len(vectors)), self._search(vectors[i : i + block], reach)
        for start in self._starts:  # As in Powell's method, go on in the way that the last sweeps went.
            move = self.history[-1].theta - start
            self._search(space.towards(move), min(2 * space.length(move) / space.size(start), _WIDE_REACH))

    def _search(self, vectors: np.ndarray, reach: float) -> float:
        """Take the best step along `vectors`, and return its length as a share of the weights' size."""
        if not len(vectors):
            return 0.0
        settings, now = self.settings, self.history[-1]
        size = settings.space.size(now.theta)
        terms = (reach * size, now.loss, settings.smoothing)
        if len(vectors) == 1:
            step = line_step(self.examples, now.theta, vectors[0], *terms, settings.beam, settings.mapper)
        else:
            step = block_step(self.examples, now.theta, vectors, *terms, settings.mapper)
        taken = self._offer(settings.space.rescaled(now.theta + step @ vectors) if step.any() else None)
        return taken * float(np.linalg.norm(step)) / size

    def _offer(self, theta: np.ndarray | None) -> bool:
        """Move to `theta` unless Viterbi finds that it loses more. Either way the history gains a step."""
        now = self.history[-1]
        loss = np.inf if theta is None else summed_loss(self.examples, theta, self.settings.mapper)
        if theta is not None and loss <= now.loss:
            self.history.append(self._measured(theta, loss))
            return True
        self.history.append(replace(now, seconds=time.perf_counter() - self._began))
        return False

    def _measured(self, theta: np.ndarray, loss: float) -> Step:
        held_out = summed_loss(self.validation, theta, self.settings.mapper) if self.validation else None
        return Step(theta, loss, held_out, time.perf_counter() - self._began)
