"""Recognise the same music: transposed, with repeats unfolded, or as a part of a longer piece.

A piece is the set of the runs of intervals in its top line. Its signature is the smallest hashes of those
runs: a fair sample, and the same sample in every piece that shares them.
"""

from collections.abc import Sequence

import numpy as np

from chordpath.music.piece import Piece

RUN = 9  # Intervals, so ten notes.
SIZE = 256
SAME = 0.2  # The share of runs from which two pieces count as the same music.
FEWEST_RUNS = 6
CHORD_SPREAD = 0.03  # Quarter notes within which onsets are one moment.


def signature(piece: Piece) -> np.ndarray:
    """At most `SIZE` ascending 32-bit hashes."""
    notes = piece.notes[piece.notes["duration"] > 0]
    moments = np.flatnonzero(np.diff(notes["onset"], prepend=-1) > CHORD_SPREAD)
    intervals = np.diff(np.maximum.reduceat(notes["pitch"], moments))
    steps = (intervals[intervals != 0] + 128).astype(np.uint64)  # Repeated notes are in every accompaniment.
    hashes = np.zeros(max(len(steps) - RUN + 1, 0), np.uint64)
    for place in range(RUN):
        hashes = (hashes + steps[place : place + len(hashes)]) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return np.unique((hashes >> np.uint64(32)).astype(np.uint32))[:SIZE]


class Signatures:
    """Many signatures in one array, so that many pairs of them can be compared at once."""

    def __init__(self, signatures: Sequence[np.ndarray]) -> None:
        self.sizes = np.array([len(each) for each in signatures], np.int64)
        self.hashes = np.concatenate([np.zeros(0, np.uint32), *signatures]).astype(np.uint32)
        self.holders = np.repeat(np.arange(len(signatures), dtype=np.int32), self.sizes)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._ordered = (self.holders.astype(np.int64) << 32) + self.hashes
        self._limits = np.array(
            [each[-1] if len(each) >= SIZE else 2**32 - 1 for each in signatures], np.int64
        )

    def shares(self, pairs: np.ndarray, common: np.ndarray) -> np.ndarray:
        """The share of the shorter piece's runs, for index pairs [2, N] with `common` [N] hashes alike."""
        # A full signature knows its piece only up to its last hash: compare below the lower of the two.
        stops = np.searchsorted(self._ordered, (pairs << 32) + self._limits[pairs].min(axis=0), side="right")
        known = (stops - self._starts[pairs]).min(axis=0)
        enough = common >= np.minimum(self.sizes[pairs].max(axis=0), FEWEST_RUNS)
        return enough * common / np.maximum(known, 1)


def is_among(wanted: np.ndarray, others: Sequence[np.ndarray]) -> bool:
    """Whether any of the other signatures is of the same music."""
    every = Signatures([wanted, *others])
    common = np.bincount(every.holders[np.isin(every.hashes, wanted)], minlength=len(every.sizes))[1:]
    pairs = np.array([np.zeros(len(others), np.int64), np.arange(1, len(others) + 1)])
    return bool((every.shares(pairs, common) >= SAME).any())
