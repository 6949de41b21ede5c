"""The compiled recursion of the line search, from one level's functions of the step to the next.

Paths to different nodes soon share their beginnings, so nearly all breakpoints are common to a level. After
each level, the best of its functions is written out and subtracted from every node's. What is common
cancels, a node keeps only the few segments in which it differs, and the work of a level does not grow. The
functions written out add up to the envelope.

A function is a run of rows in a pool. A row is a segment: where it ends, and the intercept `a`, slope `b` and
loss of the path that is best there. The last segment ends at the upper bound. An intercept of -inf marks a
stretch where the node is of no use. Each operation writes from row `out` and returns the row after its last.

A node is dropped wherever it trails by more than arcs could make up. A *reach* (a, b) says that two arcs
differ by at most `a + b * |t|` at step t. It is infinite if just one of them is forbidden. The nodes between
two cuts of a wiring form a *group*: they have much the same arcs.
"""

from typing import NamedTuple

import numpy as np

from chordpath.kernels import lean
from chordpath.ldp.wiring import Wiring

SEGMENT = np.dtype([("end", "f8"), ("a", "f8"), ("b", "f8"), ("loss", "f8")])

FULL = -1  # In place of a row: the pool is too small.
NO_LINE = (0.0, 0.0, 0.0)
_MARGIN = 2.0**-30  # Well clear of what counts as a tie.

Line = tuple[float, float, float]  # Intercept, slope and loss.
# The differences of those three that are only rounding, and the share of any number that is.
Ties = tuple[float, float, float, float]


@lean
def put(pool: np.ndarray, out: int, end: float, line: Line) -> None:
    segment = pool[out]
    segment.end = end
    segment.a, segment.b, segment.loss = line


@lean
def plus(pool: np.ndarray, start: int, stop: int, line: Line, out: int) -> int:
    """The segments from `start` to `stop`, with a line added."""
    for i in range(start, stop):
        segment = pool[i]
        put(pool, out, segment.end, (segment.a + line[0], segment.b + line[1], segment.loss + line[2]))
        out += 1
    return out


@lean
def upper(
    pool: np.ndarray, first: int, second: int, line: Line, out: int, bounds: tuple[float, float], ties: Ties
) -> int:
    """The higher of the function at `first` and the function at `second` plus a line. Ties go to the first.

    Nearly all the time is spent here, hence unsigned indices, and arithmetic in place of branches.
    """
    i, j, row, last = np.uint64(first), np.uint64(second), np.uint64(out), np.uint64(len(pool))
    x, high = bounds
    while True:
        p, q = pool[i], pool[j]
        p_end, q_end = p.end, q.end
        end = min(p_end, q_end)
        da, db = q.a + line[0] - p.a, q.b + line[1] - p.b
        db = db if abs(db) > ties[1] + ties[3] * abs(p.b) else 0.0
        slack = ties[0] + ties[1] * max(x, -end, 0.0) + ties[3] * min(abs(p.a), abs(q.a))
        left, right = da + db * x, da + db * end
        wins = max(left, right) > slack
        if wins & (min(left, right) < -slack):
            cross = -da / db
            wins = (db > 0) == (cross < end)
            if x < cross < end:
                row, last = _extend(pool, row, last, i if wins else j, cross, line, not wins)
        row, last = _extend(pool, row, last, j if wins else i, end, line, wins)
        if end >= high:
            return np.int64(row)  # type: ignore[return-value]
        x, i, j = end, i + np.uint64(p_end <= q_end), j + np.uint64(q_end <= p_end)


@lean
def _extend(
    pool: np.ndarray, row: np.uint64, last: np.uint64, winner: np.uint64, end: float, line: Line, add: bool
) -> tuple[np.uint64, np.uint64]:
    """Write the segment `winner` up to `end`, over the previous row if that came from it too."""
    row -= np.uint64(winner == last)
    segment, new, share = pool[winner], pool[row], np.float64(add)
    new.end, new.a, new.b = end, segment.a + share * line[0], segment.b + share * line[1]
    new.loss = segment.loss + share * line[2]
    return row + np.uint64(1), winner


@lean
def less(
    pool: np.ndarray,
    i: int,
    j: int,
    reach: tuple[float, float],
    out: int,
    bounds: tuple[float, float],
    ties: Ties,
) -> int:
    """The function at `i` minus the function at `j`, with equal segments joined.

    A segment that stays more than `reach[0] + reach[1] * |t|` below zero is of no use. If all are, the
    result has no rows.
    """
    start, (x, high) = out, bounds
    while True:
        p, q = pool[i], pool[j]
        end = min(p.end, q.end)
        a, b, loss = p.a - q.a, p.b - q.b, p.loss - q.loss
        slack = ties[0] + ties[1] * max(x, -end, 0.0)
        if a + reach[0] + max(b * x + reach[1] * abs(x), b * end + reach[1] * abs(end)) < -4 * slack:
            a, b, loss = -np.inf, 0.0, 0.0
        last = pool[max(out - 1, start)]
        if (
            out > start
            and abs(b - last.b) <= ties[1] + ties[3] * abs(b)
            and abs(loss - last.loss) <= ties[2] + ties[3] * abs(loss)
            and (a == last.a or abs(a - last.a) <= slack + ties[3] * min(abs(a), abs(last.a)))
        ):
            last.end = end
        else:
            put(pool, out, end, (a, b, loss))
            out += 1
        if end >= high:
            return start if out == start + 1 and a == -np.inf else out
        x, i, j = end, i + (p.end == end), j + (q.end == end)


class Arcs(NamedTuple):
    a: np.ndarray  # By row.
    b: np.ndarray
    loss: np.ndarray  # By arc, or empty.
    loss_shift: np.ndarray  # [N] added to the number of an arc that leaves the level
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
    ties: np.ndarray  # [4] see Ties
    sizes: np.ndarray  # [N] rows carried on from each level
    bands: (
        np.ndarray
    )  # [S, 4] a line below each node's function and one above it, by their values at the bounds


@lean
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
    pool, spans, ties, sizes, bands = front
    node, steps, _, _, _, most_hubs, _ = wiring
    written = 0
    for n in range(levels[0], levels[1]):
        size, follows = node[n + 1] - node[n], steps[n - 1, 0] >= 0
        before = node[n] - node[n - 1] if follows else 0
        hubs = most_hubs if follows else 0
        top = sizes[n - 1] if follows else 0
        for i in range(0 if hubs else before):
            _enclose(pool, spans[i, 0], spans[i, 1], bounds, bands[i])
        for slot in range(hubs + size):
            here = node[n] - nodes.base + slot - hubs
            line = (nodes.a[here], nodes.b[here], nodes.loss[here]) if slot >= hubs else NO_LINE
            start = top
            if line[0] > -np.inf and follows:
                start, top = _enter(wiring, arcs, front, n - 1, slot, line, top, bounds)
                if top == FULL:
                    return n, written, True
            elif line[0] > -np.inf:
                put(pool, top, bounds[1], line)
                top += 1
            spans[before + slot, 0], spans[before + slot, 1] = start, top

        entered = spans[before + hubs : before + hubs + size]
        best, end, segments = top, top, 0
        for i in range(size):
            if entered[i, 0] < entered[i, 1]:
                segments += entered[i, 1] - entered[i, 0]
                best, end = _offer(
                    pool, top, best, end, entered[i, 0], entered[i, 1], NO_LINE, bounds, _of(ties)
                )
                if end == FULL:
                    return n, written, True
        if best == end:
            return n, written, False
        if written + end - best > len(common) or end + segments + size * (end - best) > len(pool):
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


@lean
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
    _, steps, first, sources, kind, hubs, _ = wiring
    slot, kind_shift, row_shift = steps[n, 0] + slot, steps[n, 1], steps[n, 2]
    (low, high), bands, left, right = bounds, front.bands, -np.inf, -np.inf
    # The slot's function lies above any lower line. No arc whose upper line stays below that needs merging.
    if not hubs and first[slot] < first[slot + 1]:
        highest, best = -np.inf, np.uint64(first[slot])
        for arc in range(np.uint64(first[slot]), np.uint64(first[slot + 1])):
            source, row = np.uint32(sources[arc]), np.uint64(kind[arc + np.uint64(kind_shift)] + row_shift)
            height = bands[source, 0] + bands[source, 1] + 2 * arcs.a[row] + arcs.b[row] * (low + high)
            best = arc if height > highest else best  # type: ignore[assignment]
            highest = height if height > highest else highest
        source, row = np.uint32(sources[best]), np.uint64(kind[best + np.uint64(kind_shift)] + row_shift)
        left = bands[source, 0] + arcs.a[row] + arcs.b[row] * low
        right = bands[source, 1] + arcs.a[row] + arcs.b[row] * high
        slack = _MARGIN * (abs(left) + abs(right) + (ties[0] + ties[1] * max(-low, high)) / ties[3])
        left, right = left - slack, right - slack
    for arc in range(np.uint64(first[slot]), np.uint64(first[slot + 1])):
        source = np.uint32(sources[arc])
        if hubs and front.spans[source, 0] == front.spans[source, 1]:
            continue
        row = np.uint64(kind[arc + np.uint64(kind_shift)] + row_shift)
        a, b = arcs.a[row], arcs.b[row]
        # The lead is NaN where both lines are at -inf, and then the arc is of no use either.
        lead = max(bands[source, 2] + b * low - left, bands[source, 3] + b * high - right) + a
        if (a > -np.inf) if hubs else (lead >= 0):
            loss = arcs.loss[arc + np.uint64(arcs.loss_shift[n])] if len(arcs.loss) else 0.0
            begin, stop, line = (
                front.spans[source, 0],
                front.spans[source, 1],
                (a + own[0], b + own[1], loss + own[2]),
            )
            start, end = _offer(front.pool, top, start, end, begin, stop, line, bounds, ties)
            if end == FULL:
                break
    return start, end


@lean
def _enclose(pool: np.ndarray, start: int, stop: int, bounds: tuple[float, float], band: np.ndarray) -> None:
    """Write the band of the function in rows `start:stop`."""
    x, slope = bounds[0], pool[(start + stop) // 2].b if start < stop else 0.0
    below, above = np.inf if start < stop else -np.inf, -np.inf
    for i in range(start, stop):
        segment = pool[i]
        left, right = segment.a + (segment.b - slope) * x, segment.a + (segment.b - slope) * segment.end
        below, above, x = min(below, left, right), max(above, left, right), segment.end
    for side in range(2):
        band[side], band[2 + side] = below + slope * bounds[side], above + slope * bounds[side]


@lean
def _offer(
    pool: np.ndarray,
    top: int,
    start: int,
    end: int,
    begin: int,
    stop: int,
    line: Line,
    bounds: tuple[float, float],
    ties: Ties,
) -> tuple[int, int]:
    """Raise the function in rows `start:end` to that in `begin:stop` plus a line, in rows from `top` on."""
    most = 2 * (end - start + stop - begin)
    if end + most > len(pool):
        return start, FULL
    if start == end:
        return start, plus(pool, begin, stop, line, end)
    out = top if start - top >= most else end
    return out, upper(pool, start, begin, line, out, bounds, ties)


@lean
def _widen(ties: np.ndarray, best: np.ndarray, bounds: tuple[float, float]) -> None:
    """Rounding grows with what the best paths gain. Far from t = 0 the slopes account for the intercepts."""
    origin, x = min(max(0.0, bounds[0]), bounds[1]), bounds[0]
    for i in range(len(best)):
        segment = best[i]
        if x <= origin <= segment.end:
            ties[0] = max(ties[0], ties[3] * abs(segment.a))
        ties[1], ties[2], x = (
            max(ties[1], ties[3] * abs(segment.b)),
            max(ties[2], ties[3] * abs(segment.loss)),
            segment.end,
        )


@lean
def _of(ties: np.ndarray) -> Ties:
    return ties[0], ties[1], ties[2], ties[3]


@lean
def spread(values: np.ndarray, kind: np.ndarray, cuts: np.ndarray, own: int, other: int) -> float:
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


@lean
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


@lean
def _trails(
    a: np.ndarray, b: np.ndarray, i: int, j: int, reach: tuple[float, float], low: float, high: float
) -> bool:
    da, db = a[i] - a[j] + reach[0], b[i] - b[j]
    slack = _MARGIN * (abs(a[j]) + reach[0] + (abs(b[j]) + reach[1]) * max(low, -high, 0.0))
    return da + max(db * low + reach[1] * abs(low), db * high + reach[1] * abs(high)) < -slack
