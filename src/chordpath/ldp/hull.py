"""The paper's filter: which of many affine functions are highest somewhere in a box, and where.

A plane is a row (intercept, slopes...) over the box [-1, 1]^d. The points above all planes form a polyhedron
whose faces are the survivors. By duality those are the vertices of a convex hull, which Qhull finds.
"""

import numpy as np

NEGLIGIBLE = 1e-11  # Of the planes' size. Qhull cannot tell apart planes much closer than this.
_THINNEST = 1e-9


def survivors(planes: np.ndarray) -> np.ndarray:
    """The planes that are highest somewhere, in order. Of equal planes the first survives."""
    return np.unique(_corners(planes)[0]) if len(planes) > 1 else np.arange(len(planes))


def regions(planes: np.ndarray) -> dict[int, np.ndarray]:
    """The [V, d] vertices of the region of each plane that has room. A polygon's go anticlockwise."""
    owners, points = _corners(planes)
    order = np.argsort(owners, kind="stable")
    owners, firsts = np.unique(owners[order], return_index=True)
    found = {}
    for owner, corners in zip(owners.tolist(), np.split(points[order], firsts[1:]), strict=True):
        corners = distinct(corners)
        spokes = corners - corners.mean(axis=0)
        if np.linalg.matrix_rank(spokes, _THINNEST) == corners.shape[1]:
            found[owner] = corners[np.argsort(np.arctan2(spokes[:, -1], spokes[:, 0]))]
    return found


def vertices(planes: np.ndarray) -> np.ndarray:
    """[V, d] the vertices of all regions."""
    return distinct(_corners(planes)[1])


def distinct(points: np.ndarray) -> np.ndarray:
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
