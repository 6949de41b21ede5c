"""Choosing between models by symbols that they were not learned from."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chordpath.oom.filtering import score
from chordpath.oom.model import OOM
from chordpath.oom.symbols import START, Coded, behind_cut

SEARCHED = 1_000_000  # Choices are made on this many symbols at most. The final fit sees them all.


def is_clear(gains: np.ndarray, least: float, errors: float) -> bool:
    """Whether the gains add up to more than `least` and so many standard errors."""
    return bool(gains.sum() > least + errors * gains.std() * np.sqrt(len(gains)))


class Judged(NamedTuple):
    model: OOM
    bits: np.ndarray  # On each stretch of the hold-out.

    @property
    def loss(self) -> float:
        return float(self.bits.sum())

    def clearly_beats(self, other: Judged, errors: float = 1) -> bool:
        """By more than so many standard errors, and a bit for each dimension more that it has."""
        return is_clear(other.bits - self.bits, max(self.model.dim - other.model.dim, 1), errors)


class Holdout:
    def __init__(self, coded: Coded) -> None:
        self.whole, sample = coded, coded.excerpt(SEARCHED)
        self.training, self.held = sample.split()
        if self.training.codes.max() < 0 or self.held.codes.max() < 0:
            self.training = self.held = sample
        edges = np.linspace(0, len(self.held.codes), 17).astype(int)
        self._stretches = [behind_cut(self.held.codes[a:b]) for a, b in pairwise(edges)]

    def judge(self, model: OOM) -> Judged:
        return Judged(
            model, np.array([score(model.tables, codes, model.initial) for codes in self._stretches])
        )

    def training_loss(self, model: OOM) -> float:
        return score(model.tables, self.training.codes[:100_000], model.initial)

    def best(self, models: Iterable[OOM]) -> Judged:
        """The best of models whose loss falls and then rises; the rest are not made."""
        judged = map(self.judge, models)
        best = next(judged)
        for rival in judged:
            if not rival.loss < best.loss:
                break
            best = rival
        return best

    def floored(self, model: OOM) -> Judged:
        """The model with the floor that suits it best."""
        raised = self.best(replace(model, floor=min(model.floor * 2.5**i, 1)) for i in range(5))
        if raised.model.floor > model.floor:
            return raised
        return self.best(replace(model, floor=model.floor / 2.5**i) for i in range(3))

    def final_floor(self, model: OOM) -> float:
        """What the floor of a model from the training part becomes for one from everything."""
        return float(min(model.floor * np.sqrt(len(self.training.codes) / len(self.whole.codes)), 1))

    def started(self, model: OOM, initial: np.ndarray) -> OOM:
        """The model started in `initial` if the sequences clearly do start there, else as it is."""
        codes = self.training.codes[:50_000]
        if np.count_nonzero(codes == START) < 2:
            return model
        rival = replace(model, initial=initial)
        gain = score(model.tables, codes, model.initial) - score(rival.tables, codes, rival.initial)
        return rival if gain > 2 * model.dim + 2 else model
