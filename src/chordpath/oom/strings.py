"""Learn the distribution of whole strings: a probabilistic automaton whose last symbol is END.

As for sequences, EM starts with too many states, from the clusters of a rough model's predictions, and the
spare ones are dropped. The result then serves as the rough model of another round. The strings seldom
settle which of these automata is right, and then a mixture of them predicts better than any one.
On a small sample, noisy steps then wander on to automata that EM would not reach, and those join the mixture.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.oom.automaton import Automaton, Trainer, mean
from chordpath.oom.holdout import is_clear
from chordpath.oom.model import OOM
from chordpath.oom.resizing import clustered, reduced
from chordpath.oom.spectral import Spectrum
from chordpath.oom.symbols import CUT, START, Coded

LONGEST = 100_000  # Symbols in one string.
SEARCHED = 500_000  # Choices are made on about this many symbols at most.
FIRST_STATES, MOST_STATES, MOST_MIXED = 80, 144, 256
BATCH = 20_000  # Symbols in a step of the search.
STRETCH = 40  # Steps between two looks at the hold-out.
ROUNDS = 5
SHAKEN_PARTS = 24  # With batches of this share of a sample, the noise finds moves and kills few true ones.
WORK = 6e10  # No round begins after this many multiplications, which take a few seconds.


class Candidate(NamedTuple):
    automaton: Automaton
    bits: np.ndarray  # Of each held-out string.

    @property
    def loss(self) -> float:
        return float(self.bits.sum())

    def clearly_beats(self, other: Candidate, errors: float = 1) -> bool:
        """By more than a bit and so many standard errors."""
        return is_clear(other.bits - self.bits, 1, errors)


def _best(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.loss)


def as_sequence(coded: Coded) -> Coded:
    """The strings as one sequence, parted by END alone."""
    return Coded(np.append(np.int16(CUT), coded.codes[coded.codes != START]), coded.symbols)


def spans_of(coded: Coded) -> np.ndarray:
    """[string, (begin, end)] in the codes."""
    begins = np.flatnonzero(coded.codes == START)
    if np.count_nonzero(coded.codes < 0) > len(begins):
        raise InputError("whole strings cannot be learned from with missing or unlisted symbols")
    spans = np.column_stack([begins + 1, [*begins[1:], len(coded.codes)]])
    if (longest := np.diff(spans).max() - 1) > LONGEST:
        raise InputError(f"a whole string may have {LONGEST:,} symbols, not {longest:,}")
    return spans


def learn_strings(coded: Coded, dim: int | None, seed: int) -> OOM:
    search = _Search(coded, seed)
    candidates = search.candidates(dim)
    members = [_best(c for c in candidates if c.automaton.dim <= dim)] if dim else _mixture(candidates)[0]
    return mixed([search.finished(member.automaton) for member in members], coded)


def mixed(automata: list[Automaton], coded: Coded) -> OOM:
    """The model in which each string comes from one of the automata, all as likely."""
    parts = [automaton.fit() for automaton in automata]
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
        self.random = np.random.default_rng(seed)
        self.trainer, self.sequence = Trainer(coded.codes, self.random), as_sequence(coded.excerpt(SEARCHED))
        self.spans = self.random.permutation(spans_of(coded))
        sample = self.spans[: max(len(self.spans) * SEARCHED // len(coded.codes), 8)]
        self.held, self.training = np.split(sample, [len(sample) // 8]) if len(sample) >= 8 else [sample] * 2

    def candidates(self, dim: int | None) -> list[Candidate]:
        length, symbols = len(self.sequence.codes), self.sequence.symbols
        most = int(max(min(MOST_STATES, np.sqrt(length) / 2 + 8, np.sqrt(600_000 / len(symbols))), dim or 1))
        words, limit = int(np.clip(2 * np.sqrt(length), 2 * most, 1000)), dim or most
        rough = Spectrum(self.sequence, most // 2 + 1, words).model(most)[0]
        start = clustered(rough, self.sequence, min(max(FIRST_STATES, dim or 1), most), self.random)
        free = self._trained(Automaton.of(start), 1)
        # An HMM has far fewer parameters. If it suits the strings, it is soon about as good.
        hmm = self._trained(Automaton.of(free.automaton.fit(), hmm=True), 2)
        starts = [free] * (not hmm.clearly_beats(free, 2)) + [hmm] * (hmm.loss < 1.002 * free.loss)
        found = [each for start in starts for each in self._developed(start.automaton, limit)]
        for _ in range(ROUNDS):
            if self.trainer.work > WORK:
                break
            best, before = _best(found).automaton, _mixture(found)[1]
            size = min(2 * found[-1].automaton.dim + 8, most)
            start = clustered(best.fit().model(symbols), self.sequence, size, self.random)
            found += self._developed(Automaton.of(start, hmm=best.hmm), limit)
            if not _mixture(found)[1].clearly_beats(before):
                break
        kind = _best(found).automaton.hmm
        first = next(c.automaton for c in found if c.automaton.hmm == kind and c.automaton.dim <= limit)
        return found + self._shaken(first)

    def finished(self, automaton: Automaton) -> Automaton:
        """After it has seen all the strings. Without a discount, many more steps would only overfit."""
        return self._settled(automaton, self.spans, 48 if automaton.discount else 18)

    def _developed(self, automaton: Automaton, limit: int) -> list[Candidate]:
        """The trained automaton, unless most of its states are spare, and the same without those that are."""
        grown = self._tuned(self._trained(automaton, 10))
        pruned = self._pruned(grown, limit)
        if pruned is grown:
            return [grown]
        pruned = pruned if pruned.automaton.discount else self._tuned(pruned)
        spare = pruned.loss < grown.loss and 2 * pruned.automaton.dim < grown.automaton.dim
        return [pruned] if spare else [grown, pruned]

    def _shaken(self, automaton: Automaton) -> list[Candidate]:
        """Two places on a walk of noisy steps with little smoothing, which lasts while the hold-out gains."""
        batch = np.diff(self.training).sum() // SHAKEN_PARTS
        if not BATCH / 20 < batch < BATCH * 2 / 3:  # A larger sample's search has had as much noise.
            return []
        steps = self.trainer.steps(replace(automaton, discount=0, smoothing=0.17), self.training, batch)
        walk: list[Candidate] = []
        while len(walk) < 3 or (len(walk) < 9 and walk[-1].loss < walk[-3].loss - 3):
            walk.append(self._judged(replace(mean(islice(steps, 3 * STRETCH)), smoothing=0.5)))
        return [walk[-3], walk[-1]]

    def _tuned(self, candidate: Candidate) -> Candidate:
        """Without the moves that are chance, unless the hold-out would rather have them smoothed."""
        sparse = self._calmed(replace(candidate.automaton, discount=1, smoothing=0.4), 18)
        plain = _best([candidate, self._judged(replace(candidate.automaton, smoothing=2.5))])
        return plain if plain.clearly_beats(sparse) else sparse

    def _pruned(self, best: Candidate, limit: int) -> Candidate:
        """Drop states, in ever smaller groups, until the hold-out clearly minds."""
        share, last = 1 / 3, best
        while (dim := last.automaton.dim) > 1 and (dim > limit or share > 0.03):
            size = dim - max(int(share * dim), 1)
            fit = reduced(last.automaton.fit(), self.sequence, max(size, limit) if dim > limit else size)
            rival = self._calmed(last.automaton.resized(fit), 12)
            if dim > limit or not best.clearly_beats(rival):
                best = last = rival
            elif not best.clearly_beats(rival, 3):
                last = rival
            else:
                share = share / 2 if size < dim - 1 else 0
        return best

    def _calmed(self, automaton: Automaton, steps: int) -> Candidate:
        return self._judged(self._settled(automaton, self.training, steps))

    def _settled(self, automaton: Automaton, spans: np.ndarray, steps: int) -> Automaton:
        """After steps on large batches, whose little noise neither blurs nor kills rare moves."""
        batch = max(3 * BATCH, np.diff(spans).sum() // 16)
        return mean(islice(self.trainer.steps(automaton, spans, batch), steps // 3, steps))

    def _trained(self, automaton: Automaton, stretches: int) -> Candidate:
        """Train for as long as the hold-out gains from a stretch of steps."""
        steps = self.trainer.steps(automaton, self.training, BATCH)
        best = self._judged(mean(islice(steps, STRETCH // 4, STRETCH)))
        for _ in range(stretches - 1):
            last, best = best, self._judged(mean(islice(steps, STRETCH)))
            if not best.clearly_beats(last, 0.3):
                return _best([last, best])
        return best

    def _judged(self, automaton: Automaton) -> Candidate:
        return Candidate(automaton, self.trainer.bits(automaton, self.held))


def _mixture(candidates: list[Candidate]) -> tuple[list[Candidate], Candidate]:
    """The best candidate and the others that it is mixed with in equal shares, and the mixture's bits.

    A hold-out is too small to show most of what mixing gains, so a doubt goes in favour of mixing.
    """
    best, *others = sorted(candidates, key=lambda candidate: candidate.loss)
    members = [best]
    for other in others:
        bits = np.log2(len(members) + 1) - np.logaddexp2(np.log2(len(members)) - best.bits, -other.bits)
        both = best._replace(bits=bits)
        fits = sum(each.automaton.dim for each in [*members, other]) <= MOST_MIXED
        if fits and both.clearly_beats(best, -0.5):
            best, members = both, [*members, other]
    return members, best
