"""One step of training: where along a line, or within a block of directions, the weights should go."""

from collections.abc import Callable, Sequence

import numpy as np

from chordpath.ldp.curve import Curve, choose
from chordpath.ldp.example import Example
from chordpath.ldp.regions import Box, BudgetError, Regions
from chordpath.ldp.search import search_all

_BLOCK_BUDGET = 500  # Regions an example. Past it the box shrinks.
_CANDIDATES = 1000
_FEWEST_INTERVALS, _WIDENINGS = 16, (1, 4, 16, 256)


def line_step(
    examples: Sequence[Example],
    theta: np.ndarray,
    direction: np.ndarray,
    reach: float,
    ceiling: float,
    smoothing: float,
    beam: bool,
    mapper: Callable,
) -> np.ndarray:
    """[1] the best step that loses no more than `ceiling`: within `reach`, unless little changes there."""
    for wider in _WIDENINGS:
        curve = Curve.total(
            search_all(examples, theta, direction, (-wider * reach, wider * reach), beam, mapper)
        )
        seen = np.ptp(curve.edges) / (2 * wider * reach)  # A beam keeps only a part of the range.
        if len(curve.losses) > max(1, _FEWEST_INTERVALS * seen):
            break
    return np.array([curve.best_step(ceiling, smoothing * np.ptp(curve.edges) / wider)])


def block_step(
    examples: Sequence[Example],
    theta: np.ndarray,
    directions: np.ndarray,
    reach: float,
    ceiling: float,
    smoothing: float,
    mapper: Callable,
) -> np.ndarray:
    """[d] the best of the centres of the examples' regions. For one example that leaves out no path."""

    def search(example: Example) -> Regions:
        return Box(example.trellis, theta, directions, (-reach, reach), _BLOCK_BUDGET).regions(example)

    try:
        found = list(mapper(search, examples))
    except BudgetError:
        return block_step(examples, theta, directions, reach / 3, ceiling, smoothing, mapper)

    def loss_at(points: np.ndarray) -> np.ndarray:
        return np.sum(list(mapper(lambda regions: regions.losses[regions.locate(points)], found)), axis=0)

    centres = np.concatenate([regions.steps for regions in found])
    widths = np.array([corners.std(axis=0).min() for regions in found for corners in regions.vertices])
    widest = np.argsort(-widths, kind="stable")[:_CANDIDATES]
    # Examples often share a border, where the path is a matter of ties: stand a little off any such.
    centres, widths = (
        centres[widest] + 1e-6 * widths[widest, None] * np.sqrt([2, 3, 5])[: len(directions)],
        widths[widest],
    )
    losses, offsets = loss_at(centres), np.eye(len(directions)) * smoothing * reach
    around = np.mean(
        [losses, *(loss_at((centres + side).clip(-reach, reach)) for side in (*offsets, *-offsets))], axis=0
    )
    best = choose(losses, around, widths, ceiling)
    return np.zeros(len(directions)) if best is None else centres[best]
