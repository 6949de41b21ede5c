"""The state of a training run, and the sweeps of searches that move it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from chordpath.ldp.conjugate import conjugate_directions
from chordpath.ldp.example import Example, summed_loss
from chordpath.ldp.space import Space
from chordpath.ldp.steps import block_step, line_step

Directions = Literal["conjugate", "coordinate", "random"]

# How far a search looks, as a share of the size of the weights. Its cost grows with it.
_WIDE_REACH, _MOST_REACH, _WARM_REACH, _LEAST_REACH = 0.5, 0.25, 0.05, 0.02
_WIDE_SWEEPS = 2
# A sweep that gains less than this share of the loss has gained nothing. A large corpus's costs more.
_IDLE, _WARM_IDLE = 1e-3, 3e-3
_SAMPLE_EVERY, _LEAST_SAMPLE, _LEAST_SAMPLE_LEVELS = 6, 4, 2000


@dataclass(frozen=True, eq=False)
class Step:
    theta: np.ndarray
    loss: float
    validation_loss: float | None
    seconds: float  # Since training began.

    @property
    def judged_loss(self) -> float:
        return self.loss if self.validation_loss is None else self.validation_loss


class Settings(NamedTuple):
    space: Space
    directions: Directions
    beam: bool
    block: int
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
        self.examples, self.validation, self.settings = examples, validation, settings
        self._began = time.perf_counter()
        self._starts: list[np.ndarray] = []  # Of the last two sweeps.
        self.history = [self._measured(theta, summed_loss(examples, theta, settings.mapper))]

    @property
    def best(self) -> Step:
        return min(reversed(self.history), key=lambda step: step.judged_loss)

    def run(self) -> Iterator[float]:
        """Train, and yield the number of sweeps done as it grows."""
        settings = self.settings
        if not (settings.sweeps and settings.space.freedom):
            return
        # Wide searches find the right valley and cost the most, so a large corpus leaves them to a sample.
        sample = self.examples[_SAMPLE_EVERY // 2 :: _SAMPLE_EVERY]
        levels = sum(example.trellis.levels for example in sample)
        warm = len(sample) >= _LEAST_SAMPLE and levels >= _LEAST_SAMPLE_LEVELS
        if warm:
            rough = Descent(sample, (), self.history[-1].theta, settings)
            yield from (0.0 for _ in rough.run())
            self._offer(rough.best.theta)

        reach, least_gain = (_WARM_REACH, _WARM_IDLE) if warm else (_MOST_REACH, _IDLE)
        idle = 0
        for sweep in range(settings.sweeps):
            before, strides = self.best.judged_loss, []
            wide = not warm and (sweep < _WIDE_SWEEPS or idle == 1)
            for done, stride in self._sweep(_WIDE_REACH if wide else reach, wide):
                strides.append(stride)
                yield sweep + done
            idle = 0 if before - self.best.judged_loss > least_gain * abs(before) else idle + 1
            if idle == settings.patience:
                return
            usual = np.sqrt(np.mean(np.square(strides)))
            reach = float(
                np.clip(
                    max(3 * usual, (1.5 if idle and not warm else 0.6) * reach), _LEAST_REACH, _MOST_REACH
                )
            )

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
        if (
            theta is not None
            and (loss := summed_loss(self.examples, theta, self.settings.mapper)) <= now.loss
        ):
            self.history.append(self._measured(theta, loss))
            return True
        self.history.append(replace(now, seconds=time.perf_counter() - self._began))
        return False

    def _measured(self, theta: np.ndarray, loss: float) -> Step:
        held_out = summed_loss(self.validation, theta, self.settings.mapper) if self.validation else None
        return Step(theta, loss, held_out, time.perf_counter() - self._began)
