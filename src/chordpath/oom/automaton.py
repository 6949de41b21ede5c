"""A probabilistic automaton of whole strings, and EM for it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from chordpath.oom import kernels
from chordpath.oom.em import LEAST, Fit

LANES = kernels.BYTES // 4
RATE = 0.7  # The share of the counts that one batch replaces.
MOMENTUM = 0.9
BEAM = 1e-3  # In training, less likely states are followed only now and then.


@dataclass(frozen=True, eq=False)
class Automaton:
    """Expected counts. A state emits a symbol and then moves; the last symbol, END, has no moves."""

    starts: np.ndarray  # [1, state]
    emissions: np.ndarray  # [symbol, state]
    moves: np.ndarray  # [symbol, from, to], or [1, from, to] in an HMM, where the symbol does not matter
    dim: int  # The arrays are padded for the kernel with states that are never reached.
    discount: float = 0  # Taken off each count of a move, so that EM drops those that are chance.
    smoothing: float = 0.7  # Counts added to the moves of each state and symbol, if they have one successor.

    @classmethod
    def of(cls, fit: Fit, *, hmm: bool = False) -> Automaton:
        counts = np.pad(fit.counts, ((0, 0), *[(0, -fit.dim % LANES)] * 2)).astype(np.float32)
        moves = counts[:-1].sum(axis=0, keepdims=True) if hmm else counts[:-1]
        return cls(counts[-1].sum(axis=0, keepdims=True), counts.sum(axis=2), moves, fit.dim)

    def resized(self, fit: Fit) -> Automaton:
        """One of this kind, with the states of `fit`."""
        return replace(Automaton.of(fit, hmm=self.hmm), discount=self.discount, smoothing=self.smoothing)

    @property
    def hmm(self) -> bool:
        return len(self.moves) < len(self.emissions) - 1

    @property
    def counts(self) -> tuple[np.ndarray, ...]:
        return self.starts, self.emissions, self.moves

    def with_counts(self, counts: Iterable[np.ndarray]) -> Automaton:
        starts, emissions, moves = counts
        return replace(self, starts=starts, emissions=emissions, moves=moves)

    @cached_property
    def chances(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts, emissions and moves as probabilities."""
        real = (np.arange(self.starts.size) < self.dim) / np.float32(self.dim)
        # What is discounted returns in proportion, so that a rare move with no rival is spared.
        moves, rows = kernels.zeros(self.moves.shape, np.float32), _row_sums(self.moves) + 1e-3
        np.maximum(self.moves * (1 + self.discount / rows) - self.discount, LEAST, out=moves)
        # The more successors a state has, the more unseen ones it may have.
        rows, arrivals = _row_sums(moves), moves.sum(axis=1, keepdims=True) + 0.5 * real
        successors = rows.sum() / (np.einsum("aij,aij->ai", moves, moves)[..., None] / rows).sum()
        added = self.smoothing * successors**1.5
        moves += added / _row_sums(arrivals) * arrivals
        moves /= rows + added
        # Strings begin in few states, and a spurious one would learn the noise in the commonest strings.
        spurious = self.discount**2 * self.starts.sum() / 50
        starts = self.starts**3 / (self.starts**2 + spurious + LEAST) + min(added, 3) * real
        totals = self.emissions.sum(axis=1, keepdims=True) + 1
        emissions = self.emissions + min(added, 3) * totals / totals.sum()
        return starts / starts.sum(), emissions / emissions.sum(axis=0) * (real > 0), moves

    def fit(self) -> Fit:
        """The same as one endless sequence, in which END leads to the start."""
        starts, emissions, moves = (part.astype(float) for part in self.chances)
        moves = np.broadcast_to(moves / _row_sums(moves), (len(emissions) - 1, *moves.shape[1:]))
        moves = np.concatenate([moves, starts.repeat(starts.size, axis=0)[None]]) * emissions[..., None]
        moves, visits = moves[:, : self.dim, : self.dim], self.emissions.sum(axis=0)[: self.dim] + 1e-3
        return Fit(moves * visits[:, None], starts[0, : self.dim] * 1e12, smoothing=1e-9)


def _row_sums(moves: np.ndarray) -> np.ndarray:
    return np.einsum("aij->ai", moves)[..., None]  # Several times as fast as `sum`.


def mean(automata: Iterator[Automaton]) -> Automaton:
    first = next(automata)
    sums, number = first.counts, 1
    for automaton in automata:
        sums, number = tuple(map(np.add, sums, automaton.counts, strict=True)), number + 1
    return first.with_counts(part / number for part in sums)


@dataclass(eq=False)
class Trainer:
    """EM on strings, which are given as spans of `codes`: [string, (begin, end)]."""

    codes: np.ndarray
    random: np.random.Generator
    work: int = 0  # About how many multiplications have been done.

    def steps(self, automaton: Automaton, spans: np.ndarray, batch: int) -> Iterator[Automaton]:
        """The automaton after each step on about `batch` symbols, without end.

        EM creeps along flat valleys, so each count repeats most of its last change. That also magnifies the
        batches' noise, which shakes EM out of poor optima. The `mean` of many steps has little of it left.
        """
        parts, ahead = min(max(np.diff(spans).sum() // batch, 1), len(spans)), automaton
        rate = RATE if parts > 1 else 1
        batches = (part for _ in count() for part in np.array_split(self.random.permutation(spans), parts))
        for step, part in enumerate(batches):
            new = tuple(kernels.zeros(counts.shape, np.float32) for counts in ahead.counts)
            self.expect(ahead, part, new, BEAM)
            np.multiply(new[2], ahead.chances[2], out=new[2])
            for counts, before in zip(new, ahead.counts, strict=True):
                counts *= rate * len(spans) / len(part)
                counts += (1 - rate) * before + LEAST
            last, automaton = automaton, automaton.with_counts(new)
            yield automaton
            ahead = automaton.with_counts(
                now * ((now + 0.3) / (before + 0.3)).clip(0.5, 2) ** min(step / (step + 2), MOMENTUM)
                for now, before in zip(new, last.counts, strict=True)
            )

    def bits(self, automaton: Automaton, spans: np.ndarray) -> np.ndarray:
        """Those of each string."""
        return self.expect(automaton, spans, tuple(part[:0] for part in automaton.counts), 1e-7)

    def expect(self, automaton: Automaton, spans: np.ndarray, counts: tuple, beam: float) -> np.ndarray:
        """The bits of each string. Adds to any `counts`, as `kernels.expect_strings` describes."""
        width, lengths, bits = automaton.starts.size, np.diff(spans), np.empty(len(spans))
        weights, blocks = kernels.zeros((lengths.max(), width), np.float32), (0,) * (width // LANES)
        trail = weights, np.empty((len(weights), width // 64 + 1), int), np.empty(len(weights), np.float32)
        followed = kernels.expect_strings(
            automaton.chances, counts, self.codes, spans, np.float32(beam), trail, blocks, bits
        )
        self.work += (followed + 8 * int(lengths.sum())) * width + 40 * automaton.moves.size
        return bits
