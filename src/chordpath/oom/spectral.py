"""The weighted spectral learner.

It is the paper's counting procedure with soft events: weighted sums of words, chosen so that those
of the past say as much as they can about those of the future.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chordpath.oom import kernels
from chordpath.oom.model import OOM, summing_basis
from chordpath.oom.symbols import CHUNK, START, Coded

LONGEST = 40


class Vocabulary(NamedTuple):
    """The commonest words of a sample, with automata that find them around each position in one step.

    Words go by ascending length, the empty one first. Every part of a word is a word too.
    """

    longest: int
    forward: np.ndarray  # [word, symbol]: the longest word that ends word + symbol.
    backward: np.ndarray  # [word, symbol]: the longest word that begins symbol + word.


def commonest_words(coded: Coded, size: int) -> Vocabulary:
    words = _commonest(coded, size)
    index = {word: i for i, word in enumerate(words)}
    prefixes = np.array([index[word[:-1]] for word in words])
    suffixes = np.array([index[word[1:]] for word in words])
    lengths = np.array([len(word) for word in words])
    firsts, lasts = (np.array([word[end] if word else 0 for word in words]) for end in (0, -1))
    forward, backward = np.zeros((2, len(words), len(coded.symbols)), np.int16)
    for length in range(1, lengths[-1] + 1):
        level = np.flatnonzero(lengths == length)
        forward[prefixes[level], lasts[level]] = backward[suffixes[level], firsts[level]] = level
        forward[level], backward[level] = forward[suffixes[level]], backward[prefixes[level]]
    return Vocabulary(int(lengths[-1]), forward, backward)


def _commonest(coded: Coded, size: int) -> list[tuple[int, ...]]:
    """Grow words a symbol at a time, following only the places of those still among the commonest."""
    base = len(coded.symbols) + 1
    digits = np.append(np.maximum(coded.codes, -1) + 1, 0)  # 0 ends a word.
    # A word must fit twice between two gaps or ends.
    runs = np.count_nonzero((digits[:-1] > 0) & (digits[1:] == 0))
    longest = min(int(np.count_nonzero(digits) / (runs or 1) / 2), LONGEST)
    words: list[tuple[int, ...]] = [()]
    counts = np.array([len(digits)])
    level, places = words.copy(), np.arange(len(coded.codes))
    found, too_rare = np.zeros_like(places), 1
    while level and len(level[0]) < longest:
        longer = found * base + digits[places]
        tally = np.bincount(longer, minlength=base)
        tally[::base] = 0
        rivals = np.concatenate([counts, tally[tally > 0]])
        if len(rivals) > size:
            too_rare = max(too_rare, np.partition(rivals, -size - 1)[-size - 1])
        kept = np.flatnonzero(tally > too_rare)
        level = [(*level[code // base], code % base - 1) for code in kept.tolist()]
        words += level
        counts = np.concatenate([counts, tally[kept]])
        renumbered = np.full(len(tally), -1)
        renumbered[kept] = np.arange(len(kept))
        found = renumbered[longer]
        alive = np.flatnonzero(found >= 0)
        places, found = places[alive] + 1, found[alive]
    return [words[i] for i in np.sort(np.argsort(-counts, kind="stable")[:size])]


RARE = 10  # Added to a word's count when it is weighted, lest rare words drown the rest.


class Spectrum:
    """The estimates of every dimension up to `dim`: each is a corner of the largest."""

    def __init__(self, coded: Coded, dim: int, size: int) -> None:
        words = commonest_words(coded.excerpt(60 * size), size)
        hankel = np.zeros((len(words.forward),) * 2)
        seen = np.zeros(words.forward.shape, bool)
        for windows in _windows(coded, words):
            kernels.count_words(*windows, hankel, seen)
        self.length = float(hankel.sum())
        pasts, self.values, futures = soft_events(hankel, dim)

        # One row for each pair of a past and a symbol that occurs, ordered by symbol.
        symbol_of, past_of = np.nonzero(seen.T)
        rows = np.zeros(seen.shape, np.int32)
        rows[past_of, symbol_of] = np.arange(len(past_of))
        sums, table = kernels.zeros((len(past_of), len(self.values))), kernels.padded(futures[None])[0]
        self.starts = np.zeros(len(self.values))
        for codes, before, onward, after in _windows(coded, words):
            kernels.add_futures(codes, before, onward, after, rows, table, sums)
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
        kernels.find_words(codes, words.forward, words.backward, words.longest, found)
        yield tuple(row[margin : margin + CHUNK] for row in (codes, *found))
