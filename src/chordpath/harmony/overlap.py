"""Where two divisions of time meet."""

from collections.abc import Iterable, Sequence

import numpy as np

from chordpath.music.label import Label, Span

NO_LABEL = -1

# Time in which neither the reference's label nor the analysis's changes.
STRETCH = np.dtype(
    [
        ("piece", "i4"),
        ("onset", "f8"),
        ("length", "f8"),
        ("truth", "i4"),
        ("guess", "i4"),
        ("confidence", "f8"),
    ]
)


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


def stretches_of(pairs: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> tuple[np.ndarray, list[Label]]:
    """The labelled time of (reference, analysis) pairs as STRETCH rows, and the labels that they index."""
    indices: dict[Label, int] = {}

    def indexed(spans: Sequence[Span]) -> np.ndarray:
        return np.array([indices.setdefault(span.label, len(indices)) for span in spans], int)

    pieces = [np.empty(0, STRETCH)]
    for piece, (reference, analysis) in enumerate(pairs):
        # The analysis as a tiling of all time: a gap, a span, a gap, ..., a gap. Most gaps are empty.
        edges = np.concatenate([[-np.inf], np.column_stack(times_of(analysis)).ravel(), [np.inf]])
        edges = np.minimum.accumulate(edges[::-1])[::-1]
        guesses, confidences = np.full(len(edges) - 1, NO_LABEL), np.full(len(edges) - 1, np.nan)
        guesses[1::2], confidences[1::2] = indexed(analysis), [span.confidence for span in analysis]

        starts, ends = times_of(reference)
        span, tile, length = overlaps(starts, ends, edges[:-1], edges[1:])
        rows = np.empty(len(span), STRETCH)
        rows["piece"], rows["onset"], rows["length"] = piece, np.maximum(starts[span], edges[tile]), length
        rows["truth"], rows["guess"], rows["confidence"] = (
            indexed(reference)[span],
            guesses[tile],
            confidences[tile],
        )
        pieces.append(rows)
    return np.concatenate(pieces), list(indices)
