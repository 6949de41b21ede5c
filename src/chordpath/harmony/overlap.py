"""Where two divisions of time meet."""

from collections.abc import Sequence

import numpy as np

from chordpath.music.label import Span


def times_of(spans: Sequence[Span]) -> tuple[np.ndarray, np.ndarray]:
    """The starts and the ends."""
    starts = np.array([span.onset for span in spans], float)
    return starts, starts + np.array([span.duration for span in spans], float)


def overlaps(
    starts: np.ndarray, ends: np.ndarray, other_starts: np.ndarray, other_ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of an interval and an other that share time: their indices, and how much they share.

    The other intervals are in order and do not overlap. The pairs come in the order of the first.
    """
    first = np.searchsorted(other_ends, starts, side="right")
    counts = np.maximum(np.searchsorted(other_starts, ends) - first, 0)
    index = np.repeat(np.arange(len(starts)), counts)
    other = np.arange(len(index)) + (first - np.cumsum(counts) + counts)[index]
    shared = np.minimum(ends[index], other_ends[other]) - np.maximum(starts[index], other_starts[other])
    real = shared > 0
    return index[real], other[real], shared[real]
