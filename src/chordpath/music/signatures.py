"""Recognise the same music: transposed, with repeats unfolded, or as a part of a longer piece.

A piece is the set of the runs of intervals in its top line. Its signature is the smallest hashes of those
runs: a fair sample, and the same sample in every piece that shares them.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from chordpath.music.piece import Piece

RUN = 9  # Intervals, so ten notes.
SIZE = 256
SAME = 0.2  # The share of runs from which two pieces count as the same music.
FEWEST_RUNS = 6
CHORD_SPREAD = 0.03  # Quarter notes within which onsets are one moment.


@lru_cache(1)  # A model asks once for its network and once for its weights.
def signature(piece: Piece) -> np.ndarray:
    """At most `SIZE` ascending 32-bit hashes."""
    notes = piece.notes[piece.notes["duration"] > 0]
    moments = np.flatnonzero(np.diff(notes["onset"], prepend=-1) > CHORD_SPREAD)
    intervals = np.diff(np.maximum.reduceat(notes["pitch"], moments))
    steps = (intervals[intervals != 0] + 128).astype(np.uint64)  # Repeated notes are in every accompaniment.
    run = RUN
    if len(steps) < RUN:  # Too short a tune for one run: only the very same notes are the same music.
        steps = (notes["pitch"][:SIZE] - notes["pitch"][0] + 128).astype(np.uint64)
        run = len(steps)
    hashes = np.zeros(len(steps) - run + 1, np.uint64)
    for place in range(run):
        hashes = (hashes + steps[place : place + len(hashes)]) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return np.unique((hashes >> np.uint64(32)).astype(np.uint32))[:SIZE]


def share(one: np.ndarray, other: np.ndarray, common: int) -> float:
    """The share of the shorter piece's runs that the other has too, if `common` hashes are alike."""
    if not common or common < min(max(len(one), len(other)), FEWEST_RUNS):
        return 0.0
    # A full signature knows its piece only up to its last hash: compare below the lower of the two.
    limit = min((each[-1] for each in (one, other) if len(each) >= SIZE), default=np.uint32(2**32 - 1))
    return common / int(min(one.searchsorted(limit, "right"), other.searchsorted(limit, "right")))


def is_among(wanted: np.ndarray, others: Sequence[np.ndarray]) -> bool:
    """Whether any of the other signatures is of the same music."""
    holders = np.repeat(np.arange(len(others)), [len(other) for other in others])
    common = np.bincount(holders[np.isin(np.concatenate([wanted[:0], *others]), wanted)])
    return any(
        share(wanted, others[index], int(common[index])) >= SAME for index in np.flatnonzero(common).tolist()
    )


def packed(signatures: Mapping[str, np.ndarray]) -> tuple[dict[str, int], bytes]:
    """For a file: the size of each signature by name, and all of their hashes."""
    sizes = {name: len(hashes) for name, hashes in signatures.items()}
    return sizes, b"".join(hashes.astype("<u4").tobytes() for hashes in signatures.values())


def unpacked(sizes: Mapping[str, int], content: bytes) -> dict[str, np.ndarray]:
    hashes, edges = np.frombuffer(content, "<u4"), pairwise(accumulate(sizes.values(), initial=0))
    return {name: hashes[start:stop] for name, (start, stop) in zip(sizes, edges, strict=True)}
