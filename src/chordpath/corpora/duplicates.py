"""Find the pieces of a corpus that hold the same music, from their signatures alone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from chordpath.music.signatures import FEWEST_RUNS, SAME, share, signature

__all__ = ["Pair", "same_music", "signature"]

PERFORMED = 0.039  # The threshold for a performance, whose wrong notes and rolled chords break many runs.
MOST_HOLDERS = 64  # A run that more pieces have leads only to the first so many, which keeps the time linear.


class Pair(NamedTuple):
    name: str
    other: str
    shared: float  # The share of the shorter piece's runs that the other has too.


def same_music(signatures: Mapping[str, np.ndarray], threshold: float = SAME) -> list[Pair]:
    """The pairs of pieces that share at least `threshold` of the shorter one's runs, in order of name."""
    names = sorted(signatures)
    samples = [np.asarray(signatures[name], np.uint32) for name in names]
    index, found = _index(samples), []
    for second, sample in enumerate(samples):
        earlier, common = np.unique(_earlier_holders(index, sample, second), return_counts=True)
        worth_a_look = common >= min(len(sample), FEWEST_RUNS)
        for first, count in zip(earlier[worth_a_look].tolist(), common[worth_a_look].tolist(), strict=True):
            if (shared := share(samples[first], sample, count)) >= threshold:
                found.append(Pair(names[first], names[second], shared))
    return sorted(found)


def _index(samples: list[np.ndarray]) -> np.ndarray:
    """Every hash above the number of the piece that holds it, sorted in place: the only large array."""
    index, start = np.empty(sum(map(len, samples)), np.uint64), 0
    for holder, sample in enumerate(samples):
        index[start : start + len(sample)] = sample.astype(np.uint64) << 32 | holder
        start += len(sample)
    index.sort()
    return index


def _earlier_holders(index: np.ndarray, sample: np.ndarray, holder: int) -> np.ndarray:
    """The pieces before `holder`, once for each hash of its sample that they hold too."""
    keys = sample.astype(np.uint64) << 32
    starts = index.searchsorted(keys)
    counts = np.minimum(index.searchsorted(keys | holder) - starts, MOST_HOLDERS)
    places = np.arange(counts.sum()) + np.repeat(starts - counts.cumsum() + counts, counts)
    return index[places].astype(np.uint32)
