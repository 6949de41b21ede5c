"""One example's line search while it is under way."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks, dominance, recursion
from chordpath.ldp.envelope import Envelope
from chordpath.ldp.example import Example
from chordpath.ldp.pieces import PIECE
from chordpath.ldp.terms import LARGEST, TIE

_NODES_AT_ONCE = 1 << 15


class Pass:
    """It can pause after any level, and go on within narrower bounds.

    Without `share`, every node keeps its whole function as in the paper, and only `sizes` is of use.
    """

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
        self.bounds = checks.interval(bounds)
        self.level = 0
        self.sizes = np.zeros(self.trellis.levels, np.int64)  # Pieces carried on from each level.
        a, b = self.trellis.arcs.scores(self.theta), self.trellis.arcs.slopes(self.direction)
        reach, self._group_reach = (
            dominance.level_reach(self.trellis, a, b),
            dominance.group_reach(example, a, b),
        )
        self._arcs = recursion.Arcs(a, b, example.arc_loss, example.arc_stride, reach)
        self._widths = np.diff(example.wiring.node)
        slots = 2 * self._widths.max() + example.wiring.hubs
        pool, spans = np.empty(16 * slots + 256, PIECE), np.zeros((slots, 2), np.int64)
        self._front = recursion.Front(pool, spans, np.zeros(3), self.sizes)
        self._common: list[np.ndarray] = []  # Rows of begin, end, intercept, slope and loss.

    def advance(self, stop: int) -> "Pass":
        """Take in the levels before `stop`."""
        wiring, terms = self.example.wiring, self.trellis.nodes
        while self.level < stop:
            until = min(stop, int(np.searchsorted(wiring.node, wiring.node[self.level] + _NODES_AT_ONCE)))
            base, end = wiring.node[[self.level, until]].tolist()
            a, b = terms.scores(self.theta, base, end), terms.slopes(self.direction, base, end)
            if self.share and self._group_reach[0] < np.inf:
                dominance.rule_out(a, b, wiring.cuts, self._group_reach, self._finite_bounds)
            nodes = recursion.Nodes(base, a, b, self.example.node_loss[base:end].astype(np.float64))
            while self.level < until:
                self._take(nodes, until)
        return self

    def narrow(self, low: float, high: float) -> None:
        """Forget the steps outside `low` to `high`."""
        if self.level:
            spans = self._front.spans[: self._widths[self.level - 1]]
            rows = self._front.pool[: self.sizes[self.level - 1]]
            keep = (rows["end"] > low) & (self._begins(rows["end"]) < high)
            rows["end"] = np.minimum(rows["end"], high)
            spans[:] = np.append(0, np.cumsum(keep))[spans]
            self.sizes[self.level - 1] = keep.sum()
            rows[: keep.sum()] = rows[keep]
        self.bounds = low, high

    def envelope(self) -> Envelope:
        """The best paths through the levels taken in so far."""
        breakpoints, lines = _total(np.concatenate(self._common), self._finite_bounds, self._front.ties)
        edges = np.concatenate([self.bounds[:1], breakpoints, self.bounds[1:]])
        intercepts, slopes, losses = lines.T.copy()
        envelope = Envelope(edges, intercepts, slopes, losses, self.trellis, self.theta, self.direction)
        if self.example.path_loss:
            thetas = self.theta + envelope.steps[:, None] * self.direction
            return replace(envelope, losses=np.array([self.example.loss_at(theta) for theta in thetas]))
        return envelope

    @property
    def _finite_bounds(self) -> tuple[float, float]:
        return max(self.bounds[0], -LARGEST), min(self.bounds[1], LARGEST)

    def _take(self, nodes: recursion.Nodes, until: int) -> None:
        pool, levels = self._front.pool, (self.level, until)
        common = np.empty(len(pool) + 32 * (until - self.level), PIECE)
        self.level, written, full = recursion.advance(
            self.example.wiring,
            self._arcs,
            nodes,
            self._front,
            levels,
            self._finite_bounds,
            self.share,
            common,
        )
        rows = common[:written].view(np.float64).reshape(-1, 4)
        if self.share:
            self._common.append(np.column_stack([self._begins(rows[:, 0]), rows]))
        if full and self.level == levels[0]:
            self._front = self._front._replace(pool=np.concatenate([pool, pool]))
        elif not full and self.level < until:
            raise checks.NoPathError(self.level)

    def _begins(self, ends: np.ndarray) -> np.ndarray:
        """Where each piece begins, for whole functions that lie end to end."""
        begins = np.concatenate([ends[-1:], ends[:-1]])
        return np.where(begins == self._finite_bounds[1], -np.inf, begins)


def _total(
    pieces: np.ndarray, bounds: tuple[float, float], ties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The breakpoints, and the [K, 3] lines between them, of a sum of functions."""
    begins, ends, lines = pieces[:, 0], pieces[:, 1], pieces[:, 2:]
    inner = np.flatnonzero((begins > bounds[0]) & (begins < bounds[1]))
    inner = inner[np.argsort(begins[inner], kind="stable")]
    at, changes = begins[inner], lines[inner] - lines[inner - 1]

    # Sum outwards from the step nearest zero, so that the large scores far away cost no precision there.
    origin = np.clip(0.0, bounds[0], np.nextafter(bounds[1], -np.inf))
    middle = np.searchsorted(at, origin, "right")
    outwards = [
        -np.cumsum(changes[:middle][::-1], axis=0)[::-1],
        np.zeros((1, 3)),
        np.cumsum(changes[middle:], axis=0),
    ]
    totals = lines[(begins <= origin) & (origin < ends)].sum(axis=0) + np.concatenate(outwards)
    # Changes that only rounding sets apart are one breakpoint, or none if they cancel. What is left once
    # they have cancelled bends less, and is less sure of its place: hence the second round.
    bends, afters = changes[:, 1], np.arange(1, len(at) + 1)
    for _ in range(2):
        sizes = np.where(np.abs(bends) > ties[1], np.abs(bends), ties[1] / TIE)
        apart = np.diff(at) * np.maximum(sizes[:-1], sizes[1:]) > ties[0] + ties[1] * np.abs(at[1:])
        firsts, lasts = (
            np.flatnonzero(marks[: len(at)]) for marks in (np.append(True, apart), np.append(apart, True))
        )
        bends = np.add.reduceat(bends, firsts)
        real = np.abs(bends) > ties[1]
        at, bends, afters = at[firsts[real]], bends[real], afters[lasts[real]]
    return at, totals[np.append(0, afters)]
