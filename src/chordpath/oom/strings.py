"""Learn the distribution of whole strings: a probabilistic automaton whose last symbol is END.

As for sequences, EM starts with too many states, from the clusters of a rough model's predictions, and the
spare ones are dropped. The result then serves as the rough model of another round. Where the strings do not
settle which of the rounds is right, a mixture of them predicts better than any one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.oom import kernels
from chordpath.oom.em import LEAST, Fit
from chordpath.oom.model import OOM
from chordpath.oom.resizing import clustered, reduced
from chordpath.oom.spectral import Spectrum
from chordpath.oom.symbols import CUT, START, Coded

LONGEST = 100_000  # Symbols in one string.
SEARCHED = 500_000  # Choices are made on about this many symbols at most.
BATCH = 4096
MOST_STATES, MOST_MIXED = 144, 256
ROUNDS = 6
WORK = 2e10  # No round begins after this many multiplications, which take a few seconds.
SMOOTHINGS = (0.5, 4, 32)


@dataclass(frozen=True, eq=False)
class Automaton:
    """Expected counts. A state emits a symbol and then moves; the last symbol, END, has no moves."""

    starts: np.ndarray  # [1, state]
    emissions: np.ndarray  # [symbol, state]
    moves: np.ndarray  # [symbol, from, to], or [1, from, to] in an HMM, where the symbol does not matter
    dim: int  # The arrays are padded for the kernel with states that are never reached.
    smoothing: float = 1  # Counts added to the moves of each state and symbol, shared out as all states' are.
    discount: float = 0  # Taken off each count of a start or a move, so that EM drops those that are chance.

    @classmethod
    def of(cls, fit: Fit, *, hmm: bool = False) -> "Automaton":
        counts = np.pad(fit.counts, ((0, 0), *[(0, -fit.dim % 32)] * 2)).astype(np.float32)
        moves = counts[:-1].sum(axis=0, keepdims=True) if hmm else counts[:-1]
        return cls(counts[-1].sum(axis=0, keepdims=True), counts.sum(axis=2), moves, fit.dim)

    @property
    def hmm(self) -> bool:
        return len(self.moves) < len(self.emissions) - 1

    @property
    def counts(self) -> tuple[np.ndarray, ...]:
        return self.starts, self.emissions, self.moves

    def with_counts(self, counts: Iterable[np.ndarray]) -> "Automaton":
        starts, emissions, moves = counts
        return replace(self, starts=starts, emissions=emissions, moves=moves)

    @cached_property
    def chances(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts, emissions and moves as probabilities."""
        real = (np.arange(self.starts.size) < self.dim) / np.float32(self.dim)
        starts = (self.starts - self.discount).clip(0) + 0.3 * real
        totals = self.emissions.sum(axis=1, keepdims=True) + 1
        emissions = self.emissions + 0.5 * totals / totals.sum()
        moves = np.maximum(self.moves - self.discount, LEAST, out=kernels.zeros(self.moves.shape, np.float32))
        arrivals = moves.sum(axis=1, keepdims=True) + 0.5 * real
        moves += self.smoothing / arrivals.sum(axis=2, keepdims=True) * arrivals
        moves /= np.einsum("aij->ai", moves)[..., None]
        return starts / starts.sum(), emissions / emissions.sum(axis=0) * (real > 0), moves

    def fit(self) -> Fit:
        """The same as one endless sequence, in which END leads to the start."""
        starts, emissions, moves = (part.astype(float) for part in self.chances)
        moves = np.broadcast_to(moves, (len(emissions) - 1, *moves.shape[1:]))
        moves = np.concatenate([moves, starts.repeat(starts.size, axis=0)[None]]) * emissions[..., None]
        moves, visits = moves[:, : self.dim, : self.dim], self.emissions.sum(axis=0)[: self.dim] + 1e-3
        return Fit(moves * visits[:, None], starts[0, : self.dim] * 1e12, smoothing=1e-9)


class Candidate(NamedTuple):
    automaton: Automaton
    bits: np.ndarray  # Of each held-out string.
    # Whether the symbols leave the state in doubt. Only then does EM need many steps. Otherwise small batches
    # would do harm: they miss rare moves, which EM cannot revive.
    unsure: bool

    @property
    def loss(self) -> float:
        return float(self.bits.sum())

    def doubt(self, other: "Candidate") -> float:
        """The standard error of the difference between two losses."""
        return float((self.bits - other.bits).std() * np.sqrt(len(self.bits)))


def _best(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.loss)


def as_sequence(coded: Coded) -> Coded:
    """The strings as one sequence, parted by END alone."""
    return Coded(np.append(np.int16(CUT), coded.codes[coded.codes != START]), coded.symbols)


def learn_strings(coded: Coded, dim: int | None, seed: int) -> OOM:
    search = _Search(coded, seed)
    candidates = search.candidates(dim)
    if dim:
        candidates = [_best(candidates)]
    members = _mixture(candidates)
    parts = [search.finished(member, len(members)).fit() for member in members]
    initial = np.concatenate([fit.initial for fit in parts]) / len(parts)
    operators, at = np.zeros((len(coded.symbols), len(initial), len(initial))), 0
    for fit in parts:
        operators[:, at : at + fit.dim, at : at + fit.dim] = fit.moves().transpose(0, 2, 1)
        at += fit.dim
    return restarting(OOM(operators, initial, coded.symbols, novelty=1 / (len(coded.codes) + 1)), initial)


def restarting(model: OOM, initial: np.ndarray) -> OOM:
    """The model that is in `initial` at the start and after every END."""
    end = np.outer(initial, model.operators[-1].sum(axis=0))
    return replace(model, operators=np.concatenate([model.operators[:-1], [end]]), initial=initial)


class _Search:
    def __init__(self, coded: Coded, seed: int) -> None:
        self.codes, self.random, self.work = coded.codes, np.random.default_rng(seed), 0
        self.sequence = as_sequence(coded.excerpt(SEARCHED))
        begins = np.flatnonzero(coded.codes == START)
        if np.count_nonzero(coded.codes < 0) > len(begins):
            raise InputError("whole strings cannot be learned from with missing or unlisted symbols")
        self.spans = self.random.permutation(np.column_stack([begins + 1, [*begins[1:], len(coded.codes)]]))
        self.longest = int(np.ptp(self.spans, axis=1).max())
        if self.longest > LONGEST + 1:
            raise InputError(f"a whole string may have {LONGEST:,} symbols, not {self.longest - 1:,}")
        sample = self.spans[: max(len(begins) * SEARCHED // len(coded.codes), 8)]
        self.held, self.training = (
            np.split(sample, [len(sample) // 8]) if len(sample) >= 8 else (sample, sample)
        )
        self.batch = max(BATCH, 30 * len(coded.symbols)) * len(begins) // len(coded.codes) + 1

    def candidates(self, dim: int | None) -> list[Candidate]:
        length, symbols = len(self.sequence.codes), len(self.sequence.symbols)
        most = int(max(min(MOST_STATES, np.sqrt(length) / 2 + 8, np.sqrt(600_000 / symbols)), dim or 1))
        words = int(np.clip(2 * np.sqrt(length), 2 * most, 1000))
        rough, size = Spectrum(self.sequence, most // 2 + 1, words).model(most)[0], most
        found: list = []
        for done in range(1, ROUNDS + 1):
            grown = self._trained(Automaton.of(clustered(rough, self.sequence, size, self.random)), 0)
            grown = self._trained(grown.automaton, 100 * grown.unsure)
            before, free = _best(found) if found else None, self._pruned(grown, dim or most)
            found.append(free)
            if before is None or before.automaton.hmm:
                found += self._as_hmm(free, grown, dim or most)
            best = _best(found)
            if self.work > WORK or (before and done > 2 and best.loss >= before.loss - before.doubt(best)):
                break
            rough = best.automaton.fit().model(self.sequence.symbols)
            size = min(best.automaton.dim * 3 // 2 + 16, most)
        return found

    def finished(self, candidate: Candidate, members: int) -> Automaton:
        """After EM has seen all the strings. The members of a mixture share the effort."""
        steps = max(30 * candidate.unsure // members, 6) * min(SEARCHED / len(self.codes), 1)
        return self._converged(candidate.automaton, self.spans, max(round(steps), 2))

    def _as_hmm(self, free: Candidate, grown: Candidate, limit: int) -> list[Candidate]:
        """An HMM has far fewer parameters, but takes longer to find. Give up unless a try comes near."""
        if self._trained(Automaton.of(free.automaton.fit(), hmm=True), 20).loss > 1.06 * free.loss:
            return []
        start = self._shrunk(grown, min(2 * free.automaton.dim + 16, 96), 0).automaton
        hmm = self._trained(Automaton.of(start.fit(), hmm=True), 100)
        return [self._pruned(self._trained(hmm.automaton, 200), limit)] if hmm.loss < 1.02 * free.loss else []

    def _pruned(self, best: Candidate, limit: int) -> Candidate:
        """Drop states, in ever smaller groups, until the hold-out clearly minds. Keep the best on the way."""
        share, last = 1 / 3, best
        while (dim := last.automaton.dim) > 1 and (dim > limit or share > 0.03):
            size = dim - max(int(share * dim), 1)
            rival = self._shrunk(last, max(size, limit) if dim > limit else size, 30 * last.unsure)
            if dim > limit or rival.loss < best.loss + best.doubt(rival) / 3:
                best = last = rival
            elif rival.loss < best.loss + 2 * best.doubt(rival):
                last = rival
            else:
                share = share / 2 if size < dim - 1 else 0
        return self._tuned(best)

    def _shrunk(self, candidate: Candidate, dim: int, steps: int) -> Candidate:
        automaton = candidate.automaton
        if automaton.dim <= dim:
            return candidate
        return self._trained(
            Automaton.of(reduced(automaton.fit(), self.sequence, dim), hmm=automaton.hmm), steps
        )

    def _trained(self, automaton: Automaton, steps: int) -> Candidate:
        """Take `steps` on small batches, which go far, and then take out their noise on ever larger ones."""
        strings = len(self.training)
        for size, rate in [(self.batch, 0.7)] * steps + [(4 * self.batch, 0.4)] * 6 + [(strings, 1)]:
            batch = self.training[self.random.choice(strings, min(size, strings), replace=False)]
            automaton = self._step(automaton, batch, strings, rate if size < strings else 1)
        return self._judged(automaton)

    def _tuned(self, candidate: Candidate) -> Candidate:
        """Without the moves that are chance, and smoothed as much as the hold-out clearly asks for."""
        sparse = self._converged(
            replace(candidate.automaton, discount=0.5), self.training, 2 + 4 * candidate.unsure
        )
        best, *rivals = (self._judged(replace(sparse, smoothing=smoothing)) for smoothing in SMOOTHINGS)
        for rival in rivals:
            best = rival if rival.loss < best.loss - 2 * best.doubt(rival) else best
        return best

    def _converged(self, automaton: Automaton, spans: np.ndarray, steps: int) -> Automaton:
        """Steps on all of `spans`. EM creeps along flat valleys, so each count repeats most of its change."""
        ahead = automaton
        for step in range(steps):
            last, automaton = automaton, self._step(ahead, spans, len(spans), 1)
            momentum = min(step / (step + 2), 0.9)
            ahead = automaton.with_counts(
                now * ((now + 0.01) / (before + 0.01)).clip(0.5, 2) ** momentum
                for now, before in zip(automaton.counts, last.counts, strict=True)
            )
        return automaton

    def _step(self, automaton: Automaton, batch: np.ndarray, strings: int, rate: float) -> Automaton:
        """Replace a share `rate` of the counts by those that the batch suggests for so many strings."""
        new = tuple(kernels.zeros(part.shape, np.float32) for part in automaton.counts)
        self._expect(automaton, batch, new)
        np.multiply(new[2], automaton.chances[2], out=new[2])
        for part, before in zip(new, automaton.counts, strict=True):
            part *= rate * strings / len(batch)
            part += (1 - rate) * before + LEAST
        return automaton.with_counts(new)

    def _judged(self, automaton: Automaton) -> Candidate:
        bits, followed = self._expect(automaton, self.held, tuple(part[:0] for part in automaton.counts))
        return Candidate(automaton, bits, followed > 5)

    def _expect(self, automaton: Automaton, spans: np.ndarray, counts: tuple) -> tuple[np.ndarray, float]:
        """The bits of each string, and the mean number of states that were followed."""
        width, bits, length = automaton.starts.size, np.empty(len(spans)), np.ptp(spans, axis=1).sum()
        trail = kernels.Trail.of(self.longest, width)
        followed = kernels.expect_strings(automaton.chances, counts, self.codes, spans, trail, bits)
        self.work += (followed + 8 * length) * width + 10 * automaton.moves.size
        return bits, followed / length


def _mixture(candidates: list[Candidate]) -> list[Candidate]:
    """The best candidate, and each other that clearly lowers the hold-out's loss, in equal shares."""
    best, *others = sorted(candidates, key=lambda candidate: candidate.loss)
    members = [best]
    for other in others:
        bits = np.log2(len(members) + 1) - np.logaddexp2(np.log2(len(members)) - best.bits, -other.bits)
        mixed = best._replace(bits=bits)
        fits = sum(each.automaton.dim for each in [*members, other]) <= MOST_MIXED
        if fits and mixed.loss < best.loss - max(best.doubt(mixed), 1):
            best, members = mixed, [*members, other]
    return members
