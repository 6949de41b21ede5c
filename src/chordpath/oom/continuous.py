"""Continuous time and continuous values, in finitely many dimensions (the paper's proposition 1)."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chordpath.files import InputError
from chordpath.oom.conversion import from_hmm
from chordpath.oom.model import OOM


@dataclass(frozen=True, eq=False)
class ContinuousOOM:
    """Waiting a time r applies exp(r * generator). Looking is `instant`, whose operators sum to I."""

    generator: np.ndarray
    instant: OOM

    @classmethod
    def from_rates(
        cls, rates: ArrayLike, emissions: ArrayLike, *, symbols: Iterable[Hashable] = ()
    ) -> ContinuousOOM:
        """A stationary jump process, seen through `emissions`. `rates[from, to]` counts off the diagonal."""
        jumps = np.array(rates, float, ndmin=2)
        np.fill_diagonal(jumps, 0)
        if jumps.shape != (len(jumps),) * 2 or not (jumps >= 0).all():
            raise InputError("rates must be a square matrix, and not negative off its diagonal")
        stay, drift = np.eye(len(jumps)), jumps - np.diag(jumps.sum(axis=1))
        initial = from_hmm(stay + drift / (2 * jumps.sum() or 1), emissions).initial
        return cls(drift.T, replace(from_hmm(stay, emissions, symbols=symbols), initial=initial))

    @classmethod
    def from_sampled(cls, model: OOM, interval: float = 1.0) -> ContinuousOOM:
        """The slowest process that is `model` when looked at once every `interval`."""
        from scipy.linalg import logm

        step = model.operator()
        values = np.linalg.eigvals(step)
        if not interval > 0 or ((values.real < 1e-9) & (np.abs(values.imag) < 1e-9)).any():
            raise InputError(
                "the interval must be positive, and a step must have no zero or negative eigenvalue"
            )
        instant = OOM(np.linalg.solve(step, model.operators), model.initial, model.symbols)
        return cls(logm(step).real / interval, instant)

    def operator(self, event: Any, time: float) -> np.ndarray:
        """Wait for `time`, then see a symbol, any of a set of symbols, or anything (None)."""
        return self.instant.operator(event) @ self._wait(time)

    def probability(self, observations: Iterable[tuple[float, Any]]) -> float:
        """The probability of (time, event) pairs, in ascending time from 0 (equation 10)."""
        state, now = self.instant.initial, 0.0
        for time, event in observations:
            state, now = self.operator(event, time - now) @ state, time
        return float(np.clip(state.sum(), 0, 1))

    def sampled(self, interval: float) -> OOM:
        """The OOM of looking once every `interval`, from time 0."""
        return replace(self.instant, operators=self._wait(interval) @ self.instant.operators)

    def _wait(self, time: float) -> np.ndarray:
        from scipy.linalg import expm

        if not time >= 0:
            raise InputError(f"time must not run backwards, as it does by {-time:g}")
        return expm(time * self.generator)


def binned(model: OOM, distributions: Mapping[Hashable, Callable[[float], float]], edges: ArrayLike) -> OOM:
    """The OOM of real values, where each symbol stands for a draw from its cumulative distribution function.

    The new symbols are the bins of `to_bins`. The operator of a bin is that of its interval of values.
    """
    if missing := [symbol for symbol in model.symbols if symbol not in distributions]:
        raise InputError(f"there is no distribution for the symbol {missing[0]!r}")
    below = [[0, *map(distributions[symbol], _ascending(edges)), 1] for symbol in model.symbols]
    return replace(model, operators=np.tensordot(np.diff(below).T, model.operators, 1), symbols=())


def to_bins(values: ArrayLike, edges: ArrayLike) -> list[int | None]:
    """Each value's bin: i for the interval (edges[i - 1], edges[i]], and None for NaN."""
    values = np.asarray(values, float)
    return np.where(np.isnan(values), np.array(None), np.searchsorted(_ascending(edges), values)).tolist()


def _ascending(edges: ArrayLike) -> np.ndarray:
    edges = np.asarray(edges, float)
    if edges.ndim != 1 or not (np.diff(edges) > 0).all():
        raise InputError(f"the edges of bins must ascend, unlike {edges}")
    return edges
