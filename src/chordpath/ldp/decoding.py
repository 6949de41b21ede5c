"""The best path for one vector of weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.terms import TIE, kernel
from chordpath.ldp.trellis import Trellis
from chordpath.ldp.wiring import Wiring

_LANES = 16  # The targets that one turn of a vectorised loop takes.
_FEWEST_FOR_LANES = 7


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
    """The best path, and the position in `trellis.wiring` of each of its arcs. Nodes also score `extra`."""
    wiring, states = trellis.wiring, trellis.states or 0
    best, arc_scores = trellis.nodes.scores(theta), trellis.arcs.scores(theta)
    if extra is not None:
        best += extra
    gains = np.empty(trellis.levels)
    if states and not (trellis.shortcut or wiring.kind_stride or wiring.row_stride):
        table = np.zeros((states, states if states < _FEWEST_FOR_LANES else states + -states % _LANES))
        table[:, :states] = arc_scores[wiring.kind].reshape(states, states).T
        reached = _forward_by_table(table, best, gains, np.zeros(table.shape[1]))
    else:
        room = np.zeros((2, (states or np.diff(wiring.node).max()) + (trellis.shortcut or wiring).hubs))
        reached = _forward(trellis.shortcut or wiring, arc_scores, best, gains, room[0], room[1])
    if reached < trellis.levels:
        raise checks.NoPathError(reached)
    path, arcs = np.empty(trellis.levels, np.int64), np.empty(trellis.levels - 1, np.int64)
    _backward(wiring, arc_scores, best, gains, path, arcs)
    return Path(path, float(gains.sum())), arcs


@kernel
def _forward(
    wiring: Wiring,
    arc_scores: np.ndarray,
    best: np.ndarray,
    gains: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
) -> int:
    """Turn the node scores in `best` into the score of the best path to each node, less its level's best.

    `gains` gets the rise of that best from level to level. Returns the number of levels reached.
    """
    node, slot, first, source, kind, hubs, kind_stride, row_stride, _ = wiring
    for n in range(len(gains)):
        size, before = node[n + 1] - node[n], node[n] - node[n - 1]
        for i in range(before if n else 0):
            values[i] = best[_at(node[n - 1] + i)]
        for i in range(hubs + size if n else 0):
            top = -np.inf
            for a in range(first[_at(slot[n - 1] + i)], first[_at(slot[n - 1] + i + 1)]):
                row = kind[_at(a + (n - 1) * kind_stride)] + (n - 1) * row_stride
                top = max(top, values[np.uint32(source[_at(a)])] + arc_scores[_at(row)])
            if i < hubs:
                values[before + i] = top
            else:
                entries[_at(i - hubs)] = top
        gains[n] = _settle(best, node[n], size, entries)
        if gains[n] == -np.inf:
            return n
    return len(gains)


@kernel
def _forward_by_table(table: np.ndarray, best: np.ndarray, gains: np.ndarray, entries: np.ndarray) -> int:
    """`_forward` when one table [source, target] serves every step."""
    size, width = table.shape
    for n in range(len(gains)):
        before = (n - 1) * size
        if n and size < _FEWEST_FOR_LANES:
            for t in range(size):
                top = -np.inf
                for s in range(size):
                    top = max(top, best[_at(before + s)] + table[s, t])
                entries[t] = top
        elif n:  # All targets at once, four sources at a time, compiles to vector instructions.
            for t in range(width):
                entries[t] = -np.inf
            for s in range(0, size, 4):
                s = min(s, size - 4)
                v0, v1, v2, v3 = (
                    best[before + s],
                    best[before + s + 1],
                    best[before + s + 2],
                    best[before + s + 3],
                )
                for t in range(width):
                    pair = max(v0 + table[s, t], v1 + table[s + 1, t])
                    entries[t] = max(entries[t], max(pair, max(v2 + table[s + 2, t], v3 + table[s + 3, t])))
        gains[n] = _settle(best, n * size, size, entries)
        if gains[n] == -np.inf:
            return n
    return len(gains)


@kernel
def _settle(best: np.ndarray, start: int, size: int, entries: np.ndarray) -> float:
    """Add `entries` to a level's scores, then take away the highest, which is returned."""
    top = -np.inf
    for i in range(size):
        top = max(top, best[_at(start + i)] + entries[i])
    for i in range(size):
        best[_at(start + i)] = best[_at(start + i)] + entries[i] - top
    return top


@kernel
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
    for n in range(len(gains)):  # Rounding grows with the largest gain.
        scale = max(scale, abs(gains[n]))
    state = 0
    while best[node[-2] + state] < -TIE * scale:
        state += 1
    path[-1] = state
    for n in range(len(path) - 2, -1, -1):
        top, chosen, start = -np.inf, 0, node[_at(n)]
        for a in range(first[_at(slot[n] + state + 1)] - 1, first[_at(slot[n] + state)] - 1, -1):
            row = kind[_at(a + n * kind_stride)] + n * row_stride
            value = best[_at(start + source[_at(a)])] + arc_scores[_at(row)]
            top = max(top, value)
            chosen = a if value >= top - TIE * (scale + abs(top)) else chosen
        arcs[n] = chosen
        path[n] = state = source[_at(chosen)]


@kernel
def _at(index: int) -> np.uint64:
    """An unsigned index spares the test for a negative one."""
    return np.uint64(index)
