"""What the line search is measured against. Each gives the breakpoints and the losses between them."""

from collections.abc import Callable

import numpy as np
from numba import njit

SAME = 1e-9  # Scores and slopes that differ by less are equal.


def repeated_viterbi(
    line_at: Callable[[float], tuple[float, float, float]], low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """Decode where two known lines cross, until no crossing has a better path (Eisner and Severance).

    `line_at(t)` is the intercept, slope and loss of the best path at t. It is called twice a breakpoint.
    """
    done, pending = [line_at(low)], [line_at(high)]
    while pending:
        left, right = done[-1], pending[-1]
        if right[1] - left[1] < SAME:
            pending.pop()
            continue
        t = (left[0] - right[0]) / (right[1] - left[1])
        line = line_at(t)
        if line[0] + t * line[1] > left[0] + t * left[1] + SAME:
            pending.append(line)
        else:
            done.append(pending.pop())
    return _intervals(np.array(done), low, high)


def textbook(nodes: np.ndarray, arcs: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """The paper's algorithm. `nodes` [N, S, 3] and `arcs` [S, S, 3] hold intercept, slope and loss."""
    return _intervals(_textbook(nodes, arcs, low, high, 1 << 13), low, high)


def _intervals(lines: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    edges = np.concatenate([[low], -np.diff(lines[:, 0]) / np.diff(lines[:, 1]), [high]])
    wide = np.diff(edges) > SAME
    return edges[1:][wide][:-1], lines[wide, 2]


@njit(cache=True)
def _textbook(nodes, arcs, low, high, room):
    """Each node merges the whole envelope of every predecessor. A row is a line and where it ends."""
    levels, states, _ = nodes.shape
    old, new, spare = np.empty((states, room, 4)), np.empty((states, room, 4)), np.empty((2, room, 4))
    old[:, 0, :3], old[:, 0, 3] = nodes[0], high
    for n in range(1, levels + 1):
        for target in range(states if n < levels else 1):
            spare[0, 0, 0], spare[0, 0, 1], spare[0, 0, 3] = -1e300, 0.0, high
            for source in range(states):
                a = b = loss = 0.0
                if n < levels:
                    arc, node = arcs[source, target], nodes[n, target]
                    a, b, loss = arc[0] + node[0], arc[1] + node[1], arc[2] + node[2]
                out = new[target] if source == states - 1 else spare[1 - source % 2]
                count = _merge(spare[source % 2], old[source], a, b, loss, out, low, high)
        old, new = new, old
    return old[0, :count, :3]


@njit(cache=True, inline="always")
def _merge(first, second, a, b, loss, out, x, high):
    i = j = count = 0
    last = -1
    while x < high:
        end = min(first[i, 3], second[j, 3])
        da, db = second[j, 0] + a - first[i, 0], second[j, 1] + b - first[i, 1]
        left, right = da + db * x, da + db * end
        wins = max(left, right) > SAME
        if wins and min(left, right) < -SAME:
            end, wins = -da / db, left > 0
        piece = 2 * j + 1 if wins else 2 * i
        if piece != last:
            if count == len(out):
                raise ValueError("an envelope has outgrown its room")
            if wins:
                out[count, 0], out[count, 1], out[count, 2] = (
                    second[j, 0] + a,
                    second[j, 1] + b,
                    second[j, 2] + loss,
                )
            else:
                out[count, 0], out[count, 1], out[count, 2] = first[i, 0], first[i, 1], first[i, 2]
            count, last = count + 1, piece
        out[count - 1, 3] = x = end
        i, j = i + (first[i, 3] <= end), j + (second[j, 3] <= end)
    return count
