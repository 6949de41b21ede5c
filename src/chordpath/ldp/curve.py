"""Loss as a step function along a line: summed over examples, and read for a step worth taking."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

_SLIVER = 1e-10  # Of the whole range. Examples often share a breakpoint, up to rounding.


class StepFunction(Protocol):
    @property
    def edges(self) -> np.ndarray: ...

    @property
    def losses(self) -> np.ndarray: ...


class Curve(NamedTuple):
    edges: np.ndarray  # [K + 1], finite
    losses: np.ndarray  # [K]

    @classmethod
    def total(cls, envelopes: Sequence[StepFunction]) -> Curve:
        """The sum of envelopes with the same bounds. Neighbouring intervals of equal loss are joined."""
        low, high = envelopes[0].edges[[0, -1]]
        at = np.concatenate([[low], *(envelope.edges[1:-1] for envelope in envelopes)])
        start = sum(envelope.losses[0] for envelope in envelopes)
        changes = np.concatenate([[start], *(np.diff(envelope.losses) for envelope in envelopes)])
        order = np.argsort(at, kind="stable")
        at, losses = at[order], np.cumsum(changes[order])
        wide = np.diff(at, append=high) > _SLIVER * (high - low)
        at, losses = at[wide], losses[wide]
        new = np.abs(np.diff(losses, prepend=np.inf)) > rounding(losses)
        return cls(np.concatenate([[low], at[new][1:], [high]]), losses[new])

    def mean(self, centres: np.ndarray, width: float) -> np.ndarray:
        """The mean loss over a window about each centre, cut off at the bounds."""
        area = np.append(0, np.cumsum(np.diff(self.edges) * (self.losses - self.losses.min())))
        low, high = np.clip([centres - width / 2, centres + width / 2], self.edges[0], self.edges[-1])
        within = np.interp(high, self.edges, area) - np.interp(low, self.edges, area)
        return self.losses.min() + within / (high - low)

    def best_step(self, ceiling: float, window: float) -> float:
        """The middle of the interval that, with its surroundings, loses least. Zero if all pass `ceiling`.

        `window` is the width of the surroundings. An interval that runs out of the bounds has no known
        middle, so there is no step if zero is already inside it.
        """
        middles, widths = (self.edges[:-1] + self.edges[1:]) / 2, np.diff(self.edges)
        around = self.mean(middles, window) if window else self.losses
        best = choose(self.losses, around, widths, ceiling)
        if best is None or (best in (0, len(middles) - 1) and self.edges[best] < 0 < self.edges[best + 1]):
            return 0.0
        return float(middles[best])

    def best_window(self, width: float) -> tuple[float, float]:
        """The stretch of this width with the least mean loss; of equal ones, the nearest to zero."""
        centres = np.linspace(self.edges[0] + width / 2, self.edges[-1] - width / 2, 65)
        best = choose(np.zeros(len(centres)), self.mean(centres, width), -np.abs(centres), 0.0)
        centre = float(centres[best])
        return max(self.edges[0], centre - width / 2), min(self.edges[-1], centre + width / 2)


def choose(losses: np.ndarray, around: np.ndarray, widths: np.ndarray, ceiling: float) -> int | None:
    """Of the places that lose no more than `ceiling`, the widest of those with the least loss around them."""
    allowed = losses <= ceiling + rounding(losses)
    if not allowed.any():
        return None
    lowest = allowed & (around <= around[allowed].min() + rounding(around))
    return int(np.argmax(np.where(lowest, widths, -np.inf)))


def rounding(losses: np.ndarray | float) -> float:
    """The difference between sums of losses that means nothing."""
    return 1e-12 * float(np.abs(losses).max())
