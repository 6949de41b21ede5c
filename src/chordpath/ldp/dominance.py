"""Bounds on what arcs can make up, which let the line search skip nodes that no best path can use.

A *reach* (a, b) says that two arcs differ by at most `a + b * |t|` at step t. It is infinite if just one
of them is forbidden. The nodes between two cuts of a wiring form a *group*: they have much the same arcs.
"""

import numpy as np

from chordpath.ldp.example import Example
from chordpath.ldp.terms import LARGEST, TIE, kernel
from chordpath.ldp.trellis import Trellis

_MARGIN = 2.0**-30  # Well clear of what counts as a tie.


def level_reach(trellis: Trellis, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[N, 2] between any two arcs that leave a level. `a` and `b` are the intercepts and slopes of all."""
    reach = np.full((trellis.levels, 2), [np.inf, 0.0])
    if trellis.states and trellis.levels > 1:
        lines, stride = np.stack([a, b]), trellis.wiring.row_stride
        # A table for every step ends with the row that serves hubs, which is no arc.
        lines = lines.reshape(2, -1, stride) if stride else lines[:, None, :-1]
        spread = lines.max(axis=2).clip(min=-LARGEST) - lines.min(axis=2)
        reach[:-1] = np.where(np.abs(spread) < LARGEST, spread, np.inf).T
    return reach * (1 + 16 * TIE)


def group_reach(example: Example, a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """Between the ways through two nodes of a group: an arc in and an arc out."""
    cuts, kind = example.wiring.cuts, example.trellis.wiring.kind
    if not len(cuts):
        return np.inf, 0.0
    strides = (1, int(cuts[-1])), (int(cuts[-1]), 1)
    return sum(_spread(a, kind, cuts, *way) for way in strides), sum(
        _spread(b, kind, cuts, *way) for way in strides
    )


@kernel
def _spread(values: np.ndarray, kind: np.ndarray, cuts: np.ndarray, own: int, other: int) -> float:
    """The most that arcs between a group and one node differ. `own` and `other` are strides in `kind`."""
    states, most = cuts[-1], 0.0
    for g in range(len(cuts) - 1):
        for far in range(states):
            low, high = np.inf, -np.inf
            for near in range(cuts[g], cuts[g + 1]):
                value = values[np.uint32(kind[np.uint64(near * own + far * other)])]
                low, high = min(low, value), max(high, value)
            if high > low:
                most = max(most, high - low)
    return most


@kernel
def rule_out(
    a: np.ndarray, b: np.ndarray, cuts: np.ndarray, reach: tuple[float, float], bounds: tuple[float, float]
) -> None:
    """Forbid each node whose own line trails its group's by more than `reach` from bound to bound.

    The group is judged by two lines, its highest at either bound: they cross once, so four tests do.
    """
    low, high = bounds
    for level in range(0, len(a), cuts[-1]):
        for g in range(len(cuts) - 1):
            nodes = range(level + cuts[g], level + cuts[g + 1])
            left = right = level + cuts[g]
            for i in nodes:
                left = i if a[i] - a[left] + (b[i] - b[left]) * low > 0 else left
                right = i if a[i] - a[right] + (b[i] - b[right]) * high > 0 else right
            cross = (
                low
                if b[left] == b[right]
                else min(max((a[left] - a[right]) / (b[right] - b[left]), low), high)
            )
            for i in nodes:
                if _trails(a, b, i, left, reach, low, cross) & _trails(a, b, i, right, reach, cross, high):
                    a[i] = -np.inf


@kernel
def _trails(
    a: np.ndarray, b: np.ndarray, i: int, j: int, reach: tuple[float, float], low: float, high: float
) -> bool:
    da, db = a[i] - a[j] + reach[0], b[i] - b[j]
    slack = _MARGIN * (abs(a[j]) + reach[0] + (abs(b[j]) + reach[1]) * max(low, -high, 0.0))
    return da + max(db * low + reach[1] * abs(low), db * high + reach[1] * abs(high)) < -slack
