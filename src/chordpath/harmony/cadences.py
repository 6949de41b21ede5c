"""Cadences and phrase ends: peaks in the network's belief, each on the label where it arrives."""

from bisect import bisect_left

import numpy as np

from chordpath.harmony.lattice import Lattice
from chordpath.music.label import CADENCES, Span
from chordpath.music.piece import EPSILON

REACH = 2.0  # Quarter notes within which belief counts toward one arrival.
THRESHOLD = 0.4
UNMARKED_STYLES = ("pop",)  # Cadences were learned from classical music, whose kinds do not fit these.


def with_cadences(spans: list[Span], lattice: Lattice) -> list[Span]:
    if lattice.phrasing is None or not lattice.phrasing.size or lattice.style in UNMARKED_STYLES:
        return spans
    onsets, times = np.array([span.onset for span in spans]), lattice.bounds[:-1]
    span_of = np.searchsorted(onsets, times + EPSILON) - 1
    is_early = times < onsets[span_of] + REACH + EPSILON
    chances = np.add.reduceat(lattice.phrasing * is_early[:, None], np.searchsorted(times, onsets - EPSILON))
    for at, kinds in _peaks(onsets, chances[:, :-1]):
        confidence = min(float(kinds.max()), 1.0)
        spans[at] = spans[at]._replace(cadence=CADENCES[kinds.argmax()], cadence_confidence=confidence)
    for at, _ in _peaks(onsets, chances[:, -1:]):
        spans[at] = spans[at]._replace(phrase_end=True)
    return spans


def _peaks(onsets: np.ndarray, chances: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The spans that have enough `chances`, [spans, kinds], once the likeliest take their neighbours'."""
    totals, times, left, peaks = chances.sum(axis=1).tolist(), onsets.tolist(), chances.copy(), []
    candidates = [at for at, total in enumerate(totals) if total > THRESHOLD / 3]
    for at in sorted(candidates, key=totals.__getitem__, reverse=True):
        start, stop = (bisect_left(times, times[at] + side * (REACH + EPSILON)) for side in (-1, 1))
        if totals[at] and sum(totals[start:stop]) > THRESHOLD:
            peaks.append((at, left[start:stop].sum(axis=0)))
            left[start:stop], totals[start:stop] = 0, [0.0] * (stop - start)
    return peaks
