"""The best path for one vector of weights."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.terms import TIE
from chordpath.ldp.trellis import Trellis
from chordpath.ldp.wiring import Wiring

_FEWEST_FOR_TABLE = 8


@dataclass(frozen=True, eq=False)
class Path:
    states: np.ndarray  # [N] the node taken on each level
    score: float


def viterbi(trellis: Trellis, theta: ArrayLike) -> Path:
    """The path of highest score. Of tied paths it takes the lowest last state, and so on backwards.

    Raises `NoPathError` if every path is forbidden.
    """
    return decode(trellis, checks.vector("theta", theta, trellis.dimension))[0]


def decode(trellis: Trellis, theta: np.ndarray, extra: np.ndarray | None = None) -> tuple[Path, np.ndarray]:
    """The best path, and the position in `trellis.wiring` of each of its arcs. `extra` adds to node scores."""
    wiring, states = trellis.wiring, trellis.states or 0
    best, arc_scores = trellis.nodes.scores(theta), trellis.arcs.scores(theta)
    if extra is not None:
        best += extra
    table = np.empty((0, 0))
    if states >= _FEWEST_FOR_TABLE and not (trellis.shortcut or wiring.kind_stride or wiring.row_stride):
        table = arc_scores[wiring.kind].reshape(states, states).T.copy()
    gains = np.empty(trellis.levels)
    reached = _forward(trellis.shortcut or wiring, arc_scores, table, best, gains)
    if reached < trellis.levels:
        raise checks.NoPathError(reached)
    path, arcs = np.empty(trellis.levels, np.int64), np.empty(trellis.levels - 1, np.int64)
    _backward(wiring, arc_scores, best, gains, path, arcs)
    return Path(path, float(gains.sum())), arcs


@njit(cache=True, nogil=True)
def _forward(
    wiring: Wiring, arc_scores: np.ndarray, table: np.ndarray, best: np.ndarray, gains: np.ndarray
) -> int:
    """Turn the node scores in `best` into the score of the best path to each node, less its level's best.

    `gains` gets the rise of that best from level to level. Returns the number of levels reached.
    """
    node, slot, first, source, kind, hubs, kind_stride, row_stride, _ = wiring
    widest = 0
    for n in range(len(gains)):
        widest = max(widest, node[n + 1] - node[n])
    values, entries = np.empty(widest + hubs), np.zeros(widest)
    before = 0
    for n in range(len(gains)):
        start, size = node[n], node[n + 1] - node[n]
        if n > 0 and len(table):
            _enter_by_table(table, values, entries)
        elif n > 0:
            kinds, rows = (n - 1) * kind_stride, (n - 1) * row_stride
            for i in range(hubs + size):
                top = -np.inf
                # Unsigned indices spare the test for negative ones.
                for a in range(first[slot[n - 1] + i], first[slot[n - 1] + i + 1]):
                    row = np.uint64(kind[np.uint64(kinds + a)] + rows)
                    value = values[np.uint32(source[np.uint64(a)])] + arc_scores[row]
                    top = value if value > top else top
                if i < hubs:
                    values[before + i] = top
                else:
                    entries[i - hubs] = top
        top = -np.inf
        for i in range(size):
            entries[i] += best[np.uint64(start + i)]
            top = entries[i] if entries[i] > top else top
        if top == -np.inf:
            return n
        for i in range(size):
            values[i] = best[np.uint64(start + i)] = entries[i] - top
        gains[n], before = top, size
    return len(gains)


@njit(cache=True, nogil=True, inline="always")
def _enter_by_table(table: np.ndarray, values: np.ndarray, entries: np.ndarray) -> None:
    """All targets at once, four sources at a time, which compiles to vector instructions."""
    size = len(table)
    for t in range(size):
        entries[t] = -np.inf
    for s0 in range(0, size, 4):
        s1, s2, s3 = min(s0 + 1, size - 1), min(s0 + 2, size - 1), min(s0 + 3, size - 1)
        v0, v1, v2, v3 = values[s0], values[s1], values[s2], values[s3]
        for t in range(size):
            four = max(max(v0 + table[s0, t], v1 + table[s1, t]), max(v2 + table[s2, t], v3 + table[s3, t]))
            entries[t] = max(entries[t], four)


@njit(cache=True, nogil=True)
def _backward(
    wiring: Wiring,
    arc_scores: np.ndarray,
    best: np.ndarray,
    gains: np.ndarray,
    path: np.ndarray,
    arcs: np.ndarray,
) -> None:
    """Find each step of the path again, which is cheaper than noting the best arc into every node."""
    node, slot, first, source, kind, _, kind_stride, row_stride, _ = wiring
    scale = 0.0
    for n in range(len(gains)):  # Rounding grows with the largest gain so far.
        scale = max(scale, abs(gains[n]))
    state = 0
    while best[node[-2] + state] < -TIE * scale:
        state += 1
    path[-1] = state
    for n in range(len(path) - 2, -1, -1):
        top = -np.inf
        for a in range(first[slot[n] + state + 1] - 1, first[slot[n] + state] - 1, -1):
            value = best[node[n] + source[a]] + arc_scores[kind[a + n * kind_stride] + n * row_stride]
            top = max(top, value)
            if value >= top - TIE * (scale + abs(top)):
                arcs[n] = a
        path[n] = state = source[arcs[n]]
