"""The weights that training may reach, and the directions in which it looks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.trellis import Trellis

_NOTHING = 1e-12


class Space:
    """Lengths are in score: each weight times the usual size of its feature. So units do not matter."""

    def __init__(
        self, trellises: Sequence[Trellis], start: np.ndarray, constraints: ArrayLike | None, fixed: ArrayLike
    ) -> None:
        size = len(start)
        rules = np.empty((0, size))
        if constraints is not None and np.size(constraints):
            rules = checks.numbers("constraints", constraints, ("C", size), (size,)).reshape(-1, size)
        if np.asarray(fixed).dtype == bool:
            raise ValueError("fixed must list the positions of weights, not be a mask")
        held = checks.indices("fixed", fixed, ("F",), size)

        terms = [part for trellis in trellises for part in (trellis.nodes, trellis.arcs)]
        sums = sum(np.abs(part.features, dtype=np.float64).sum(axis=1) for part in terms)
        counts = sum(np.count_nonzero(part.features, axis=1) for part in terms)
        self.units = np.where(counts, sums / np.maximum(counts, 1), 1.0)
        constants = [part.constant for part in terms if part.constant is not None]
        sizes = [np.abs(values[np.isfinite(values) & (values != 0)]) for values in constants]
        self._constant = float(np.median(np.concatenate(sizes))) if any(map(len, sizes)) else 0.0

        # Where nothing sets the scale of the weights, it has no effect on any path: keep the one given.
        tied = np.abs(rules @ start) > _NOTHING * (np.abs(rules) @ np.abs(start))
        scaled = self._constant or tied.any() or start[held].any()
        self._norm = 0.0 if scaled else float(np.linalg.norm(start))

        free = np.isin(np.arange(size), held, invert=True) & ((counts > 0) | rules.any(axis=0))
        rules = rules * free / self.units
        rules /= np.linalg.norm(rules, axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
        self._projector = np.diag(free * 1.0) - np.linalg.pinv(rules, _NOTHING) @ rules
        self._projector[np.abs(self._projector) < 1e-15] = 0
        self._projector *= np.outer(free, free)
        self.freedom = round(np.trace(self._projector))

    def length(self, vector: np.ndarray) -> float:
        return float(np.linalg.norm(vector * self.units))

    def size(self, theta: np.ndarray) -> float:
        """The length of a step that changes scores by about as much as they are."""
        return self.length(theta) or self._constant or 1.0

    def rescaled(self, theta: np.ndarray) -> np.ndarray:
        return theta * (self._norm / np.linalg.norm(theta)) if self._norm and theta.any() else theta

    def axes(self) -> np.ndarray:
        """For each weight that can move, the unit direction nearest its axis that the constraints allow."""
        return self._directions(np.eye(len(self.units)))

    def basis(self, theta: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Random unit directions at right angles that span the space, except for a mere change of scale."""
        draws = self._projector @ generator.normal(size=(len(self.units), self.freedom))
        skip = int(self._norm > 0 and self.freedom > 1 and theta.any())
        if skip:
            draws[:, 0] = theta * self.units
        return self._directions(np.linalg.qr(draws).Q.T[skip:])

    def towards(self, move: np.ndarray) -> np.ndarray:
        """The unit direction of a move, in a list that is empty if there was none."""
        return self._directions((move * self.units / (self.length(move) or 1.0))[None])

    def _directions(self, rows: np.ndarray) -> np.ndarray:
        rows = rows @ self._projector
        lengths = np.linalg.norm(rows, axis=1)
        return rows[lengths > 1e-6] / lengths[lengths > 1e-6, None] / self.units
