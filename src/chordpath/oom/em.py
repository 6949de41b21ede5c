"""Expectation-maximisation for operators without negative entries.

Here a model is `moves[symbol, from, to]`, the chance of emitting the symbol on that move. Single
precision is enough, since every step is rescaled and no move is less likely than `LEAST`.
"""

from dataclasses import dataclass, replace

import numpy as np

from chordpath.oom import kernels
from chordpath.oom.model import OOM
from chordpath.oom.symbols import CUT, GAP, START, UNKNOWN, Coded

LEAST = 1e-10


class Expectation:
    """Buffers for models of one size, since a step on a small batch costs less than making them."""

    def __init__(self, symbols: int, dim: int) -> None:
        self._events = np.empty((symbols - CUT, dim, dim), np.float32)
        self._tables = [kernels.padded(np.zeros_like(self._events), np.float32) for _ in range(3)]
        self._pasts, self._futures = kernels.zeros((2, kernels.BLOCK + 1, dim), np.float32)
        self._masses = np.ones(kernels.BLOCK + 1, np.float32)

    def __call__(
        self, moves: np.ndarray, initial: np.ndarray, codes: np.ndarray, sampled: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The expected number of each move, and of sequences that began in each state."""
        events, (symbols, dim, _) = self._events, moves.shape
        np.maximum(moves, LEAST, out=events[:symbols])
        events[GAP] = events[UNKNOWN] = events[:symbols].sum(axis=0)
        events[START], events[CUT] = initial + LEAST, events[GAP].sum(axis=0) / dim
        forward, backward, sums = (table[:, :dim, :dim] for table in self._tables)
        forward[:], backward[:], sums[:] = events, events.transpose(0, 2, 1), 0
        self._pasts[0, :dim] = 1 / dim
        sampled = np.empty((0, dim), np.float32) if sampled is None else sampled
        kernels.expect(*self._tables, codes, self._pasts, self._futures, self._masses, sampled)
        counts = sums * events
        return counts[:symbols], counts[START].sum(axis=0)

    def futures(self, moves: np.ndarray, initial: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """[places, state]: the relative likelihood of what follows some places, given each state."""
        sampled = np.empty(((len(codes) + 7) // 8, len(initial)), np.float32)
        self(moves, initial, codes, sampled)
        return sampled.astype(float)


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
    actions: int = 1  # The symbols fall into so many equal groups. Only the choice within one is modelled.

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
        counts = self.counts.reshape(self.actions, -1, self.dim, self.dim)
        arrivals = np.einsum("caij->caj", counts) + 0.5 / self.dim
        moves = counts + (self.smoothing / arrivals.sum(axis=(1, 2), keepdims=True) * arrivals)[:, :, None]
        if self.hmm:
            moves = moves.sum(axis=3, keepdims=True) * moves.sum(axis=1, keepdims=True)
        moves /= self.actions * np.einsum("caij->ci", moves)[:, None, :, None]
        return moves.reshape(self.counts.shape)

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
