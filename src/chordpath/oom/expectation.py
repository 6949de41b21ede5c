"""The expectation step for operators without negative entries.

Here a model is `moves[symbol, from, to]`, the chance of emitting the symbol on that move. Single
precision is enough, since every step is rescaled and no move is less likely than `LEAST`.
"""

from typing import NamedTuple

import numpy as np

from chordpath.oom import simd
from chordpath.oom.symbols import CUT, GAP, START, UNKNOWN

LEAST = 1e-10
BLOCK = 512  # The backward pass restarts this often, so that the forward states stay in the cache.


class Expectation(NamedTuple):
    counts: np.ndarray  # [symbol, from, to]
    starts: np.ndarray  # [state]: how many sequences began there.
    futures: np.ndarray  # [samples, state]: the relative likelihood of some futures, given each state.


def expect(moves: np.ndarray, initial: np.ndarray, codes: np.ndarray) -> Expectation:
    count, dim = moves.shape[:2]
    events = np.empty((count - CUT, dim, dim), np.float32)
    np.maximum(moves, LEAST, out=events[:count])
    events[GAP] = events[UNKNOWN] = events[CUT] = events[:count].sum(axis=0)
    events[START], events[CUT] = initial + LEAST, events[GAP].mean(axis=0)
    forward, backward = simd.padded(events, np.float32), simd.padded(events.transpose(0, 2, 1), np.float32)
    sums = simd.zeros(forward.shape, np.float32)
    pasts, futures = simd.zeros((2, BLOCK + 1, dim), np.float32)
    sampled = np.empty(((len(codes) + 15) // 16, dim), np.float32)
    pasts[0, :dim] = 1 / dim
    _expect(forward, backward, codes, pasts, futures, np.ones(BLOCK + 1, np.float32), sums, sampled)
    counts = (sums[:, :dim, :dim] * events).astype(float)
    return Expectation(counts[:count], counts[START].sum(axis=0), sampled)


@simd.kernel
def _expect(
    forward: np.ndarray,
    backward: np.ndarray,
    codes: np.ndarray,
    pasts: np.ndarray,
    futures: np.ndarray,
    masses: np.ndarray,
    sums: np.ndarray,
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
            weight = one / (masses[t] * simd.dot(pasts, futures, t + 1))
            simd.add_outer(sums, a if a >= 0 else a + events, weight, pasts, t, futures, t + 1)
            for i in range(dim if t % 16 == 0 else 0):
                sampled[(start + t) // 16, i] = futures[t, i]
        for i in range(dim):
            pasts[0, i] = pasts[length, i] / ahead
