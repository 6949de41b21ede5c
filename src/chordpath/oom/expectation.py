"""The expectation step for operators without negative entries.

Here a model is `moves[symbol, from, to]`, the chance of emitting the symbol on that move. Single
precision is enough, since every step is rescaled and no move is less likely than `LEAST`.
"""

import numpy as np

from chordpath.oom import simd
from chordpath.oom.symbols import CUT, GAP, START, UNKNOWN

LEAST = 1e-10
BLOCK = 512  # The backward pass restarts this often, so that the forward states stay in the cache.


class Expectation:
    """Buffers for models of one size, since a step on a small batch costs less than making them."""

    def __init__(self, symbols: int, dim: int) -> None:
        self._events = np.empty((symbols - CUT, dim, dim), np.float32)
        self._tables = [simd.padded(np.zeros_like(self._events), np.float32) for _ in range(3)]
        self._pasts, self._futures = simd.zeros((2, BLOCK + 1, dim), np.float32)
        self._masses = np.ones(BLOCK + 1, np.float32)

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
        _expect(*self._tables, codes, self._pasts, self._futures, self._masses, sampled)
        counts = sums * events
        return counts[:symbols], counts[START].sum(axis=0)

    def futures(self, moves: np.ndarray, initial: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """[places, state]: the relative likelihood of what follows some places, given each state."""
        sampled = np.empty(((len(codes) + 7) // 8, len(initial)), np.float32)
        self(moves, initial, codes, sampled)
        return sampled.astype(float)


@simd.kernel
def _expect(
    forward: np.ndarray,
    backward: np.ndarray,
    sums: np.ndarray,
    codes: np.ndarray,
    pasts: np.ndarray,
    futures: np.ndarray,
    masses: np.ndarray,
    sampled: np.ndarray,
) -> None:
    dim, events = sampled.shape[1], len(forward)
    one = np.float32(1)
    for start in range(0, len(codes), BLOCK):
        length = min(BLOCK, len(codes) - start)
        for i in range(dim):
            futures[length, i] = 1
        # The two passes share a loop, so that one works while the other waits for its last result.
        ahead = behind = one
        for t in range(length):
            u = length - 1 - t
            a, b = codes[start + t], codes[start + u]
            ahead = simd.multiply(pasts, t, forward, a if a >= 0 else a + events, one / ahead, pasts, t + 1)
            behind = simd.multiply(
                futures, u + 1, backward, b if b >= 0 else b + events, one / behind, futures, u
            )
            masses[t + 1] = ahead
        for t in range(length):
            a = codes[start + t]
            weight = one / (masses[t] * simd.dot(pasts, t + 1, futures, t + 1))
            simd.add_outer(sums, a if a >= 0 else a + events, weight, pasts, t, futures, t + 1)
            for i in range(dim if len(sampled) and t % 8 == 0 else 0):
                sampled[(start + t) // 8, i] = futures[t, i]
        for i in range(dim):
            pasts[0, i] = pasts[length, i] / ahead
