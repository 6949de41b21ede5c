"""The observable operator model (Jaeger 1998, definition 1).

P(c1 ... ck) is the sum of the entries of `operators[ck] @ ... @ operators[c1] @ initial`.
In a word, None stands for a missing value and a set for any of its members.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chordpath.files import InputError, reading, write_whole
from chordpath.oom import storage
from chordpath.oom.filtering import Run, Tables, likeliest_path, run, score
from chordpath.oom.symbols import (
    CHUNK,
    END,
    GAP,
    MAX_SYMBOLS,
    START,
    UNKNOWN,
    Coded,
    Encoder,
    encode,
    encode_strings,
)

LONGEST_SAMPLE = 10**6  # Of a whole string, in case a model never ends one.


@dataclass(frozen=True, eq=False, repr=False)
class OOM:
    """A model of sequences of symbols, with a matrix for each symbol. Get one from `learn` or `from_hmm`.

    Methods that take `data` take a string, a list or an array as one sequence, and a list of lists or arrays
    as several. A model of whole strings of characters also takes a list of words as several.

    >>> coin = OOM([[[0.25]], [[0.75]]], [1], symbols="ht")
    >>> coin.probability("hh"), coin.predict("h")
    (0.0625, {'h': 0.25, 't': 0.75})
    """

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
        if END in symbols[:-1]:
            raise InputError("END must be the last symbol")
        if not (0 <= self.floor <= 1 and 0 <= self.novelty <= 1):
            raise InputError(f"floor and novelty must be from 0 to 1, not {self.floor} and {self.novelty}")
        operators.flags.writeable = initial.flags.writeable = False
        vars(self).update(operators=operators, initial=initial, symbols=symbols)

    @classmethod
    def with_sum(cls, operators: ArrayLike, initial: ArrayLike, weights: ArrayLike, **rest: Any) -> OOM:
        """The model whose probabilities are `weights @ ... @ initial`, moved to a basis of plain sums."""
        model, weights = cls(np.asarray(operators), np.asarray(initial), **rest), np.asarray(weights, float)
        if weights.shape != model.initial.shape or not weights.any():
            raise InputError(f"the sum must be {model.dim} numbers, not all zero")
        return model.transformed(summing_basis(weights))

    @classmethod
    def load(cls, path: str | Path) -> OOM:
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

    @property
    def whole(self) -> bool:
        """Whether this is a model of whole strings. Its last symbol is then `END`."""
        return self.symbols[-1] is END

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

    def transformed(self, basis: ArrayLike) -> OOM:
        """The same process with every state multiplied by `basis`, whose columns must sum to 1."""
        basis = np.asarray(basis, float)
        return replace(
            self, operators=basis @ self.operators @ np.linalg.inv(basis), initial=basis @ self.initial
        )

    def probability(self, word: Iterable, *, given: Iterable = (), prefix: bool = False) -> float:
        """The probability that `word` comes first, or right after `given` (0 if that is impossible).

        In a model of whole strings, the string must then end, unless `word` is only a `prefix`.
        """
        past = self._follow(given, self.initial)
        ends = self.whole and not prefix
        return 2.0 ** -self._follow(word, past.state, ends).bits if past.bits < np.inf else 0.0

    def state(self, given: Iterable = ()) -> np.ndarray:
        """The state after `given`."""
        return self._after(given).state

    def predict(self, given: Iterable = ()) -> dict[Hashable, float]:
        """The probability of each symbol right after `given`. In a model of whole strings, one is `END`."""
        return dict(zip(self.symbols, self._after(given).next.tolist(), strict=True))

    def states(self, data: Any) -> np.ndarray:
        """[length, dim] the state after each symbol of a sequence, or of several.

        In an HMM, that is the distribution of the hidden state that will emit the next symbol.
        """
        codes = self._codes(data)
        return run(self.tables, codes, self.initial, trace=True).states[self._positions(codes)]

    def filtered(self, data: Any) -> np.ndarray:
        """[length, dim] the probability that each hidden state emitted each symbol, given those up to it.

        The operators must have no negative entries.
        """
        codes = self._hidden_codes(data)
        places = np.flatnonzero(self._positions(codes))
        emissions = self.tables.operators.sum(axis=2)[:, : self.dim]
        before = run(self.tables, codes, self.initial, trace=True).states[places - 1]
        joint = before * emissions[codes[places]]
        if not (sums := joint.sum(axis=1, keepdims=True)).all():
            raise InputError("the model gives the sequence no chance")
        return joint / sums

    def hidden_path(self, data: Any) -> np.ndarray:
        """[length] the likeliest sequence of the hidden states that emitted the symbols (Viterbi).

        The operators must have no negative entries.
        """
        codes = self._hidden_codes(data)
        if (path := likeliest_path(self.tables, codes, self.dim)) is None:
            raise InputError("the model gives the sequence no chance")
        return path[self._positions(codes)]

    def log_loss(self, data: Any) -> float:
        """Bits a symbol on one sequence or several. A string's end counts, and a missing value does not."""
        codes = self._codes(data)
        scored = int(np.count_nonzero(codes >= UNKNOWN) - np.count_nonzero(codes == GAP))
        if not scored:
            raise InputError("there are no symbols to score")
        return score(self.tables, codes, self.initial) / scored

    def sample(self, n: int | None = None, seed: int | None = 0, *, given: Iterable = ()) -> Any:
        """Generate `n` symbols after `given`: an array if they are integers, else a list.

        A model of whole strings stops by itself, and `n` is then only a limit.
        """
        if not (self.whole if n is None else n >= 0):
            raise InputError(f"the length must be a number and not negative, unlike {n}")
        codes = self._draw(self.state(given), seed, LONGEST_SAMPLE if n is None else n, 1)
        ends = np.flatnonzero(codes == len(self.alphabet))
        return self._named(codes[: ends[0]] if len(ends) else codes)

    def sample_strings(self, count: int, seed: int | None = 0) -> list:
        """Generate so many whole strings, each in the form that `sample` gives."""
        if not self.whole:
            raise InputError("this model's sequences have no end: learn it with whole=True")
        codes = self._draw(self.initial, seed, LONGEST_SAMPLE + 1000 * count, count)
        ends = np.flatnonzero(codes == len(self.alphabet))[:count]
        if len(ends) < count:
            raise InputError("the model's strings are too long to sample so many")
        return [self._named(codes[begin + 1 : end]) for begin, end in pairwise([-1, *ends])]

    @cached_property
    def tables(self) -> Tables:
        """The model as the kernels read it."""
        return self._tables_with([])

    @property
    def alphabet(self) -> tuple:
        """The symbols, without `END`."""
        return self.symbols[:-1] if self.whole else self.symbols

    def _draw(self, state: np.ndarray, seed: int | None, length: int, ends: float) -> np.ndarray:
        """The codes of `length` symbols, or fewer once so many whole strings have ended."""
        random, size = np.random.default_rng(seed), 64 if self.whole else CHUNK
        chunks = [np.empty(0, np.int16)]
        while length > 0 and ends > 0:
            chunks.append(np.empty(min(size, length), np.int16))
            state = run(self.tables, chunks[-1], state, draws=random.random(len(chunks[-1]))).state
            length, size = length - size, min(2 * size, CHUNK)
            ends -= np.count_nonzero(chunks[-1] == len(self.alphabet))
        return np.concatenate(chunks)

    def _named(self, codes: np.ndarray) -> Any:
        if all(type(symbol) is int for symbol in self.alphabet):
            return np.array(self.alphabet, int)[codes]
        return np.fromiter(self.symbols, object).take(codes).tolist()

    def _tables_with(self, unions: list[set]) -> Tables:
        members = np.array([self._members(union) for union in unions]).reshape(-1, len(self.symbols))
        return Tables.of(
            self.operators, self.initial, self.stationary, self.floor, self.novelty, members, self.whole
        )

    def _members(self, event: Any) -> np.ndarray:
        members = event if isinstance(event, set) else {event}
        return np.array([event is None or symbol in members for symbol in self.symbols])

    def _follow(self, word: Iterable, state: np.ndarray, ends: bool = False) -> Run:
        events = word.tolist() if isinstance(word, np.ndarray) else list(word)
        places = [t for t, event in enumerate(events) if isinstance(event, set)]
        unions = [set(union) for union in {frozenset(events[t]) for t in places}]
        codes = Encoder(self.symbols).codes([None if isinstance(event, set) else event for event in events])
        if (codes == UNKNOWN).all() and self._spells(events):
            raise self._nothing_known()
        codes[places] = [len(self.symbols) + unions.index(events[t]) for t in places]
        codes = np.append(codes, np.int16(len(self.alphabet))) if ends else codes
        return run(self._tables_with(unions) if unions else self.tables, codes, state)

    def _spells(self, events: list) -> bool:
        """Whether some of the events are words, while the model's symbols are characters."""
        letters = all(isinstance(symbol, str) and len(symbol) == 1 for symbol in self.alphabet)
        return letters and any(isinstance(event, str) and len(event) != 1 for event in events)

    def _nothing_known(self) -> InputError:
        hint = "; a list of words is one sequence, so give several as lists of letters"
        hint *= self._spells([""]) and not self.whole
        return InputError(f"the input holds none of the model's symbols, such as {self.symbols[0]!r}{hint}")

    def _codes(self, data: Any) -> np.ndarray:
        if self.whole and not isinstance(data, Coded):
            data = [data] if isinstance(data, str) else list(data)
            lists = any(isinstance(item, list | tuple | np.ndarray) and not self._has(item) for item in data)
            data = data if lists or self._spells(data) else [data]
        codes = (encode_strings if self.whole else encode)(data, self.symbols).codes
        if UNKNOWN in codes and codes[self._positions(codes)].max() < 0:
            raise self._nothing_known()
        return codes

    def _has(self, item: Any) -> bool:
        return isinstance(item, tuple) and item in self.symbols

    def _positions(self, codes: np.ndarray) -> np.ndarray:
        """Which codes are the user's: not a START, nor an END."""
        return (codes > START) & (codes < len(self.alphabet))

    def _hidden_codes(self, data: Any) -> np.ndarray:
        if min(self.operators.min(), self.initial.min()) < -1e-12:
            raise InputError('a model with negative entries has no hidden states: learn it with method="em"')
        return self._codes(data)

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
