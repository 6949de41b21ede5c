"""What OOMs are measured against: an n-gram model, and an HMM fitted by Baum-Welch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from chordpath.oom.em import Fit, settle
from chordpath.oom.holdout import Holdout
from chordpath.oom.model import OOM
from chordpath.oom.symbols import CUT, START, Coded

DISCOUNTS = (0.5, 0.75, 0.9, 0.97)
STEPS = 200


class NGram(NamedTuple):
    """An interpolated Kneser-Ney model."""

    training: Coded
    n: int
    discount: float

    @classmethod
    def fit(cls, coded: Coded, highest: int = 10) -> NGram:
        """With the n and the discount that a hold-out prefers."""
        holdout = Holdout(coded)
        losses = _losses(holdout.training, holdout.held, highest, DISCOUNTS)
        row, column = divmod(int(losses.argmin()), len(DISCOUNTS))
        return cls(coded, row + 1, DISCOUNTS[column])

    def log_loss(self, test: Coded) -> float:
        return float(_losses(self.training, test, self.n, [self.discount])[-1, 0])


def _losses(training: Coded, test: Coded, highest: int, discounts: Sequence[float]) -> np.ndarray:
    """Bits a symbol as [n - 1, discount]. The two samples must share their alphabet."""
    discount = np.array(discounts)[:, None]
    digits = np.concatenate([training.codes, test.codes]).astype(np.intp) - CUT
    base, edge = len(training.symbols) - CUT, len(training.codes)
    places = np.flatnonzero(digits >= -CUT)
    learned, scored = slice(np.searchsorted(places, edge)), slice(np.searchsorted(places, edge), None)
    began = np.maximum.accumulate(np.where(digits <= START - CUT, np.arange(len(digits)), 0))[places]

    def numbered(keys: np.ndarray) -> np.ndarray:
        return np.unique(keys, return_inverse=True)[1]

    def interpolated(contexts: np.ndarray, grams: np.ndarray, events: Any, lower: Any) -> np.ndarray:
        counts = np.bincount(grams[events], minlength=len(places))
        totals = np.bincount(contexts[events], minlength=len(places))[contexts[scored]]
        kinds = np.bincount(contexts[events], 1 / counts[grams[events]], len(places))[contexts[scored]]
        mass = np.maximum(counts[grams[scored]] - discount, 0) + discount * kinds * lower
        return np.where(totals > 0, mass / np.maximum(totals, 1), lower)

    contexts, grams, lower, losses = (
        np.zeros_like(places),
        numbered(digits[places]),
        np.array(1 / len(training.symbols)),
        [],
    )
    for n in range(1, highest + 1):
        losses.append(-np.log2(interpolated(contexts, grams, learned, lower)).mean(axis=1))
        earlier = digits[np.maximum(places - n, began)]
        longer = numbered(grams * base + earlier)
        # Below the top order, a gram counts once for each symbol that it follows.
        lower = interpolated(contexts, grams, np.unique(longer[learned], return_index=True)[1], lower)
        contexts, grams = numbered(contexts * base + earlier), longer
    return np.array(losses)


def baum_welch(coded: Coded, dim: int, seed: int = 0) -> OOM:
    """The textbook's HMM: `STEPS` steps of EM from one random start, with next to no smoothing."""
    random = np.random.default_rng(seed)
    emissions, moves = random.random((len(coded.symbols), dim, 1)), random.dirichlet(np.full(dim, 0.5), dim)
    start = Fit(emissions * moves, np.ones(dim), smoothing=1e-3, hmm=True)
    return settle(start, coded, STEPS).model(coded.symbols)
