"""How likely a label is to be right: the scorer's mean belief in it, through a fitted logistic curve."""

import numpy as np

from chordpath.harmony.lattice import Lattice

RUNNERS_UP = 2
NEGLIGIBLE = 1e-3
PRIOR = 4.0  # Quarter notes of evidence for leaving beliefs as they are, so that a tiny corpus does no harm.


def span_beliefs(lattice: Lattice, starts: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For spans that begin at frames `starts`: the `chosen` state and runners-up, and the belief in each."""
    lengths = np.diff(lattice.bounds)
    span_of = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(lengths)))
    share = lengths / np.add.reduceat(lengths, starts)[span_of]
    frame, node = np.nonzero(lattice.belief > NEGLIGIBLE)
    pairs, pair_of = np.unique(
        span_of[frame] * len(lattice.states) + lattice.nodes[frame, node], return_inverse=True
    )
    mass = np.bincount(pair_of, lattice.belief[frame, node] * share[frame])
    span, state = np.divmod(pairs, len(lattice.states))

    states = np.repeat(chosen[:, None], 1 + RUNNERS_UP, axis=1)
    belief = np.zeros(states.shape)
    own = state == chosen[span]
    belief[span[own], 0] = mass[own]
    order = np.flatnonzero(~own)[np.lexsort((-mass[~own], span[~own]))]
    rank = 1 + np.arange(len(order)) - np.searchsorted(span[order], span[order])
    best, rank = order[rank <= RUNNERS_UP], rank[rank <= RUNNERS_UP]
    states[span[best], rank], belief[span[best], rank] = state[best], mass[best]
    return states, belief


def calibrate(belief: np.ndarray, calibration: tuple[float, float]) -> np.ndarray:
    """Probabilities from `span_beliefs`. The runners-up share what the chosen label leaves."""
    slope, intercept = calibration
    chosen = 1 / (1 + np.exp(-slope * _log_odds(belief[:, :1]) - intercept))
    left = (1 - chosen) / np.maximum(1 - belief[:, :1], NEGLIGIBLE)
    return np.hstack([chosen, belief[:, 1:] * left])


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
