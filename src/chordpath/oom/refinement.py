"""From a spectral estimate to the best non-negative model that the hold-out can tell.

EM with just enough states gets stuck. So it starts with too many, and the spare ones are dropped.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chordpath.oom.em import BATCHES, Fit, hasten, settle
from chordpath.oom.holdout import Holdout, Judged
from chordpath.oom.model import OOM
from chordpath.oom.resizing import clustered, reduced

SMOOTHINGS = (0.5, 2, 8, 32, 128, 512, 2048)


class Candidate(NamedTuple):
    fit: Fit
    judged: Judged


class Refinement:
    def __init__(self, holdout: Holdout, seed: int) -> None:
        self.holdout, self.training, self.random = holdout, holdout.training, np.random.default_rng(seed)

    def of_dimension(self, start: OOM, dim: int) -> Candidate:
        fit = self._grown(start, _with_spares(dim)).fit
        for size in ((fit.dim + dim) // 2, dim):
            fit = self._hasten(reduced(fit, self.training, size), 20)
        return self._or_hmm(self._smoothed(settle(fit, self.training)))

    def of_best_dimension(self, start: OOM, limit: int) -> Candidate:
        size = min(2 * start.dim + 4, _with_spares(limit))
        best = self._pruned(self._grown(start, size), limit)
        while _with_spares(best.fit.dim) > size and size < _with_spares(limit):
            size = min(2 * size, _with_spares(limit))
            rival = self._pruned(self._grown(best.judged.model, size), limit)
            if not rival.judged.clearly_beats(best.judged):
                break
            best = rival
        return self._or_hmm(best)

    def finished(self, fit: Fit) -> OOM:
        """The model after EM has seen the held-out symbols, and any beyond those searched."""
        whole = self.holdout.whole
        if len(whole.codes) > 2 * len(self.training.codes) + 16:
            return self._model(settle(hasten(fit, whole, BATCHES, self.random), whole, 2))
        return self._model(settle(fit, whole, 3 * self._effort(fit)))

    def _grown(self, start: OOM, size: int) -> Candidate:
        fit = self._hasten(clustered(start, self.training, size, self.random), 70)
        return self._smoothed(settle(fit, self.training))

    def _pruned(self, candidate: Candidate, limit: int) -> Candidate:
        """Drop states, in ever smaller groups, while no larger model is clearly better."""
        best, step = candidate.judged, max(candidate.fit.dim // 6, 1)
        while step and candidate.fit.dim > 1:
            dim = max(candidate.fit.dim - step, 1)
            fit = settle(self._hasten(reduced(candidate.fit, self.training, dim), 12), self.training)
            rival = Candidate(fit, self._judge(fit))
            if candidate.fit.dim > limit or not best.clearly_beats(rival.judged):
                best = rival.judged if candidate.fit.dim > limit or rival.judged.loss < best.loss else best
                candidate = rival
            else:
                step //= 2
        return self._smoothed(candidate.fit)

    def _or_hmm(self, candidate: Candidate) -> Candidate:
        """An ordinary HMM has far fewer parameters. Try one for as long as it gains fast enough to win."""
        fit = replace(candidate.fit, hmm=True, smoothing=2)
        loss = self._judge(fit).loss
        for rounds_left in range(8, 0, -1):
            fit = self._hasten(fit, 20)
            before, loss = loss, self._judge(fit).loss
            if (
                loss - candidate.judged.loss
                > 0.02 * len(self.training.codes) / 7 + max(before - loss, 0) * rounds_left / 2
            ):
                return candidate
        rival = self._smoothed(settle(fit, self.training, 2))
        return candidate if candidate.judged.loss < rival.judged.loss else rival

    def _smoothed(self, fit: Fit) -> Candidate:
        fits = [replace(fit, smoothing=smoothing) for smoothing in SMOOTHINGS]
        best = Candidate(fits[0], self._judge(fits[0]))
        for rival in fits[1:]:
            judged = self._judge(rival)
            if judged.loss > best.judged.loss:
                break
            best = Candidate(rival, judged)
        return best

    def _hasten(self, fit: Fit, steps: int) -> Fit:
        return hasten(fit, self.training, steps * self._effort(fit), self.random)

    def _effort(self, fit: Fit) -> int:
        """Small models are cheap enough for more steps."""
        return 2 if fit.dim <= 16 else 1

    def _judge(self, fit: Fit) -> Judged:
        return self.holdout.judge(self._model(fit))

    def _model(self, fit: Fit) -> OOM:
        model = fit.model(self.training.symbols)
        return self.holdout.started(replace(model, initial=model.stationary.clip(0)), fit.initial)


def _with_spares(dim: int) -> int:
    return dim * 3 // 2 + 5
