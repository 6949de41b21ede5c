"""The weighted spectral learner.

It is the paper's counting procedure with soft events: weighted sums of words, chosen so that those
of the past say as much as they can about those of the future.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from chordpath.oom import simd
from chordpath.oom.model import OOM, summing_basis
from chordpath.oom.symbols import CHUNK, START, Coded
from chordpath.oom.vocabulary import LONGEST, Vocabulary, commonest_words

RARE = 10  # Added to a word's count when it is weighted, lest rare words drown the rest.


class Spectrum:
    """The estimates of every dimension up to `dim`: each is a corner of the largest."""

    def __init__(self, coded: Coded, dim: int, size: int) -> None:
        words = commonest_words(coded.excerpt(60 * size), size)
        hankel = np.zeros((len(words.forward),) * 2)
        seen = np.zeros(words.forward.shape, bool)
        for windows in _windows(coded, words):
            _count(*windows, hankel, seen)
        self.length = float(hankel.sum())
        pasts, self.values, futures = soft_events(hankel, dim)

        # One row for each pair of a past and a symbol that occurs, ordered by symbol.
        symbol_of, past_of = np.nonzero(seen.T)
        rows = np.zeros(seen.shape, np.int32)
        rows[past_of, symbol_of] = np.arange(len(past_of))
        sums, table = simd.zeros((len(past_of), len(self.values))), simd.padded(futures[None])[0]
        self.starts = np.zeros(len(self.values))
        for codes, before, onward, after in _windows(coded, words):
            _add_futures(codes, before, onward, after, rows, table, sums)
            firsts = onward[np.flatnonzero(codes[:-1] == START) + 1]
            self.starts += futures[firsts[firsts >= 0]].sum(axis=0)
        edges = np.searchsorted(symbol_of, np.arange(1, len(coded.symbols)))
        groups = zip(np.split(sums[:, : len(self.values)], edges), np.split(past_of, edges), strict=True)
        self.operators = np.array([part.T @ pasts[past] for part, past in groups]) / self.values / self.length
        self.symbols = coded.symbols

    def model(self, dim: int) -> tuple[OOM, np.ndarray]:
        """The stationary model, and the mean state in which the sequences began."""
        dim = min(dim, len(self.values))
        first = np.eye(dim)[0]
        model = OOM.with_sum(self.operators[:, :dim, :dim], first, first, symbols=self.symbols)
        start = self.starts[:dim] / self.starts[0] if self.starts[0] else first
        return settled(model, self.length), summing_basis(first) @ start


def settled(model: OOM, length: float) -> OOM:
    """An estimate from `length` symbols, started in its stationary state and floored by its likely error."""
    floor = min(0.5 * np.sqrt(model.dim / length), 0.5)
    return replace(model, initial=model.stationary, floor=float(floor), novelty=1 / (length + 1))


def leading_singular(matrix: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Left vectors, values and right vectors, by randomised subspace iteration (Halko et al. 2011)."""
    basis = matrix @ np.random.default_rng(0).standard_normal((matrix.shape[1], rank + 8))
    for _ in range(2):
        basis = matrix @ (matrix.T @ np.linalg.qr(basis)[0])
    basis = np.linalg.qr(basis)[0]
    right, values, left = np.linalg.svd(matrix.T @ basis, full_matrices=False)
    return basis @ left[:rank].T, values[:rank], right[:, :rank]


def soft_events(hankel: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Functions of the longest word before and after a position, and the mean product of each pair.

    The first pair is constant. All other products between a past and a future function have mean zero.
    """
    length, counts = hankel.sum(), (hankel.sum(axis=1), hankel.sum(axis=0))
    weights = [(count + RARE) ** -0.5 for count in counts]
    hankel -= np.outer(counts[0] / length, counts[1])
    hankel *= weights[0][:, None]
    hankel *= weights[1]
    left, values, right = leading_singular(hankel, dim - 1)
    real = values > 1e-7

    def functions(vectors: np.ndarray, side: int) -> np.ndarray:
        terms = vectors[:, real] * weights[side][:, None] * np.sqrt(length)
        return np.column_stack([np.ones(len(terms)), terms - counts[side] @ terms / length])

    return functions(left, 0), np.append(1.0, values[real]), functions(right, 1)


def _windows(coded: Coded, words: Vocabulary) -> Iterator[tuple[np.ndarray, ...]]:
    """Chunks of codes, with the longest word before each, from it on (-1 near an end), and after it."""
    for start in range(0, len(coded.codes), CHUNK):
        margin = min(start, LONGEST)
        codes = coded.codes[start - margin : start + CHUNK + LONGEST + 1]
        found = np.zeros((3, len(codes)), np.int16)
        _find_words(codes, words.forward, words.backward, words.longest, found)
        yield tuple(row[margin : margin + CHUNK] for row in (codes, *found))


@simd.kernel
def _find_words(
    codes: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    longest: int,
    found: np.ndarray,
) -> None:
    past = future = room = 0
    for t in range(len(codes)):
        found[0, t] = past
        past = forward[past, codes[t]] if codes[t] >= 0 else 0
        u = len(codes) - 1 - t
        found[2, u] = future
        future, room = (backward[future, codes[u]], room + 1) if codes[u] >= 0 else (0, 0)
        found[1, u] = future if room > longest else -1


@simd.kernel
def _count(
    codes: np.ndarray,
    before: np.ndarray,
    onward: np.ndarray,
    _: np.ndarray,
    hankel: np.ndarray,
    seen: np.ndarray,
) -> None:
    for t in range(len(codes)):
        if onward[t] >= 0:
            hankel[before[t], onward[t]] += 1
            seen[before[t], codes[t]] = True


@simd.kernel
def _add_futures(
    codes: np.ndarray,
    before: np.ndarray,
    onward: np.ndarray,
    after: np.ndarray,
    rows: np.ndarray,
    futures: np.ndarray,
    sums: np.ndarray,
) -> None:
    for t in range(len(codes)):
        if onward[t] >= 0:
            row = rows[before[t], codes[t]]
            for j in range(0, sums.shape[1], simd.lanes(sums)):
                simd.store(
                    sums, (row, j), simd.add(simd.load(sums, (row, j)), 1, simd.load(futures, (after[t], j)))
                )
