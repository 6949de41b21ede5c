"""One-dimensional LDP: the best path and its loss at every step along a line in weight space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks, recursion
from chordpath.ldp.curve import Curve
from chordpath.ldp.decoding import Path, viterbi
from chordpath.ldp.example import Example, Loss, Table
from chordpath.ldp.recursion import SEGMENT
from chordpath.ldp.trellis import LARGEST, TIE, Trellis

WHOLE_LINE = (-np.inf, np.inf)
BEAM_STAGES = (1 / 8, 1 / 4, 1 / 2)  # The beam halves the range after these shares of the levels.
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
        """[K - 1] the steps at which the best path changes, ascending and inside the bounds."""
        return self.edges[1:-1]

    @property
    def finite_edges(self) -> np.ndarray:
        """[K + 1] the edges, with an infinite bound moved in to twice the farthest finite edge."""
        reach = 2 * np.abs(self.edges[np.isfinite(self.edges)]).max(initial=0) or 1.0
        return self.edges.clip(-reach, reach)

    @property
    def steps(self) -> np.ndarray:
        """[K] the middle of each interval."""
        edges = self.finite_edges
        return (edges[:-1] + edges[1:]) / 2

    def path(self, interval: int) -> Path:
        """The best path on an interval, with its score at `steps[interval]`."""
        return viterbi(self.trellis, self.theta + self.steps[interval] * self.direction)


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
        self.sizes = np.zeros(self.trellis.levels, np.int64)  # Segments carried on from each level.
        a, b = self.trellis.arcs.scores(self.theta), self.trellis.arcs.slopes(self.direction)
        self._group_reach = _group_reach(example, a, b)
        reach = _level_reach(self.trellis, a, b)
        self._arcs = recursion.Arcs(a, b, example.arc_loss, example.arc_shift, reach)
        self._widths = np.diff(example.wiring.node)
        slots = 2 * self._widths.max() + example.wiring.hubs
        pool, spans = np.empty(16 * slots + 256, SEGMENT), np.zeros((slots, 2), np.int64)
        self._front = recursion.Front(pool, spans, np.array([0, 0, 0, TIE]), self.sizes, np.zeros((slots, 4)))
        self._common: list[np.ndarray] = []  # Rows of begin, end, intercept, slope and loss.

    def advance(self, stop: int) -> Pass:
        """Take in the levels before `stop`."""
        wiring, terms = self.example.wiring, self.trellis.nodes
        while self.level < stop:
            until = min(stop, int(np.searchsorted(wiring.node, wiring.node[self.level] + _NODES_AT_ONCE)))
            base, end = wiring.node[[self.level, until]].tolist()
            a = terms.scores(self.theta, base, out=np.empty(end - base))
            b = terms.slopes(self.direction, base, out=np.empty(end - base))
            if self.share and self._group_reach[0] < np.inf:
                recursion.rule_out(a, b, wiring.cuts, self._group_reach, self._finite_bounds)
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
            losses = np.array([self.example.losses_at(theta).sum() for theta in thetas])
            return replace(envelope, losses=losses)
        return envelope

    @property
    def _finite_bounds(self) -> tuple[float, float]:
        return max(self.bounds[0], -LARGEST), min(self.bounds[1], LARGEST)

    def _take(self, nodes: recursion.Nodes, until: int) -> None:
        pool, levels, bounds = self._front.pool, (self.level, until), self._finite_bounds
        common = np.empty(len(pool) + 32 * (until - self.level), SEGMENT)
        self.level, written, full = recursion.advance(
            self.example.wiring, self._arcs, nodes, self._front, levels, bounds, self.share, common
        )
        rows = common[:written].view(np.float64).reshape(-1, 4)
        if self.share:
            self._common.append(np.column_stack([self._begins(rows[:, 0]), rows]))
        if full and self.level == levels[0]:
            self._front = self._front._replace(pool=np.concatenate([pool, pool]))
        elif not full and self.level < until:
            raise checks.NoPathError(self.trellis.level_in_sequence(self.level))

    def _begins(self, ends: np.ndarray) -> np.ndarray:
        """Where each segment begins, for whole functions that lie end to end."""
        begins = np.concatenate([ends[-1:], ends[:-1]])
        return np.where(begins == self._finite_bounds[1], -np.inf, begins)


def _level_reach(trellis: Trellis, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[N, 2] between any two arcs that leave a level. `a` and `b` are the intercepts and slopes of all."""
    if not (trellis.states and len(a)):
        return np.full((trellis.levels, 2), [np.inf, 0.0])
    firsts, table = np.unique(trellis.wiring.steps[:, 2], return_inverse=True)
    lines = np.column_stack([a, b])
    spread = np.maximum.reduceat(lines, firsts).clip(min=-LARGEST) - np.minimum.reduceat(lines, firsts)
    return np.where(np.abs(spread) < LARGEST, spread * (1 + 16 * TIE), np.inf)[table]


def _group_reach(example: Example, a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """Between the ways through two nodes of a group: an arc in and an arc out."""
    cuts, kind = example.wiring.cuts, example.trellis.wiring.kind
    if not len(cuts):
        return np.inf, 0.0
    ways = (1, int(cuts[-1])), (int(cuts[-1]), 1)
    of_a, of_b = (sum(recursion.spread(part, kind, cuts, *way) for way in ways) for part in (a, b))
    return of_a, of_b


def _total(
    segments: np.ndarray, bounds: tuple[float, float], ties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The breakpoints, and the [K, 3] lines between them, of a sum of functions."""
    begins, ends, lines = segments[:, 0], segments[:, 1], segments[:, 2:]
    inner = np.flatnonzero((begins > bounds[0]) & (begins < bounds[1]))
    inner = inner[np.argsort(begins[inner], kind="stable")]
    at, changes = begins[inner], lines[inner] - lines[inner - 1]

    # Sum outwards from the step nearest zero, so that the large scores far away cost no precision there.
    origin = np.clip(0.0, bounds[0], np.nextafter(bounds[1], -np.inf))
    middle = np.searchsorted(at, origin, "right")
    before, after = -changes[:middle][::-1].cumsum(axis=0)[::-1], changes[middle:].cumsum(axis=0)
    totals = lines[(begins <= origin) & (origin < ends)].sum(axis=0) + np.vstack([before, np.zeros(3), after])
    # Changes that only rounding sets apart are one breakpoint, or none if they cancel. What is left once
    # they have cancelled bends less, and is less sure of its place: hence the second round.
    bends, afters = changes[:, 1], np.arange(1, len(at) + 1)
    for _ in range(2):
        sizes = np.where(np.abs(bends) > ties[1], np.abs(bends), ties[1] / TIE)
        apart = np.diff(at) * np.maximum(sizes[:-1], sizes[1:]) > ties[0] + ties[1] * np.abs(at[1:])
        firsts = np.flatnonzero(np.append(True, apart)[: len(at)])
        lasts = np.flatnonzero(np.append(apart, True)[: len(at)])
        bends = np.add.reduceat(bends, firsts)
        real = np.abs(bends) > ties[1]
        at, bends, afters = at[firsts[real]], bends[real], afters[lasts[real]]
    return at, totals[np.append(0, afters)]


def line_search(
    trellis: Trellis,
    theta: ArrayLike,
    direction: ArrayLike,
    loss: Loss | None = None,
    *,
    arc_loss: Table | None = None,
    bounds: tuple[float, float] = WHOLE_LINE,
    beam: bool = False,
) -> Envelope:
    """Find every path that is best for the weights `theta + t * direction` on some interval of the step t.

    The search is exact, and settles ties as `viterbi` does.

    Args:
        trellis: N levels of S states, with D weights.
        theta, direction: [D] a point and a direction in the space of weights.
        loss, arc_loss: What paths lose, as in `Example`.
        bounds: The least and the greatest step, which may be infinite.
        beam: Close the bounds in on where the loss so far is low (Raphael and Nichols, section 4). The
            envelope then covers the eighth of them that is left.

    Returns:
        The `Envelope` of the best paths, with their `breakpoints` [K - 1] and `losses` [K].

    >>> trellis = Trellis.dense([[[1, 0], [0, 1]]], np.zeros((2, 2, 2)))
    >>> envelope = line_search(trellis, [1, 0], [0, 1], loss=[[5, 0]])
    >>> envelope.breakpoints, envelope.losses
    (array([1.]), array([5., 0.]))
    """
    return search_all([Example(trellis, loss, arc_loss)], theta, direction, bounds, beam)[0]


def search_all(
    examples: Sequence[Example],
    theta: ArrayLike,
    direction: ArrayLike,
    bounds: tuple[float, float],
    beam: bool,
    mapper: Callable = map,
) -> list[Envelope]:
    """Each example's envelope, on the same bounds. A beam follows the loss of all of them together."""

    def envelope_at(share: float, one: Pass) -> Envelope:
        return one.advance(ceil(share * one.trellis.levels)).envelope()

    if not beam:
        return list(mapper(lambda example: envelope_at(1, Pass(example, theta, direction, bounds)), examples))
    passes = [Pass(example, theta, direction, bounds) for example in examples]
    if not np.isfinite(bounds).all():
        raise ValueError(f"a beam needs finite bounds, not {bounds}")
    if any(example.path_loss for example in examples):
        raise ValueError("a beam needs the loss of unfinished paths, which a loss function does not give")
    for share in BEAM_STAGES:
        curve = Curve.total(list(mapper(envelope_at, [share] * len(passes), passes)))
        bounds = curve.best_window((bounds[1] - bounds[0]) / 2)
        for one in passes:
            one.narrow(*bounds)
    return list(mapper(envelope_at, [1] * len(passes), passes))


def paths_by_level(
    trellis: Trellis, theta: ArrayLike, direction: ArrayLike, *, bounds: tuple[float, float] = WHOLE_LINE
) -> tuple[np.ndarray, np.ndarray]:
    """[N] each level's surviving paths (the paper's figure 4), and [N] the segments `line_search` keeps.

    Counting the first takes time quadratic in the number of levels.
    """
    surviving, kept = (
        Pass(Example(trellis), theta, direction, bounds, share=share).advance(trellis.levels).sizes
        for share in (False, True)
    )
    return surviving, kept
