"""Find the same music under different names: transposed, with repeats unfolded, or as a part of a longer piece.

A piece is the set of the runs of intervals in its top line. Its signature is the smallest hashes of those
runs: a fair sample, and the same sample in every piece that shares them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from chordpath.music.piece import Piece

RUN = 9  # Intervals, so ten notes.
SIZE = 256
THRESHOLD = 0.2
FEWEST_RUNS = 6
MOST_HOLDERS = (
    64  # A run that more pieces have is compared with the first so many, which keeps the time linear.
)
BLOCK = 256


class Pair(NamedTuple):
    name: str
    other: str
    shared: float  # The share of the shorter piece's runs that the other has too.


def signature(piece: Piece) -> np.ndarray:
    """At most `SIZE` ascending 32-bit hashes."""
    notes = piece.notes[piece.notes["duration"] > 0]
    moments = np.flatnonzero(np.diff(notes["onset"], prepend=-1) > 0.03)
    intervals = np.diff(np.maximum.reduceat(notes["pitch"], moments))
    intervals = intervals[intervals != 0].astype(np.uint64)  # Repeated notes are in every accompaniment.
    hashes = np.zeros(max(len(intervals) - RUN + 1, 0), np.uint64)
    for step in range(RUN):
        hashes = (hashes + intervals[step : step + len(hashes)] + np.uint64(128)) * np.uint64(
            0x9E3779B97F4A7C15
        )
        hashes ^= hashes >> np.uint64(29)
    return np.unique((hashes >> np.uint64(32)).astype(np.uint32))[:SIZE]


def same_music(signatures: Mapping[str, np.ndarray], threshold: float = THRESHOLD) -> list[Pair]:
    """The pairs of pieces that share at least `threshold` of the shorter one's runs, in order of name."""
    from scipy.sparse import csr_array

    names = sorted(name for name in signatures if len(signatures[name]))
    if not names:
        return []
    samples = [np.asarray(signatures[name], np.uint32) for name in names]
    sizes = np.array([len(sample) for sample in samples])
    holder = np.repeat(np.arange(len(names), dtype=np.int32), sizes)
    hashes = np.concatenate(samples)
    # A full signature knows its piece only up to its last hash, so a pair is compared below the lower of the two.
    limits = np.where(sizes < SIZE, 2**32 - 1, hashes[np.cumsum(sizes) - 1].astype(np.int64))
    ordered = (holder.astype(np.int64) << 32) + hashes

    distinct, run = np.unique(hashes, return_inverse=True)
    runs_of = csr_array((np.ones(len(run), np.int16), (holder, run)), shape=(len(names), len(distinct)))
    holders_of = runs_of.T.tocsr()
    rank = np.arange(holders_of.nnz) - np.repeat(holders_of.indptr[:-1], np.diff(holders_of.indptr))
    holders_of.data[rank >= MOST_HOLDERS] = 0
    holders_of.eliminate_zeros()

    pairs = []
    for start in range(0, len(names), BLOCK):
        common = (runs_of[start : start + BLOCK] @ holders_of).tocoo()
        keep = (common.col < common.row + start) & (
            common.data >= np.minimum(sizes[common.row + start], FEWEST_RUNS)
        )
        both = np.array([common.col[keep], common.row[keep] + start], np.int64)
        known = np.searchsorted(ordered, (both << 32) + limits[both].min(axis=0), side="right")
        shared = common.data[keep] / (known - (np.cumsum(sizes) - sizes)[both]).min(axis=0)
        pairs += [
            Pair(names[first], names[second], share)
            for first, second, share in zip(*both.tolist(), shared.tolist(), strict=True)
            if share >= threshold
        ]
    return sorted(pairs)
