"""Directions along which one search does not undo another.

The best path's summed features are the gradient of its score, so their differences give the score's
curvature: the rate at which paths change along each direction. Directions that are conjugate under it follow
the narrow valleys that correlated features and tied arcs make in the loss. The same differences, with a
little of the loss added to the score, estimate the slope of the loss.
"""

from collections.abc import Callable, Sequence

import numpy as np

from chordpath.ldp.example import Example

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
        return basis @ sum(mapper(lambda example: example.features_at(weights, bonus), examples))

    here = features(theta)
    curvature = np.array([features(theta + _PROBE * reach * row) - here for row in basis])
    rates, axes = np.linalg.eigh(curvature + curvature.T)
    if rates[-1] <= 0:
        return [], basis
    rates = rates.clip(min=_FLATTEST * rates[-1])
    directions = axes.T @ basis

    spread = np.mean([example.node_loss.std(dtype=np.float64) for example in examples])
    bonuses = [share * size / spread for share in _BONUSES] if spread else []
    downhill = [
        (features(theta, -bonus) - features(theta, bonus)) @ axes / rates @ directions for bonus in bonuses
    ]
    stretch = np.sqrt(np.median(rates) / rates).clip(max=_MOST_STRETCH)
    return downhill, directions * stretch[:, None]
