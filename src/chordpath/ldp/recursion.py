"""The recursion of the line search, from one level's functions to the next.

Paths to different nodes soon share their beginnings, so nearly all breakpoints are common to a level. After
each level, the best of its functions is written out and subtracted from every node's. What is common
cancels, a node keeps only the few pieces in which it differs, and the work of a level does not grow. The
functions written out add up to the envelope.

A node is also dropped on any piece where it trails the best by more than an arc could make up.
"""

from typing import NamedTuple

import numpy as np

from chordpath.ldp.pieces import Line, less, plus, put, upper
from chordpath.ldp.terms import TIE, kernel
from chordpath.ldp.wiring import Wiring

FULL = -1  # In place of a row: the pool is too small.
NO_LINE = (0.0, 0.0, 0.0)


class Arcs(NamedTuple):
    a: np.ndarray  # By row.
    b: np.ndarray
    loss: np.ndarray  # By arc, or empty.
    loss_stride: int
    reach: np.ndarray  # [N, 2] how far behind its level's best a node can be and yet win an arc


class Nodes(NamedTuple):
    """The nodes from number `base` on."""

    base: int
    a: np.ndarray
    b: np.ndarray
    loss: np.ndarray


class Front(NamedTuple):
    """The functions of the last level done, at the start of the pool. The rest of it is working space."""

    pool: np.ndarray
    spans: np.ndarray  # [2 * S + hubs, 2] first row and row after the last, of each node and slot
    ties: np.ndarray  # [3] the differences of intercept, slope and loss that are only rounding
    sizes: np.ndarray  # [N] rows carried on from each level


@kernel
def advance(
    wiring: Wiring,
    arcs: Arcs,
    nodes: Nodes,
    front: Front,
    levels: tuple[int, int],
    bounds: tuple[float, float],
    share: bool,
    common: np.ndarray,
) -> tuple[int, int, bool]:
    """Take in a range of levels, writing each one's best function to `common`.

    Returns the level reached, the rows written, and whether it was space that ran out and not paths.
    """
    pool, spans, ties, sizes = front
    written = 0
    for n in range(levels[0], levels[1]):
        size = wiring.node[n + 1] - wiring.node[n]
        before = wiring.node[n] - wiring.node[n - 1] if n else 0
        hubs = wiring.hubs if n else 0
        top = sizes[n - 1] if n else 0
        for slot in range(hubs + size):
            here = wiring.node[n] - nodes.base + slot - hubs
            line = (nodes.a[here], nodes.b[here], nodes.loss[here]) if slot >= hubs else NO_LINE
            start = top
            if line[0] > -np.inf and n:
                start, top = _enter(wiring, arcs, front, n - 1, slot, line, top, bounds)
                if top == FULL:
                    return n, written, True
            elif line[0] > -np.inf:
                put(pool, top, bounds[1], line)
                top += 1
            spans[before + slot, 0], spans[before + slot, 1] = start, top

        entered = spans[before + hubs : before + hubs + size]
        best, end, pieces = top, top, 0
        for i in range(size):
            if entered[i, 0] < entered[i, 1]:
                pieces += entered[i, 1] - entered[i, 0]
                best, end = _offer(
                    pool, top, best, end, entered[i, 0], entered[i, 1], NO_LINE, bounds, _of(ties)
                )
                if end == FULL:
                    return n, written, True
        if best == end:
            return n, written, False
        if written + end - best > len(common) or end + pieces + size * (end - best) > len(pool):
            return n, written, True

        _widen(ties, pool[best:end], bounds)
        for row in range(best, end):
            common[written] = pool[row]
            written += 1
        out, reach = end, (arcs.reach[n, 0], arcs.reach[n, 1])
        for i in range(size):
            start = out
            if not share:
                out = plus(pool, entered[i, 0], entered[i, 1], NO_LINE, out)
            elif entered[i, 0] < entered[i, 1]:
                out = less(pool, entered[i, 0], best, reach, out, bounds, _of(ties))
            spans[i, 0], spans[i, 1] = start - end, out - end
        sizes[n] = plus(pool, end, out, NO_LINE, np.int64(0))
    return levels[1], written, False


@kernel
def _enter(
    wiring: Wiring,
    arcs: Arcs,
    front: Front,
    n: int,
    slot: int,
    own: Line,
    top: int,
    bounds: tuple[float, float],
) -> tuple[int, int]:
    """The rows, from `top` on, of the best way from level `n` into a slot whose own line is `own`."""
    start = end = top
    ties = _of(front.ties)
    for arc in range(wiring.first[wiring.slot[n] + slot], wiring.first[wiring.slot[n] + slot + 1]):
        source = np.uint32(wiring.source[np.uint64(arc)])
        begin, stop = front.spans[source, 0], front.spans[source, 1]
        if begin < stop:
            row = np.uint64(wiring.kind[np.uint64(arc + n * wiring.kind_stride)] + n * wiring.row_stride)
            loss = arcs.loss[arc + n * arcs.loss_stride] if len(arcs.loss) else 0.0
            if arcs.a[row] > -np.inf:
                line = (arcs.a[row] + own[0], arcs.b[row] + own[1], loss + own[2])
                start, end = _offer(front.pool, top, start, end, begin, stop, line, bounds, ties)
                if end == FULL:
                    break
    return start, end


@kernel
def _offer(
    pool: np.ndarray,
    top: int,
    start: int,
    end: int,
    begin: int,
    stop: int,
    line: Line,
    bounds: tuple[float, float],
    ties: Line,
) -> tuple[int, int]:
    """Raise the function in rows `start:end` to that in `begin:stop` plus a line, in rows from `top` on."""
    most = 2 * (end - start + stop - begin)
    if end + most > len(pool):
        return start, FULL
    if start == end:
        return start, plus(pool, begin, stop, line, end)
    out = top if start - top >= most else end
    return out, upper(pool, start, begin, line, out, bounds, ties)


@kernel
def _widen(ties: np.ndarray, best: np.ndarray, bounds: tuple[float, float]) -> None:
    """Rounding grows with what the best paths gain. Far from t = 0 the slopes account for the intercepts."""
    origin, x = min(max(0.0, bounds[0]), bounds[1]), bounds[0]
    for i in range(len(best)):
        piece = best[i]
        if x <= origin <= piece.end:
            ties[0] = max(ties[0], TIE * abs(piece.a))
        ties[1], ties[2], x = max(ties[1], TIE * abs(piece.b)), max(ties[2], TIE * abs(piece.loss)), piece.end


@kernel
def _of(ties: np.ndarray) -> Line:
    return ties[0], ties[1], ties[2]
