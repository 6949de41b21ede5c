"""Piecewise linear functions of the step, and the three things that the line search does with them.

A function is a run of rows in a pool. A row is a piece: where it ends, and the intercept `a`, slope `b` and
loss of the path that is best there. The last piece ends at the upper bound. An intercept of -inf marks a
stretch where the node is of no use. Each operation writes from row `out` and returns the row after its last.
"""

import numpy as np

from chordpath.ldp.terms import TIE, kernel

PIECE = np.dtype([("end", "f8"), ("a", "f8"), ("b", "f8"), ("loss", "f8")])

Line = tuple[float, float, float]  # Intercept, slope and loss.


@kernel
def put(pool: np.ndarray, out: int, end: float, line: Line) -> None:
    piece = pool[out]
    piece.end = end
    piece.a, piece.b, piece.loss = line


@kernel
def plus(pool: np.ndarray, start: int, stop: int, line: Line, out: int) -> int:
    """The pieces from `start` to `stop`, with a line added."""
    for i in range(start, stop):
        piece = pool[i]
        put(pool, out, piece.end, (piece.a + line[0], piece.b + line[1], piece.loss + line[2]))
        out += 1
    return out


@kernel
def upper(
    pool: np.ndarray, first: int, second: int, line: Line, out: int, bounds: tuple[float, float], ties: Line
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
        db = db if abs(db) > ties[1] + TIE * abs(p.b) else 0.0
        slack = ties[0] + ties[1] * max(x, -end, 0.0) + TIE * min(abs(p.a), abs(q.a))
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


@kernel
def _extend(
    pool: np.ndarray, row: np.uint64, last: np.uint64, winner: np.uint64, end: float, line: Line, add: bool
) -> tuple[np.uint64, np.uint64]:
    """Write the piece `winner` up to `end`, over the previous row if that came from it too."""
    row -= np.uint64(winner == last)
    piece, new, share = pool[winner], pool[row], np.float64(add)
    new.end, new.a, new.b = end, piece.a + share * line[0], piece.b + share * line[1]
    new.loss = piece.loss + share * line[2]
    return row + np.uint64(1), winner


@kernel
def less(
    pool: np.ndarray,
    i: int,
    j: int,
    reach: tuple[float, float],
    out: int,
    bounds: tuple[float, float],
    ties: Line,
) -> int:
    """The function at `i` minus the function at `j`, with equal pieces joined.

    A piece that stays more than `reach[0] + reach[1] * |t|` below zero is of no use. If all are, the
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
            and abs(b - last.b) <= ties[1] + TIE * abs(b)
            and abs(loss - last.loss) <= ties[2] + TIE * abs(loss)
            and (a == last.a or abs(a - last.a) <= slack + TIE * min(abs(a), abs(last.a)))
        ):
            last.end = end
        else:
            put(pool, out, end, (a, b, loss))
            out += 1
        if end >= high:
            return start if out == start + 1 and a == -np.inf else out
        x, i, j = end, i + (p.end == end), j + (q.end == end)
