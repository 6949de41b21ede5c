"""Expectation-maximisation for operators without negative entries."""

from dataclasses import dataclass, replace

import numpy as np

from chordpath.oom.expectation import Expectation
from chordpath.oom.model import OOM
from chordpath.oom.symbols import Coded

BATCH = 4096
BATCHES = 50  # At most, in a sample.
SUMMED = 1 << 17  # Longer sums would lose too much in single precision.
RATE = 0.7  # The share of the counts that one batch replaces.


@dataclass(frozen=True, eq=False)
class Fit:
    """Expected counts, and how they become a model."""

    counts: np.ndarray  # [symbol, from, to]
    starts: np.ndarray  # [state]
    smoothing: float = 2.0  # Counts added to each state, shared out as the moves of all states are.
    hmm: bool = False  # Whether the symbol and the next state are independent, given the state.

    @property
    def dim(self) -> int:
        return len(self.starts)

    @property
    def shares(self) -> np.ndarray:
        visits = np.einsum("aij->i", self.counts) + 1e-3
        return visits / visits.sum()

    @property
    def initial(self) -> np.ndarray:
        return (self.starts + 2 * self.shares) / (self.starts.sum() + 2)

    def moves(self) -> np.ndarray:
        arrivals = np.einsum("aij->aj", self.counts) + 0.5 / self.dim
        moves = self.counts + (self.smoothing / arrivals.sum() * arrivals)[:, None, :]
        if self.hmm:
            moves = moves.sum(axis=2, keepdims=True) * moves.sum(axis=0)
        moves /= np.einsum("aij->i", moves)[:, None]
        return moves

    def model(self, symbols: tuple) -> OOM:
        """It starts in the states' shares of the sample, which are close to stationary."""
        return OOM(self.moves().transpose(0, 2, 1), self.shares, symbols, novelty=1 / (self.counts.sum() + 2))


def hasten(fit: Fit, coded: Coded, steps: int, random: np.random.Generator) -> Fit:
    """Take steps on small batches: each goes nearly as far as a step on everything, but adds noise."""
    length = len(coded.codes)
    batch = max(BATCH, 30 * len(coded.symbols), length // BATCHES)
    batches = np.array_split(coded.codes, max(length // batch, 1))
    order = np.resize(random.permutation(len(batches)), steps)
    return _steps(fit, [batches[i] for i in order], RATE if len(batches) > 1 else 1, length)


def settle(fit: Fit, coded: Coded, steps: int = 1) -> Fit:
    """Take steps on everything."""
    return _steps(fit, [coded.codes] * steps, 1, len(coded.codes))


def _steps(fit: Fit, batches: list[np.ndarray], rate: float, length: int) -> Fit:
    """Each batch replaces a share `rate` of the counts by those that it suggests for `length` symbols."""
    expect = Expectation(len(fit.counts), fit.dim)
    counts, starts = fit.counts.copy(), fit.starts.astype(float)
    fit = replace(fit, counts=counts, starts=starts)
    for codes in batches:
        moves, initial, weight = fit.moves(), fit.initial, rate * length / len(codes)
        counts *= 1 - rate
        starts *= 1 - rate
        for start in range(0, len(codes), SUMMED):
            moved, started = expect(moves, initial, codes[start : start + SUMMED])
            counts += weight * moved
            starts += weight * started
    return fit
