"""The result of a line search."""

from dataclasses import dataclass, field

import numpy as np

from chordpath.ldp.decoding import Path, viterbi
from chordpath.ldp.trellis import Trellis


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
