"""LDP in several dimensions: the surviving paths, and the region of weights where each is best.

There are two exact ways to the same regions. `levels` is the paper's (section 2.2): it extends each node's
survivors by one level and filters them. `vertices` filters complete paths only: it runs Viterbi at the
vertices of the regions found so far, until no vertex has a better path. The best score is convex, so no
other point has one either. That costs about three runs of Viterbi for each region, which is far less.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks, hull
from chordpath.ldp.decoding import decode, viterbi
from chordpath.ldp.example import Example, Loss, Table
from chordpath.ldp.terms import Terms
from chordpath.ldp.trellis import Trellis

BUDGET = 20_000
MOST_DIRECTIONS = 5


class BudgetError(ValueError):
    """More paths survive than the budget allows."""


@dataclass(frozen=True, eq=False)
class Regions:
    """K convex regions of the steps t. In each, one path is best for the weights `theta + t @ directions`."""

    paths: np.ndarray  # [K, N] states
    vertices: tuple[np.ndarray, ...]  # K arrays [V, d]; a polygon's go anticlockwise
    steps: np.ndarray  # [K, d] a point well inside each region
    intercepts: np.ndarray  # [K] the path scores `intercept + t @ slopes`
    slopes: np.ndarray  # [K, d]
    losses: np.ndarray  # [K]

    def locate(self, steps: ArrayLike) -> np.ndarray:
        """[P] the region of each of the points `steps` [P, d]."""
        points = checks.numbers("steps", steps, ("P", self.slopes.shape[1]))
        parts = np.array_split(points, 1 + len(points) * len(self.slopes) // 1_000_000)
        return np.concatenate([np.argmax(self.intercepts + part @ self.slopes.T, axis=1) for part in parts])


class Survivors(NamedTuple):
    """One level of the search tree: the paths that, for some step, are the best to their last node."""

    states: np.ndarray  # [K] the last node of each
    parents: np.ndarray  # [K] the survivor of the level before that each extends; -1 on the first level


def region_search(
    trellis: Trellis,
    theta: ArrayLike,
    directions: ArrayLike,
    loss: Loss | None = None,
    *,
    arc_loss: Table | None = None,
    bounds: ArrayLike = (-1, 1),
    budget: int = BUDGET,
    method: Literal["vertices", "levels"] = "vertices",
) -> Regions:
    """Every path that is best for `theta + t @ directions` in some region of t within `bounds`.

    `directions` is [d, D]. `bounds` is one finite (low, high), or one for each direction. Raises
    `BudgetError` once more than `budget` paths survive, at any one node if the method is `levels`.
    """
    checks.choice("method", method, ("vertices", "levels"))
    return Box(trellis, theta, directions, bounds, budget).regions(Example(trellis, loss, arc_loss), method)


def search_tree(
    trellis: Trellis,
    theta: ArrayLike,
    directions: ArrayLike,
    *,
    bounds: ArrayLike = (-1, 1),
    budget: int = BUDGET,
) -> list[Survivors]:
    """The survivors of every level (the paper's figure 3). The arguments are those of `region_search`."""
    return [level for level, _ in Box(trellis, theta, directions, bounds, budget).levels()]


class Box:
    """A trellis's scores as planes over a box of steps, which is mapped to [-1, 1]^d."""

    def __init__(
        self, trellis: Trellis, theta: ArrayLike, directions: ArrayLike, bounds: ArrayLike, budget: int
    ):
        directions = checks.numbers("directions", directions, ("d", trellis.dimension)).astype(np.float64)
        if not 1 <= len(directions) <= MOST_DIRECTIONS:
            raise ValueError(f"there must be 1 to {MOST_DIRECTIONS} directions, not {len(directions)}")
        sides = np.broadcast_to(
            checks.numbers("bounds", bounds, (2,), (len(directions), 2)), (len(directions), 2)
        )
        low, high = np.transpose([checks.interval(side.tolist()) for side in sides])
        self.trellis, self.budget = trellis, checks.count("budget", budget)
        self.middle, self.half = (low + high) / 2, (high - low) / 2
        self.theta = checks.vector("theta", theta, trellis.dimension) + self.middle @ directions
        self.directions = directions * self.half[:, None]
        self.nodes, self.arcs = self._planes(trellis.nodes), self._planes(trellis.arcs)

    def regions(self, example: Example, method: str = "vertices") -> Regions:
        planes = self._probe() if method == "vertices" else self._last_level()
        found = hull.regions(planes)
        centres = np.array([corners.mean(axis=0) for corners in found.values()])
        decoded = [decode(self.trellis, self.theta + centre @ self.directions) for centre in centres]
        planes = planes[list(found)]
        slopes = planes[:, 1:] / self.half
        return Regions(
            paths=np.array([path.states for path, _ in decoded]),
            vertices=tuple(self.middle + corners * self.half for corners in found.values()),
            steps=self.middle + centres * self.half,
            intercepts=planes[:, 0] - slopes @ self.middle,
            slopes=slopes,
            losses=np.array([example.loss_of(path.states, arcs) for path, arcs in decoded]),
        )

    def levels(self) -> Iterator[tuple[Survivors, np.ndarray]]:
        """Each level's survivors and their planes."""
        viterbi(self.trellis, self.theta)  # Says so if there is no path.
        wiring = self.trellis.shortcut or self.trellis.wiring
        # For each node and hub, a row for each survivor: its plane, then its number on its level.
        front: list[np.ndarray] = []
        for n in range(self.trellis.levels):
            own, before = self.nodes[wiring.node[n] : wiring.node[n + 1]], len(front)
            for slot in range(wiring.hubs + len(own) if n else 0):
                arcs = np.arange(*wiring.first[wiring.slot[n - 1] + slot :][:2])
                lines = np.pad(self.arcs[wiring.rows(arcs, n - 1)], ((0, 0), (0, 1)))
                offers = [
                    front[source] + line for source, line in zip(wiring.source[arcs], lines, strict=True)
                ]
                front.append(self._filtered(np.concatenate([front[0][:0], *offers])))
            entries = (
                front[before + wiring.hubs :] if n else [np.append(0 * self.half, [0, -1])[None]] * len(own)
            )
            entries = [
                rows if plane[0] > -np.inf else rows[:0] for rows, plane in zip(entries, own, strict=True)
            ]
            counts = [len(rows) for rows in entries]
            states, rows = np.repeat(np.arange(len(own)), counts), np.concatenate(entries)
            planes = rows[:, :-1] + own[states]
            yield Survivors(states, rows[:, -1].astype(int)), planes
            front = np.split(np.column_stack([planes, np.arange(len(planes))]), np.cumsum(counts)[:-1])

    def _last_level(self) -> np.ndarray:
        for _, planes in self.levels():  # noqa: B007
            pass
        return planes[self._within_budget(hull.survivors(planes))]

    def _filtered(self, rows: np.ndarray) -> np.ndarray:
        rows = rows[rows[:, 0] > -np.inf]
        return rows[self._within_budget(hull.survivors(rows[:, :-1]))]

    def _probe(self) -> np.ndarray:
        planes = self._plane_at(0 * self.half)[None]
        probed: set[bytes] = set()
        while True:
            points = {point.round(9).tobytes(): point for point in hull.vertices(planes) + 0.0}
            fresh = [point for key, point in points.items() if key not in probed]
            if not fresh:
                return planes
            probed.update(points)
            planes = np.vstack([planes, *map(self._plane_at, fresh)])
            planes = planes[self._within_budget(hull.survivors(planes))]

    def _plane_at(self, point: np.ndarray) -> np.ndarray:
        wiring = self.trellis.wiring
        path, arcs = decode(self.trellis, self.theta + point @ self.directions)
        rows = wiring.rows(arcs, np.arange(len(arcs)))
        return self.nodes[wiring.node[:-1] + path.states].sum(axis=0) + self.arcs[rows].sum(axis=0)

    def _planes(self, terms: Terms) -> np.ndarray:
        return np.column_stack([terms.scores(self.theta), *map(terms.slopes, self.directions)])

    def _within_budget(self, kept: np.ndarray) -> np.ndarray:
        if len(kept) > self.budget:
            raise BudgetError(
                f"more than {self.budget:,} paths survive: narrow the bounds, use fewer directions "
                "or raise the budget"
            )
        return kept
