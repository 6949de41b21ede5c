"""Find the pieces of a corpus that hold the same music, from their signatures alone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from chordpath.music.fingerprint import FEWEST_RUNS, SAME, Signatures, signature

__all__ = ["Pair", "same_music", "signature"]

MOST_HOLDERS = 64  # A run that more pieces have leads only to the first so many, which keeps the time linear.
BLOCK = 256


class Pair(NamedTuple):
    name: str
    other: str
    shared: float  # The share of the shorter piece's runs that the other has too.


def same_music(signatures: Mapping[str, np.ndarray], threshold: float = SAME) -> list[Pair]:
    """The pairs of pieces that share at least `threshold` of the shorter one's runs, in order of name."""
    from scipy.sparse import csr_array

    names = sorted(signatures)
    every = Signatures([signatures[name] for name in names])
    distinct, run = np.unique(every.hashes, return_inverse=True)
    runs_of = csr_array((np.ones(len(run), np.int16), (every.holders, run)), (len(names), len(distinct)))
    holders_of = runs_of.T.tocsr()
    rank = np.arange(holders_of.nnz) - np.repeat(holders_of.indptr[:-1], np.diff(holders_of.indptr))
    holders_of.data[rank >= MOST_HOLDERS] = 0
    holders_of.eliminate_zeros()

    found = []
    for start in range(0, len(names), BLOCK):
        common = (runs_of[start : start + BLOCK] @ holders_of).tocoo()
        pairs = np.array([common.col, common.row + start], np.int64)
        worth_a_look = (pairs[0] < pairs[1]) & (common.data >= np.minimum(every.sizes[pairs[1]], FEWEST_RUNS))
        pairs = pairs[:, worth_a_look]
        shares = every.shares(pairs, common.data[worth_a_look])
        found += [
            Pair(names[first], names[second], share)
            for first, second, share in zip(*pairs.tolist(), shares.tolist(), strict=True)
            if share >= threshold
        ]
    return sorted(found)
