"""LDP in several dimensions: the surviving paths, and the region of weights where each is best.

There are two exact ways to the same regions. `levels` is the paper's (section 2.2): it extends each node's
survivors by one level and filters them. `vertices` filters complete paths only: it runs Viterbi at the
vertices of the regions found so far, until no vertex has a better path. The best score is convex, so no
other point has one either. That costs about three runs of Viterbi for each region, which is far less.

A plane is a row (intercept, slopes...) over the box [-1, 1]^d. The points above all planes form a polyhedron
whose faces are the survivors. By duality those are the vertices of a convex hull, which Qhull finds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.decoding import arcs_of, decode, viterbi
from chordpath.ldp.example import Example, Loss, Table
from chordpath.ldp.trellis import Terms, Trellis

BUDGET = 20_000
MOST_DIRECTIONS = 5
NEGLIGIBLE = 1e-11  # Of the planes' size. Qhull cannot tell apart planes much closer than this.
_THINNEST = 1e-9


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
    """Find every path that is best for the weights `theta + t @ directions` in some region of the steps t.

    Args:
        trellis: N levels of S states, with D weights.
        theta: [D] a point in the space of weights.
        directions: [d, D] from one to five directions.
        loss, arc_loss: What paths lose, as in `Example`.
        bounds: One finite (low, high) for all steps, or one for each.
        budget: Raise `BudgetError` once more paths survive, at any one node if the method is "levels".
        method: "levels" is the paper's. "vertices" finds the same regions far sooner.

    Returns:
        The `Regions`, with their `paths` [K, N], `vertices` and `losses` [K].

    >>> trellis = Trellis.dense([[[1, 0], [0, 1], [0, 0]]], np.zeros((3, 3, 2)))
    >>> sorted(region_search(trellis, [0, 0], np.eye(2)).paths.tolist())
    [[0], [1], [2]]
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
        shape = len(directions), 2
        sides = np.broadcast_to(checks.numbers("bounds", bounds, (2,), shape), shape)
        low, high = np.transpose([checks.interval(side.tolist()) for side in sides])
        self.trellis, self.budget = trellis, checks.count("budget", budget)
        self.middle, self.half = (low + high) / 2, (high - low) / 2
        self.theta = checks.vector("theta", theta, trellis.dimension) + self.middle @ directions
        self.directions = directions * self.half[:, None]
        self.nodes, self.arcs = self._planes(trellis.nodes), self._planes(trellis.arcs)

    def regions(self, example: Example, method: str = "vertices") -> Regions:
        planes = self._probe() if method == "vertices" else self._last_level()
        found = _regions(planes)
        centres = np.array([corners.mean(axis=0) for corners in found.values()])
        decoded = [decode(self.trellis, self.theta + centre @ self.directions) for centre in centres]
        planes = planes[list(found)]
        slopes = planes[:, 1:] / self.half
        return Regions(
            paths=np.array([path.states for path in decoded]),
            vertices=tuple(self.middle + corners * self.half for corners in found.values()),
            steps=self.middle + centres * self.half,
            intercepts=planes[:, 0] - slopes @ self.middle,
            slopes=slopes,
            losses=np.array([example.losses_of(path).sum() for path in decoded]),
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
                arcs = np.arange(*wiring.first[wiring.steps[n - 1, 0] + slot :][:2])
                lines = np.pad(self.arcs[wiring.rows(arcs, n - 1)], ((0, 0), (0, 1)))
                offers = [front[i] + line for i, line in zip(wiring.source[arcs], lines, strict=True)]
                front.append(self._filtered(np.concatenate([front[0][:0], *offers])))
            root = np.append(0 * self.half, [0, -1])[None]
            entries = front[before + wiring.hubs :] if n else [root] * len(own)
            entries = [rows if own[i, 0] > -np.inf else rows[:0] for i, rows in enumerate(entries)]
            counts = [len(rows) for rows in entries]
            states, rows = np.repeat(np.arange(len(own)), counts), np.concatenate(entries)
            planes = rows[:, :-1] + own[states]
            yield Survivors(states, rows[:, -1].astype(int)), planes
            front = np.split(np.column_stack([planes, np.arange(len(planes))]), np.cumsum(counts)[:-1])

    def _last_level(self) -> np.ndarray:
        for _, planes in self.levels():  # noqa: B007
            pass
        return planes[self._within_budget(_survivors(planes))]

    def _filtered(self, rows: np.ndarray) -> np.ndarray:
        rows = rows[rows[:, 0] > -np.inf]
        return rows[self._within_budget(_survivors(rows[:, :-1]))]

    def _probe(self) -> np.ndarray:
        planes = self._plane_at(0 * self.half)[None]
        probed: set[bytes] = set()
        while True:
            points = {point.round(9).tobytes(): point for point in _distinct(_corners(planes)[1]) + 0.0}
            fresh = [point for key, point in points.items() if key not in probed]
            if not fresh:
                return planes
            probed.update(points)
            planes = np.vstack([planes, *map(self._plane_at, fresh)])
            planes = planes[self._within_budget(_survivors(planes))]

    def _plane_at(self, point: np.ndarray) -> np.ndarray:
        wiring = self.trellis.wiring
        path = decode(self.trellis, self.theta + point @ self.directions)
        rows = wiring.rows(arcs_of(self.trellis, path)[:-1], np.arange(self.trellis.levels - 1))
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


def _survivors(planes: np.ndarray) -> np.ndarray:
    """The planes that are highest somewhere, in order. Of equal planes the first survives."""
    return np.unique(_corners(planes)[0]) if len(planes) > 1 else np.arange(len(planes))


def _regions(planes: np.ndarray) -> dict[int, np.ndarray]:
    """The [V, d] vertices of the region of each plane that has room. A polygon's go anticlockwise."""
    owners, points = _corners(planes)
    order = np.argsort(owners, kind="stable")
    owners, firsts = np.unique(owners[order], return_index=True)
    found = {}
    for owner, corners in zip(owners.tolist(), np.split(points[order], firsts[1:]), strict=True):
        corners = _distinct(corners)
        spokes = corners - corners.mean(axis=0)
        if np.linalg.matrix_rank(spokes, _THINNEST) == corners.shape[1]:
            found[owner] = corners[np.argsort(np.arctan2(spokes[:, -1], spokes[:, 0]))]
    return found


def _distinct(points: np.ndarray) -> np.ndarray:
    return points[_firsts(points, NEGLIGIBLE)]


def _firsts(rows: np.ndarray, grid: float) -> np.ndarray:
    keys = np.ascontiguousarray(np.round(rows / grid) + 0.0)
    return np.sort(np.unique(keys.view(f"V{keys.shape[1] * 8}"), return_index=True)[1])


def _corners(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a plane and a vertex of its region, with repeats."""
    from scipy.spatial import ConvexHull

    d = planes.shape[1] - 1
    centre = planes[np.argmax(planes[:, 0])]
    relative = planes - centre
    rise = np.abs(relative[:, 1:]).sum(axis=1)
    size = max(np.abs(centre).sum(), rise.max()) or 1.0
    # A plane that never reaches the centre's could be far enough below to spoil the scaling.
    rows = np.flatnonzero(relative[:, 0] + rise >= -NEGLIGIBLE * size)
    rows = rows[_firsts(relative[rows], NEGLIGIBLE * size)]
    relative = relative[rows] / max(rise[rows].max(), 1e3 * NEGLIGIBLE * size)

    # The planes now lie below height 1. Seen from height 2 over the centre, with a lid at height 3:
    duals = np.column_stack([relative[:, 1:], -np.ones(len(rows))]) / (2 - relative[:, :1])
    walls = np.vstack([np.eye(d + 1), -np.eye(d + 1)[:-1]])
    hull = ConvexHull(np.vstack([duals, walls]), qhull_options="Qt Q12")
    facet, corner = np.nonzero(hull.simplices < len(rows))
    points = hull.equations[facet, :d] / -hull.equations[facet, -1:]
    return rows[hull.simplices[facet, corner]], points.clip(-1, 1)
