"""How likely a label is to be right: the scorer's mean belief in it, through a fitted logistic curve."""

import numpy as np

from chordpath.harmony.lattice import Lattice
from chordpath.kernels import lean

RUNNERS_UP = 2
NEGLIGIBLE = 1e-3
PRIOR = 4.0  # Quarter notes of evidence for leaving beliefs as they are, so that a tiny corpus does no harm.


def span_beliefs(lattice: Lattice, starts: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For spans that begin at frames `starts`: the `chosen` state and runners-up, and the belief in each."""
    states = chosen.astype(np.int64)[:, None].repeat(1 + RUNNERS_UP, 1)
    mass, belief = np.zeros(len(lattice.states)), np.zeros(states.shape)
    _rank(lattice.bounds, lattice.nodes, lattice.belief, starts, mass, states, belief)
    return states, belief


@lean
def _rank(
    bounds: np.ndarray,
    nodes: np.ndarray,
    by_node: np.ndarray,
    starts: np.ndarray,
    mass: np.ndarray,
    states: np.ndarray,
    belief: np.ndarray,
) -> None:
    """`mass` gathers the belief in each state over one span, and is all zeros between spans."""
    for span, start in enumerate(starts):
        stop = starts[span + 1] if span + 1 < len(starts) else len(nodes)
        for frame in range(start, stop):
            share = (bounds[frame + 1] - bounds[frame]) / (bounds[stop] - bounds[start])
            for node, state in enumerate(nodes[frame]):
                if by_node[frame, node] > NEGLIGIBLE:
                    mass[state] += by_node[frame, node] * share
        belief[span, 0], mass[states[span, 0]] = mass[states[span, 0]], 0
        for frame in range(start, stop):
            for state in nodes[frame]:
                own, mass[state] = mass[state], 0
                for rank in range(1, 1 + RUNNERS_UP):
                    if own > belief[span, rank] or (
                        own == belief[span, rank] > 0 and state < states[span, rank]
                    ):
                        own, belief[span, rank] = belief[span, rank], own
                        state, states[span, rank] = states[span, rank], state


def calibrate(belief: np.ndarray, calibration: tuple[float, float]) -> np.ndarray:
    """Probabilities from `span_beliefs`. The runners-up share what the chosen label leaves."""
    slope, intercept = calibration
    chosen = 1 / (1 + np.exp(-slope * _log_odds(belief[:, :1]) - intercept))
    left = (1 - chosen) / np.maximum(1 - belief[:, :1], NEGLIGIBLE)
    return np.concatenate([chosen, belief[:, 1:] * left], axis=1)


def fit_calibration(belief: np.ndarray, right: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    from scipy.optimize import minimize

    log_odds = _log_odds(belief)

    def surprise(curve: np.ndarray) -> float:
        logit = curve[0] * log_odds + curve[1]
        prior = PRIOR * np.sum((curve - (1, 0)) ** 2)
        return float((weight @ (np.logaddexp(0, logit) - right * logit) + prior) / weight.sum())

    slope, intercept = minimize(surprise, (1.0, 0.0)).x.round(4)
    return float(slope), float(intercept)


def _log_odds(belief: np.ndarray) -> np.ndarray:
    belief = belief.clip(NEGLIGIBLE, 1 - NEGLIGIBLE)
    return np.log(belief / (1 - belief))
