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
ROUNDS = 10


class Candidate(NamedTuple):
    fit: Fit
    judged: Judged


class Refinement:
    def __init__(self, holdout: Holdout, seed: int, actions: int = 1) -> None:
        self.actions = actions
        self.holdout, self.training, self.random = holdout, holdout.training, np.random.default_rng(seed)

    def of_dimension(self, start: OOM, dim: int) -> tuple[Candidate, Candidate]:
        """The best model with free moves, and the best of it and an HMM."""
        fit = self._grown(start, _with_spares(dim)).fit
        for size in ((fit.dim + dim) // 2, dim):
            fit = self._hasten(reduced(fit, self.training, size), 20)
        free = self._smoothed(settle(fit, self.training))
        hmm = self._as_hmm(free.fit, free.judged)
        return free, hmm if hmm and hmm.judged.loss <= free.judged.loss else free

    def of_best_dimension(self, start: OOM, limit: int) -> tuple[Candidate, Candidate]:
        """As `of_dimension`. The search starts again with more states until some turn out to be spare."""
        most = _with_spares(limit)
        grown = self._grown(start, min(2 * start.dim + 4, most))
        free = self._pruned(grown, limit)
        while grown.fit.dim < min(_with_spares(free.fit.dim), most):
            grown = self._grown(free.judged.model, min(2 * free.fit.dim + 5, most))
            rival = self._pruned(grown, limit)
            if not rival.judged.clearly_beats(free.judged):
                break
            free = rival
        hmm = self._as_hmm(reduced(grown.fit, self.training, _with_spares(free.fit.dim)), free.judged)
        hmm = hmm and self._pruned(hmm, limit)
        return free, hmm if hmm and hmm.judged.loss <= free.judged.loss else free

    def finished(self, fit: Fit) -> OOM:
        """The model after EM has seen the held-out symbols, and any beyond those searched."""
        whole = self.holdout.whole
        if len(whole.codes) > 2 * len(self.training.codes) + 16:
            return self._model(settle(hasten(fit, whole, BATCHES, self.random), whole, 2))
        return self._model(settle(fit, whole, 3 * self._effort(fit)))

    def _grown(self, start: OOM, size: int) -> Candidate:
        """Train `size` states for as long as the hold-out clearly gains."""
        best = self._trained(
            replace(clustered(start, self.training, size, self.random), actions=self.actions)
        )
        for _ in range(ROUNDS - 1):
            # Heavy smoothing would keep faint states from forming.
            last, best = best, self._trained(replace(best.fit, smoothing=Fit.smoothing))
            if not best.judged.clearly_beats(last.judged):
                break
        return best

    def _trained(self, fit: Fit) -> Candidate:
        return self._smoothed(settle(self._hasten(fit, 35), self.training))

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

    def _as_hmm(self, fit: Fit, rival: Judged) -> Candidate | None:
        """An ordinary HMM has far fewer parameters. Try one for as long as it gains fast enough to win."""
        fit = replace(fit, hmm=True, smoothing=Fit.smoothing)
        loss, within_reach = self._judge(fit).loss, rival.loss + 0.01 * len(self.holdout.held.codes)
        for rounds_left in range(4 * self._effort(fit), 0, -1):
            fit = self._hasten(fit, 20)
            before, loss = loss, self._judge(fit).loss
            if loss - max(before - loss, 0) * rounds_left / 4 > within_reach:
                return None
        return self._smoothed(settle(fit, self.training, 2))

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
        """Small models are cheap enough for more steps, and long samples repay them."""
        return 2 if fit.dim <= 16 and len(self.training.codes) > 20_000 else 1

    def _judge(self, fit: Fit) -> Judged:
        return self.holdout.judge(self._model(fit))

    def _model(self, fit: Fit) -> OOM:
        model = fit.model(self.training.symbols)
        return self.holdout.started(replace(model, initial=model.stationary.clip(0)), fit.initial)


def _with_spares(dim: int) -> int:
    return dim * 3 // 2 + 5
