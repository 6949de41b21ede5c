"""The best path and its loss at every step along a line in weight space."""

from dataclasses import dataclass, field, replace

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from chordpath.ldp import checks, pieces
from chordpath.ldp.decoding import Path, viterbi
from chordpath.ldp.example import Example, Loss, Table
from chordpath.ldp.pieces import END, INTERCEPT, LOSS, SLOPE
from chordpath.ldp.trellis import Trellis

_NODES_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class Envelope:
    """K intervals of the step t. On each, one path is best for the weights `theta + t * direction`."""

    edges: np.ndarray  # [K + 1] the breakpoints, with the bounds at both ends
    intercepts: np.ndarray  # [K] the path scores `intercept + t * slope`
    slopes: np.ndarray  # [K]
    losses: np.ndarray  # [K]
    trellis: Trellis = field(repr=False)
    theta: np.ndarray
    direction: np.ndarray

    @property
    def breakpoints(self) -> np.ndarray:
        return self.edges[1:-1]

    @property
    def steps(self) -> np.ndarray:
        """[K] a step well inside each interval: its middle, if it has one."""
        inner = self.edges[np.isfinite(self.edges)]
        reach = 2 * np.abs(inner).max(initial=0) or 1.0
        edges = np.clip(self.edges, -reach, reach)
        return (edges[:-1] + edges[1:]) / 2

    def path(self, interval: int) -> Path:
        """The best path on an interval, with its score at `steps[interval]`."""
        return viterbi(self.trellis, self.theta + self.steps[interval] * self.direction)


def line_search(
    trellis: Trellis,
    theta: ArrayLike,
    direction: ArrayLike,
    loss: Loss | None = None,
    *,
    arc_loss: Table | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Envelope:
    """Every path that is best for `theta + t * direction` on some interval of t within `bounds`.

    This is one-dimensional LDP (Raphael and Nichols, section 2.2), exact, and linear in the number of
    levels. The losses are those of `Example`. Ties are settled as `viterbi` settles them.
    """
    example = Example(trellis, loss, arc_loss)
    return Pass(example, theta, direction, bounds).advance(trellis.levels).envelope()


class Pass:
    """A line search under way. It can pause after any level, and go on within narrower bounds."""

    def __init__(
        self,
        example: Example,
        theta: ArrayLike,
        direction: ArrayLike,
        bounds: ArrayLike,
        *,
        share: bool = True,
    ) -> None:
        self.example, self.trellis, self.share = example, example.trellis, share
        self.theta = checks.vector("theta", theta, self.trellis.dimension)
        self.direction = checks.vector("direction", direction, self.trellis.dimension)
        self.low, self.high = checks.interval(bounds)
        self.level = 0
        self.sizes = np.zeros(self.trellis.levels, np.int64)  # Pieces carried on from each level.
        slots = 2 * int(np.diff(example.wiring.node).max()) + example.wiring.hubs
        self._arc_lines = self.trellis.arcs.scores(self.theta), self.trellis.arcs.slopes(self.direction)
        self._pool = np.empty((16 * slots + 256, 4))
        self._spans = np.zeros(slots + 2, np.int64)
        self._ties = np.zeros(3)
        self._start = np.zeros(3)  # The first piece of what has been written out,
        self._changes = [np.empty((0, 4))]  # and how it changes at each breakpoint.

    def advance(self, stop: int) -> "Pass":
        """Take in the levels before `stop`."""
        example, nodes, node = self.example, self.trellis.nodes, self.example.wiring.node
        while self.level < stop:
            base = node[self.level]
            until = min(stop, int(np.searchsorted(node, base + _NODES_AT_ONCE)))
            lines = (
                nodes.scores(self.theta, base, node[until]),
                nodes.slopes(self.direction, base, node[until]),
                example.node_loss[base : node[until]].astype(np.float64),
            )
            common = np.empty((len(self._pool) + 16 * (until - self.level), 4))
            self.level, written, full = pieces.advance(
                example.wiring, self._arc_lines, example.arc_loss, example.arc_stride, lines, base,
                self.level, until, self.low, self.high, self.share,
                self._pool, self._spans, self._ties, common, self.sizes,
            )  # fmt: skip
            self._record(common[:written])
            if full:
                self._pool = np.concatenate([self._pool, np.empty_like(self._pool)])
            elif self.level < until:
                raise checks.NoPathError(self.level)
        return self

    def narrow(self, low: float, high: float) -> None:
        """Forget the steps outside `low` to `high`."""
        if self.level:
            spans = self._spans[: np.diff(self.example.wiring.node)[self.level - 1] + 1]
            rows = self._pool[: spans[-1]]
            begins = np.roll(rows[:, END], 1)
            keep = (rows[:, END] > low) & ((begins < high) | (begins == self.high))
            rows[:, END] = np.minimum(rows[:, END], high)
            spans[:] = np.append(0, np.cumsum(keep))[spans]
            self._pool[: spans[-1]] = rows[keep]
        self.low, self.high = low, high

    def envelope(self) -> Envelope:
        """The best paths through the levels taken in so far."""
        changes = np.concatenate(self._changes)
        changes = changes[np.argsort(changes[:, END], kind="stable")]
        changes = changes[: _settle(changes, self._ties)]
        at = changes[:, END]
        first, last = np.searchsorted(at, self.low, "right"), np.searchsorted(at, self.high)
        lines = np.cumsum(np.vstack([self._start, changes[:, INTERCEPT:]]), axis=0)[first : last + 1]
        edges = np.concatenate([[self.low], at[first:last], [self.high]])
        intercepts, slopes, losses = lines.T.copy()
        envelope = Envelope(edges, intercepts, slopes, losses, self.trellis, self.theta, self.direction)
        if self.example.path_loss and self.level == self.trellis.levels:
            thetas = self.theta + envelope.steps[:, None] * self.direction
            return replace(envelope, losses=np.array([self.example.loss_at(theta) for theta in thetas]))
        return envelope

    def _record(self, functions: np.ndarray) -> None:
        """Add the best functions of some levels, which lie end to end."""
        last = functions[:, END] == self.high
        self._start += functions[np.roll(last, 1), INTERCEPT:].sum(axis=0)
        changes = np.column_stack([functions[:-1, END], np.diff(functions[:, INTERCEPT:], axis=0)])
        self._changes.append(changes[~last[:-1]])


@njit(cache=True, nogil=True)
def _settle(changes: np.ndarray, ties: np.ndarray) -> int:
    """Join sorted changes that only rounding sets apart, and drop those that cancel. Returns the count."""
    kept = 0
    for i in range(len(changes)):
        x, bend = changes[i, END], abs(changes[i, SLOPE])
        joins = False
        if kept:
            other = abs(changes[kept - 1, SLOPE])
            bend = min(bend, other) if min(bend, other) > ties[1] else max(bend, other)
            joins = (x - changes[kept - 1, END]) * bend <= ties[0] + ties[1] * abs(x)
        if joins:
            for c in range(INTERCEPT, LOSS + 1):
                changes[kept - 1, c] += changes[i, c]
        else:
            for c in range(LOSS + 1):
                changes[kept, c] = changes[i, c]
            kept += 1
        if abs(changes[kept - 1, SLOPE]) <= ties[1] and abs(changes[kept - 1, LOSS]) <= ties[2]:
            kept -= 1
    return kept
