"""The observable operator model (Jaeger 1998, definition 1).

P(c1 ... ck) is the sum of the entries of `operators[ck] @ ... @ operators[c1] @ initial`.
In a word, None stands for a missing value and a set for any of its members.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chordpath.files import InputError, reading, write_whole
from chordpath.oom import storage
from chordpath.oom.filtering import Run, Tables, run, score
from chordpath.oom.symbols import GAP, MAX_SYMBOLS, START, UNKNOWN, Coded, Encoder, encode


@dataclass(frozen=True, eq=False, repr=False)
class OOM:
    operators: np.ndarray  # [symbols, dim, dim]
    initial: np.ndarray  # [dim]
    symbols: tuple = ()  # One for each operator; 0, 1, ... if not given.
    floor: float = 0.0  # Above zero, predictions are kept positive: see `filtering`.
    novelty: float = 0.0  # What is charged, as a probability, for a symbol outside `symbols`.

    def __post_init__(self) -> None:
        operators, initial = np.array(self.operators, float), np.array(self.initial, float)
        if initial.ndim != 1 or operators.shape[1:] != initial.shape * 2 or not operators.size:
            shapes = f"{list(operators.shape)} and {list(initial.shape)}"
            raise InputError(f"operators and initial must be [symbols, dim, dim] and [dim], not {shapes}")
        if not (np.isfinite(operators).all() and np.isfinite(initial).all()):
            raise InputError("operators and initial must hold finite numbers")
        if len(operators) > MAX_SYMBOLS:
            raise InputError(f"{len(operators):,} symbols are more than the limit of {MAX_SYMBOLS:,}")
        symbols = tuple(self.symbols) or tuple(range(len(operators)))
        if not len(set(symbols)) == len(symbols) == len(operators):
            raise InputError(
                f"{len(operators)} operators need as many different symbols, not {symbols!r:.80}"
            )
        if not (0 <= self.floor <= 1 and 0 <= self.novelty <= 1):
            raise InputError(f"floor and novelty must be from 0 to 1, not {self.floor} and {self.novelty}")
        operators.flags.writeable = initial.flags.writeable = False
        vars(self).update(operators=operators, initial=initial, symbols=symbols)

    @classmethod
    def with_sum(cls, operators: ArrayLike, initial: ArrayLike, weights: ArrayLike, **rest: Any) -> "OOM":
        """The model whose probabilities are `weights @ ... @ initial`, moved to a basis of plain sums."""
        model, weights = cls(np.asarray(operators), np.asarray(initial), **rest), np.asarray(weights, float)
        if weights.shape != model.initial.shape or not weights.any():
            raise InputError(f"the sum must be {model.dim} numbers, not all zero")
        return model.transformed(summing_basis(weights))

    @classmethod
    def load(cls, path: str | Path) -> "OOM":
        with reading(path):
            operators, initial, weights, symbols, floor, novelty = storage.read(path)
            model = cls.with_sum(operators, initial, weights, symbols=symbols, floor=floor, novelty=novelty)
            if not np.allclose([model.initial.sum(), *model.operator().sum(axis=0)], 1, atol=1e-3):
                raise InputError(
                    "not an OOM: the initial state and each column of the summed operators must sum to 1"
                )
        return model

    def save(self, path: str | Path) -> None:
        with reading(path):
            write_whole(path, self.to_json())

    def to_json(self) -> bytes:
        rest = self.symbols, self.floor, self.novelty
        return storage.to_json(storage.Stored(self.operators, self.initial, np.ones(self.dim), *rest))

    def __repr__(self) -> str:
        return f"OOM(dim={self.dim}, {len(self.symbols)} symbols)"

    @property
    def dim(self) -> int:
        return len(self.initial)

    @cached_property
    def stationary(self) -> np.ndarray:
        """The state that a step leaves unchanged (equation 1); of several, the one `initial` leads to."""
        drift = self.operator() - np.eye(self.dim)
        shift = np.linalg.lstsq(drift @ drift, drift @ self.initial, rcond=1e-14)[0]
        state = self.initial - drift @ shift
        return state if abs(state.sum() - 1) < 1e-6 else self.initial

    def operator(self, event: Any = None, *, steps: int = 1) -> np.ndarray:
        """The operator of a symbol, a set of symbols or a gap, followed by `steps - 1` unobserved steps."""
        if steps < 1:
            raise InputError(f"steps must be at least 1, not {steps}")
        waiting = np.linalg.matrix_power(self.operators.sum(axis=0), steps - 1)
        return waiting @ self.operators[self._members(event)].sum(axis=0)

    def transformed(self, basis: ArrayLike) -> "OOM":
        """The same process with every state multiplied by `basis`, whose columns must sum to 1."""
        basis = np.asarray(basis, float)
        return replace(
            self, operators=basis @ self.operators @ np.linalg.inv(basis), initial=basis @ self.initial
        )

    def probability(self, word: Iterable, *, given: Iterable = ()) -> float:
        """The probability that `word` comes first, or right after `given` (0 if that is impossible)."""
        past = self._follow(given, self.initial)
        return 2.0 ** -self._follow(word, past.state).bits if past.bits < np.inf else 0.0

    def state(self, given: Iterable = ()) -> np.ndarray:
        """The state after `given`."""
        return self._after(given).state

    def predict(self, given: Iterable = ()) -> dict[Hashable, float]:
        """The probability of each symbol right after `given`."""
        return dict(zip(self.symbols, self._after(given).next.tolist(), strict=True))

    def states(self, data: Any) -> np.ndarray:
        """The state after each symbol of a sequence, or of several: [length, dim]."""
        codes = encode(data, self.symbols).codes
        return run(self.tables, codes, self.initial, trace=True).states[codes > START]

    def log_loss(self, data: Any) -> float:
        """Bits a symbol on a sequence, or on several. Missing values are not counted."""
        codes = encode(data, self.symbols).codes
        scored = int(np.count_nonzero(codes >= UNKNOWN) - np.count_nonzero(codes == GAP))
        if not scored:
            raise InputError("there are no symbols to score")
        return score(self.tables, codes, self.initial) / scored

    def sample(self, n: int, seed: int | None = 0, *, given: Iterable = ()) -> Any:
        """Generate `n` symbols, with one random draw each: an array if they are integers, else a list."""
        if n < 0:
            raise InputError(f"the length must not be negative, not {n}")
        codes, random, state = np.empty(n, np.int16), np.random.default_rng(seed), self.state(given)
        for chunk in Coded(codes, self.symbols).chunks():
            state = run(self.tables, chunk, state, draws=random.random(len(chunk))).state
        if all(type(symbol) is int for symbol in self.symbols):
            return np.array(self.symbols)[codes]
        return np.fromiter(self.symbols, object).take(codes).tolist()

    @cached_property
    def tables(self) -> Tables:
        """The model as the kernels read it."""
        return self._tables_with([])

    def _tables_with(self, unions: list[set]) -> Tables:
        members = np.array([self._members(union) for union in unions]).reshape(-1, len(self.symbols))
        return Tables.of(self.operators, self.initial, self.stationary, self.floor, self.novelty, members)

    def _members(self, event: Any) -> np.ndarray:
        members = event if isinstance(event, set) else {event}
        return np.array([event is None or symbol in members for symbol in self.symbols])

    def _follow(self, word: Iterable, state: np.ndarray) -> Run:
        events = word.tolist() if isinstance(word, np.ndarray) else list(word)
        places = [t for t, event in enumerate(events) if isinstance(event, set)]
        unions = [set(union) for union in {frozenset(events[t]) for t in places}]
        codes = Encoder(self.symbols).codes([None if isinstance(event, set) else event for event in events])
        codes[places] = [len(self.symbols) + unions.index(events[t]) for t in places]
        return run(self._tables_with(unions) if unions else self.tables, codes, state)

    def _after(self, given: Iterable) -> Run:
        past = self._follow(given, self.initial)
        if past.bits == np.inf:
            raise InputError(f"the model gives {given!r:.60} no chance, so nothing follows it")
        return past


def summing_basis(weights: np.ndarray) -> np.ndarray:
    """A change of basis after which a state's sum is what its product with `weights` was."""
    if weights.min() > 1e-3 * weights.max():
        return np.diag(weights)  # This keeps non-negative operators so.
    basis = np.eye(len(weights))
    basis[np.abs(weights).argmax()] += weights - 1
    return basis
