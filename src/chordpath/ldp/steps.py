"""One step of training: where along a line, or within a block of directions, the weights should go."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from chordpath.ldp.curve import Curve, choose
from chordpath.ldp.example import Example
from chordpath.ldp.regions import Box, BudgetError, Regions
from chordpath.ldp.search import search_all
from chordpath.ldp.space import Space

_BLOCK_BUDGET = 500  # Regions an example. Past it the box shrinks.
_CANDIDATES = 1000
_NOISE = 0.1  # Of the size of the weights.
_SMOOTH_STAGES = ((0.0, -1e4), 5), ((1.0, -1.0), 20)  # Bonuses for the loss, and calls beyond one a weight.
_FEWEST_INTERVALS, _WIDENINGS = 16, (1, 4, 16, 256)


def smooth_optimum(
    examples: Sequence[Example],
    theta: np.ndarray,
    space: Space,
    generator: np.random.Generator,
    mapper: Callable,
) -> np.ndarray | None:
    """Weights near the least loss, found without regard to where `theta` is. None if no node has a loss.

    Line searches cannot leave a valley in which several weights must change sign at once. So L-BFGS first
    minimises the lead of the best path over the path of least loss, which is convex, and then the lead of the
    best path with the loss added over that with the loss taken off, which tends to the loss itself. Noise on
    the nodes smooths both, and keeps the weights from shrinking to zero where no path is right.
    """
    from scipy.optimize import minimize

    spread = _loss_spread(examples)
    if not spread:
        return None
    unit, basis = _NOISE * space.size(theta), space.basis(0 * theta, generator)
    origin = theta - (basis * space.units**2) @ theta @ basis
    noise = unit * generator.gumbel(size=max(len(example.node_loss) for example in examples))
    levels = sum(example.trellis.levels for example in examples)

    def lead(place: np.ndarray, *bonuses: float) -> tuple[float, np.ndarray]:
        weights = origin + unit * place @ basis
        high, low = (_summed_best(examples, mapper, weights, each * unit / spread, noise) for each in bonuses)
        gap = high - low
        return gap[0] / unit / levels, basis @ gap[1:] / levels

    place = np.zeros(len(basis))
    for bonuses, calls in _SMOOTH_STAGES:
        options = {"maxfun": calls + len(basis), "maxls": 8, "maxcor": 20}
        place = minimize(lead, place, bonuses, jac=True, method="L-BFGS-B", options=options).x
    return space.rescaled(origin + unit * place @ basis)


def _summed_best(examples: Sequence[Example], mapper: Callable, *arguments: Any) -> np.ndarray:
    return np.asarray(sum(mapper(lambda example: example.best_at(*arguments), examples)))


def _loss_spread(examples: Sequence[Example]) -> float:
    return float(np.mean([example.node_loss.std(dtype=np.float64) for example in examples]))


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
        bounds = -wider * reach, wider * reach
        curve = Curve.total(search_all(examples, theta, direction, bounds, beam, mapper))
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
    widths = widths[widest]
    centres = centres[widest] + 1e-6 * widths[:, None] * np.sqrt([2, 3, 5])[: len(directions)]
    losses, offsets = loss_at(centres), np.eye(len(directions)) * smoothing * reach
    nearby = [loss_at((centres + side).clip(-reach, reach)) for side in (*offsets, *-offsets)]
    around = np.mean([losses, *nearby], axis=0)
    best = choose(losses, around, widths, ceiling)
    return np.zeros(len(directions)) if best is None else centres[best]


_PROBE = 0.15  # Of the reach: how far apart the differences are taken.
_FLATTEST = 1e-3  # Of the greatest curvature.
_MOST_STRETCH = 3.0
_BONUSES = (0.3, 0.06)  # The loss that is added, as a share of the score: a coarse and a fine estimate.


def conjugate_directions(
    examples: Sequence[Example],
    theta: np.ndarray,
    basis: np.ndarray,
    reach: float,
    size: float,
    mapper: Callable,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Moves that lead downhill, and conjugate directions that span `basis`, the flatter ones longer."""

    def features(weights: np.ndarray, bonus: float = 0.0) -> np.ndarray:
        return basis @ _summed_best(examples, mapper, weights, bonus)[1:]

    here = features(theta)
    curvature = np.array([features(theta + _PROBE * reach * row) - here for row in basis])
    rates, axes = np.linalg.eigh(curvature + curvature.T)
    if rates[-1] <= 0:
        return [], basis
    rates = rates.clip(min=_FLATTEST * rates[-1])
    directions = axes.T @ basis

    spread = _loss_spread(examples)
    bonuses = [share * size / spread for share in _BONUSES] if spread else []
    downhill = [
        (features(theta, -bonus) - features(theta, bonus)) @ axes / rates @ directions for bonus in bonuses
    ]
    stretch = np.sqrt(np.median(rates) / rates).clip(max=_MOST_STRETCH)
    return downhill, directions * stretch[:, None]
