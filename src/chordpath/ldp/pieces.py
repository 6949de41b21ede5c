"""The kernel of the line search: the best path to each node, as a function of the step.

Such a function is a run of rows in a pool. A row is a piece: where it ends, and the intercept, slope and
loss of its path. The last piece ends at the upper bound.

Paths to different nodes soon share their beginnings, so nearly all breakpoints are common to a level. After
each level, the level's best function is written out and subtracted from every node's. What is common
cancels, a node keeps only the few pieces in which it differs, and the work of a level does not grow.
"""

import numpy as np
from numba import njit

from chordpath.ldp.terms import TIE
from chordpath.ldp.wiring import Wiring

END, INTERCEPT, SLOPE, LOSS = range(4)
FULL = -1


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _put(pool, row, end, a, b, loss):
    pool[row, END], pool[row, INTERCEPT], pool[row, SLOPE], pool[row, LOSS] = end, a, b, loss


@njit(cache=True, nogil=True, error_model="numpy")
def _upper(pool, i, j, a, b, loss, out, low, high, tie_a, tie_b):
    """Write max(function i, function j + the line a, b, loss) from row `out`; return the row after it."""
    x, last = low, -1
    while True:
        end = min(pool[i, END], pool[j, END])
        ai, bi = pool[i, INTERCEPT], pool[i, SLOPE]
        aj, bj = pool[j, INTERCEPT] + a, pool[j, SLOPE] + b
        da, db = aj - ai, bj - bi
        slack_a, slack_b = tie_a + TIE * abs(ai), tie_b + TIE * abs(bi)
        if abs(db) <= slack_b:
            second = da > slack_a
        else:
            cross = -da / db
            margin = (slack_a + slack_b * abs(cross)) / abs(db)
            second = (db > 0) == (cross < end - margin)
            if x + margin < cross < end - margin:
                if second:
                    out -= last == i
                    _put(pool, out, cross, ai, bi, pool[i, LOSS])
                else:
                    out -= last == j
                    _put(pool, out, cross, aj, bj, pool[j, LOSS] + loss)
                out, last = out + 1, -1
        if second:
            out -= last == j
            _put(pool, out, end, aj, bj, pool[j, LOSS] + loss)
            last = j
        else:
            out -= last == i
            _put(pool, out, end, ai, bi, pool[i, LOSS])
            last = i
        out += 1
        if end >= high:
            return out
        x = end
        i, j = i + (pool[i, END] == end), j + (pool[j, END] == end)


@njit(cache=True, nogil=True, error_model="numpy")
def _less(pool, i, j, out, high, tie_a, tie_b, tie_loss):
    """Write function i - function j from row `out`, joining equal pieces; return the row after it."""
    start = out
    while True:
        end = min(pool[i, END], pool[j, END])
        a = pool[i, INTERCEPT] - pool[j, INTERCEPT]
        b = pool[i, SLOPE] - pool[j, SLOPE]
        loss = pool[i, LOSS] - pool[j, LOSS]
        if (
            out > start
            and abs(b - pool[out - 1, SLOPE]) <= tie_b + TIE * abs(b)
            and abs(a - pool[out - 1, INTERCEPT]) <= tie_a + TIE * abs(a)
            and abs(loss - pool[out - 1, LOSS]) <= tie_loss + TIE * abs(loss)
        ):
            pool[out - 1, END] = end
        else:
            _put(pool, out, end, a, b, loss)
            out += 1
        if end >= high:
            return out
        i, j = i + (pool[i, END] == end), j + (pool[j, END] == end)


@njit(cache=True, nogil=True, error_model="numpy")
def advance(
    wiring,
    arc_lines,
    arc_loss,
    loss_stride,
    node_lines,
    base,
    level,
    stop,
    low,
    high,
    share,
    pool,
    spans,
    ties,
    common,
    sizes,
):
    """Returns (level, rows of common, full)."""
    node, slot, first, source, kind, hubs, kind_stride, row_stride = wiring
    arc_a, arc_b = arc_lines
    node_a, node_b, node_loss = node_lines
    written = 0
    for n in range(level, stop):
        size = node[n + 1] - node[n]
        before = node[n] - node[n - 1] if n else 0
        slots = (hubs if n else 0) + size
        top = spans[before]
        for i in range(slots + 1):
            here = node[n] - base + i - slots + size
            is_node = slots - size <= i < slots
            start = end = top
            if i == slots:
                arcs = range(before + slots - size, before + slots)
            elif is_node and node_a[here] == -np.inf:
                arcs = range(0, 0)
            elif n == 0:
                arcs = range(0, 0)
                _put(pool, top, high, 0.0, 0.0, 0.0)
                end += 1
            else:
                arcs = range(first[slot[n - 1] + i], first[slot[n - 1] + i + 1])
            for arc in arcs:
                s, a, b, loss = arc, 0.0, 0.0, 0.0
                if i < slots:
                    row = kind[arc + (n - 1) * kind_stride] + (n - 1) * row_stride
                    s, a, b = source[arc], arc_a[row], arc_b[row]
                    if len(arc_loss):
                        loss = arc_loss[arc + (n - 1) * loss_stride]
                count = spans[s + 1] - spans[s]
                if count == 0 or a == -np.inf:
                    continue
                if end + 2 * (end - start + count) >= len(pool):
                    return n, written, True
                if end == start:
                    for k in range(spans[s], spans[s + 1]):
                        _put(
                            pool,
                            end,
                            pool[k, END],
                            pool[k, INTERCEPT] + a,
                            pool[k, SLOPE] + b,
                            pool[k, LOSS] + loss,
                        )
                        end += 1
                else:
                    out = top if start - top >= 2 * (end - start + count) else end
                    start, end = (
                        out,
                        _upper(pool, start, spans[s], a, b, loss, out, low, high, ties[0], ties[1]),
                    )
            a, b, loss = (node_a[here], node_b[here], node_loss[here]) if is_node else (0.0, 0.0, 0.0)
            for k in range(start, end):
                _put(
                    pool, top, pool[k, END], pool[k, INTERCEPT] + a, pool[k, SLOPE] + b, pool[k, LOSS] + loss
                )
                top += 1
            spans[before + i + 1] = top
        best, nodes = spans[before + slots], before + slots - size
        if best == top:
            return n, written, False
        if written + top - best > len(common) or 2 * top + size * (top - best) >= len(pool):
            return n, written, True
        for k in range(best, top):
            for c in range(3):
                ties[c] = max(ties[c], TIE * abs(pool[k, c + 1]))
        if share or n == len(node) - 2:
            for k in range(best, top):
                _put(common, written, pool[k, END], pool[k, INTERCEPT], pool[k, SLOPE], pool[k, LOSS])
                written += 1
        else:
            _put(pool, best, high, 0.0, 0.0, 0.0)
        out = top
        for i in range(size):
            start, end = spans[nodes + i], spans[nodes + i + 1]
            spans[i] = out - top
            if start < end:
                out = _less(pool, start, best, out, high, ties[0], ties[1], ties[2])
        spans[size] = sizes[n] = out - top
        for k in range(out - top):
            for c in range(4):
                pool[k, c] = pool[top + k, c]
    return stop, written, False
