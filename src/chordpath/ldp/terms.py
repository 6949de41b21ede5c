"""Scores that are linear in the weights, and when two of them count as equal."""

from dataclasses import dataclass

import numpy as np

from chordpath.kernels import compiled

# Sums that differ by less than this share of their terms differ by rounding alone: they tie.
TIE = 2.0**-44
LARGEST = 1e150  # Leaves room to add up any path and to multiply by a step.
_BLOCK = 1024

# For loops that allocate nothing: counting references to their arrays would take a third of their time.
kernel = compiled(error_model="numpy", forceinline=True, _nrt=False)


@dataclass(frozen=True, eq=False)
class Terms:
    """The features and constants of all nodes, or of all kinds of arc."""

    features: np.ndarray  # [D, rows], so that a weight of zero costs nothing
    constant: np.ndarray | None  # [rows]

    @classmethod
    def of(cls, features: np.ndarray, constant: np.ndarray) -> "Terms":
        columns = features.reshape(constant.size, features.shape[-1]).T.copy()
        return cls(columns, constant.ravel() if constant.any() else None)

    def slopes(self, direction: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        """`direction . features` for the rows from `start` to `stop`."""
        sums = np.empty((self.features.shape[1] if stop is None else stop) - start)
        if not _project(self.features, direction, start, sums, np.empty(_BLOCK)):
            raise ValueError(f"features times weights must stay below {LARGEST:g}")
        return sums

    def scores(self, theta: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        sums = self.slopes(theta, start, stop)
        if self.constant is not None:
            sums += self.constant[start:stop]
        return sums


@kernel
def _project(
    features: np.ndarray, weights: np.ndarray, start: int, sums: np.ndarray, sizes: np.ndarray
) -> bool:
    """Unlike BLAS, this adds in one fixed order, and gives zero where the terms cancel."""
    too_large = False
    for begin in range(0, len(sums), _BLOCK):
        block = sums[begin : begin + _BLOCK]
        for i in range(len(block)):
            block[i] = sizes[i] = 0.0
        for d in range(len(weights)):
            weight, column = weights[d], features[d, start + begin :]
            if weight != 0:
                for i in range(len(block)):
                    term = weight * column[i]
                    block[i] += term
                    sizes[i] += abs(term)
        for i in range(len(block)):
            too_large |= sizes[i] > LARGEST
            block[i] = block[i] if abs(block[i]) > TIE / 16 * sizes[i] else 0.0
    return not too_large
