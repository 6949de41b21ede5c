"""The paper's learner: count how often events follow each other, and invert one matrix.

With characteristic events A_i and indicative events B_j, let V[i, j] count B_j A_i and W_a[i, j]
count B_j a A_i. Then the operator of `a` is W_a V^-1, and the model is interpretable by the A_i.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.oom.events import Events, membership, partition
from chordpath.oom.holdout import Holdout
from chordpath.oom.model import OOM
from chordpath.oom.spectral import settled, soft_events
from chordpath.oom.symbols import CHUNK, CUT, Coded, encode

MAX_WINDOWS = 1 << 24


class OnlineLearner:
    """The paper's counting learner, for symbols that keep arriving from a source that may change.

    Args:
        symbols: The alphabet.
        dim: The most dimensions. Give this or `events`.
        events: The characteristic events, as for `interpretable`.
        length: Of the words that events are chosen from.
        half_life: A count fades to half in so many symbols.

    >>> learner = OnlineLearner("ab", dim=2, half_life=100)
    >>> learner.update("ab" * 200)
    >>> learner.model().predict("a")["b"] > 0.9
    True
    """

    def __init__(
        self,
        symbols: Iterable[Hashable],
        dim: int | None = None,
        *,
        events: Events | None = None,
        length: int | None = None,
        half_life: float = np.inf,
    ) -> None:
        self.symbols = tuple(symbols)
        self._events = None
        if events is not None:
            self._events, length = membership(events, self.symbols)
            if dim not in (None, len(self._events)):
                raise InputError(f"{len(self._events)} events make a model of that dimension, not of {dim}")
            dim = len(self._events)
        if dim is None or dim < 1 or not half_life >= 1:
            raise InputError(f"dim and half_life must be at least 1, not {dim} and {half_life}")
        self.dim, self.length = dim, length or _lengths(len(self.symbols), dim)[:2][-1]
        windows = len(self.symbols) ** (2 * self.length + 1)
        if windows > MAX_WINDOWS:
            raise InputError(f"counting would need {windows:,} windows; the limit is {MAX_WINDOWS:,}")
        self._counts, self._fade = np.zeros(windows), 0.5 ** (1 / half_life)
        self._tail = np.full(2 * self.length, CUT, np.int16)

    def update(self, chunk: Any) -> None:
        """Count the symbols that come next. Windows with a missing or unknown symbol are passed over."""
        codes = encode(chunk, self.symbols).codes[1:]
        for start in range(0, len(codes), CHUNK):
            joined = np.concatenate([self._tail, codes[start : start + CHUNK]])
            count = len(joined) - len(self._tail)
            windows, known = np.zeros(count, np.intp), np.ones(count, bool)
            for place in range(2 * self.length + 1):
                windows = windows * len(self.symbols) + joined[place : place + count]
                known &= joined[place : place + count] >= 0
            weights = np.ones(count)
            if self._fade < 1:
                self._counts *= self._fade**count
                weights = self._fade ** np.arange(count)[::-1]
            np.add.at(self._counts, windows[known], weights[known])
            self._tail = joined[count:]

    def model(self) -> OOM:
        """The estimate so far. It has fewer dimensions than `dim` if the counts do not support that many."""
        words, total = len(self.symbols) ** self.length, self._counts.sum()
        if not total > 0:
            raise InputError(f"counting needs {2 * self.length + 1} symbols in a row")
        hankel = self._counts.reshape(words, words, -1).sum(axis=2)
        if self._events is None:
            _, values, futures = soft_events(hankel.copy(), self.dim)
            # A dimension no stronger than the noise would make the matrix to invert nearly singular.
            futures = futures[:, values >= min(np.sqrt(words / total), 1)]
            events = partition(futures * hankel.sum(axis=0)[:, None])
        else:
            events = self._events
        by_past = hankel @ events.T
        indicative = partition(by_past)
        before = (indicative @ by_past).T
        if np.linalg.cond(before) > 1e12:
            raise InputError("the counts of these events are singular: choose other events, or fewer")
        after = (indicative @ self._counts.reshape(words, -1)).reshape(len(events), -1, words) @ events.T
        operators = after.transpose(1, 2, 0) @ np.linalg.inv(before)
        return settled(OOM(operators, before.sum(axis=1) / total, self.symbols), total)


def count(coded: Coded, dim: int | None, **choice: Any) -> OOM:
    """The estimate from all of `coded` at once."""
    learner = OnlineLearner(coded.symbols, dim, **choice)
    learner.update(coded)
    return learner.model()


def count_best(holdout: Holdout, dim: int) -> OOM:
    """The estimate from words of the length that the hold-out prefers."""
    lengths, tried = _lengths(len(holdout.whole.symbols), dim), []
    for length in lengths:
        with suppress(InputError):  # The sequences may be too short for it.
            tried.append((holdout.floored(count(holdout.training, dim, length=length)), length))
    if not tried:
        return count(holdout.whole, dim, length=lengths[0])
    best, length = min(tried, key=lambda pair: pair[0].loss)
    return replace(count(holdout.whole, dim, length=length), floor=holdout.final_floor(best.model))


def _lengths(symbols: int, dim: int) -> Sequence[int]:
    """The shortest length with `dim` words, and the next few if they are cheap to count."""
    shortest = next((length for length in range(1, 12) if symbols**length >= dim), 1)
    return [shortest, *(length for length in range(shortest + 1, shortest + 4) if symbols**length <= 256)]
