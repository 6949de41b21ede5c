"""The probability of a long sequence. Without a floor it is a plain product of operators."""

import numpy as np

from chordpath.oom import simd
from chordpath.oom.filtering import Tables, run

STRIDE = 8  # Steps between two looks at whether a vector needs rescaling.
UNDERFLOW = 1e-250


def score(tables: Tables, codes: np.ndarray, state: np.ndarray) -> float:
    """The same as `run(tables, codes, state).bits`."""
    if not tables.floors[0]:
        ends = simd.zeros((4, len(state)))  # A state, a functional, and a spare row for each.
        ends[0, : len(state)], ends[2, : len(state)] = state, 1
        bits = _score(tables.operators, tables.reverse, codes, ends)
        if np.isfinite(bits):
            return max(bits, 0.0)
    return run(tables, codes, state).bits


@simd.kernel
def _score(forward: np.ndarray, reverse: np.ndarray, codes: np.ndarray, ends: np.ndarray) -> float:
    """Multiply from both ends toward the middle, so that one product works while the other waits.

    Gives NaN where it cannot tell a probability of zero from one lost to rounding.
    """
    bits, events, half = 0.0, len(forward), len(codes) // (2 * STRIDE) * STRIDE
    small = forward.shape[2] == simd.lanes(forward)  # Then each whole vector stays in a register.
    for start in range(0, half, STRIDE):
        state, functional = simd.load(ends, (0, 0)), simd.load(ends, (2, 0))
        ahead = behind = 1.0
        for t in range(start, start + STRIDE):
            a, b = simd.entry(codes, (t,)), simd.entry(codes, (len(codes) - 1 - t,))
            a, b = a if a >= 0 else a + events, b if b >= 0 else b + events
            if small:
                state, functional = simd.times(state, forward, a), simd.times(functional, reverse, b)
            else:
                ahead = simd.multiply(ends, t & 1, forward, a, 1.0, ends, ~t & 1)
                behind = simd.multiply(ends, 2 + (t & 1), reverse, b, 1.0, ends, 2 + (~t & 1))
        if small:
            simd.store(ends, (0, 0), state)
            simd.store(ends, (2, 0), functional)
            ahead, behind = simd.total(state), simd.total(functional)
        if not ahead * abs(behind) > 1e-60:
            if not ahead * abs(behind) > UNDERFLOW:
                return np.nan
            bits -= np.log2(ahead * abs(behind))
            for i in range(ends.shape[1]):
                ends[0, i] /= ahead
                ends[2, i] /= abs(behind)
    middle = codes[half : len(codes) - half]
    for t in range(len(middle)):
        simd.multiply(ends, t & 1, forward, middle[t] % events, 1.0, ends, ~t & 1)
    chance = simd.dot(ends, len(middle) & 1, ends, 2)
    return bits - np.log2(chance) if chance > UNDERFLOW else np.nan
