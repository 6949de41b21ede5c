"""Whole strings from random machines, and an input-output OOM of a POMDP."""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure
from benchmarks.oom_sources import episode, machine, pomdp_error, problem
from chordpath.oom import END, OOM, learn, learn_input_output
from chordpath.oom.automaton import LANES, Automaton, Trainer, mean
from chordpath.oom.em import Fit
from chordpath.oom.strings import MOST_STATES, mixed, spans_of
from chordpath.oom.symbols import encode_strings

SEEDS = range(100, 120)  # The learner was tuned on seeds below 100.
STOP = -1


def run() -> Iterator[Figure]:
    with threadpool_limits(1):
        yield from input_output()
        yield from whole_strings()


def input_output() -> Iterator[Figure]:
    lengths = [10**3, 10**4, 10**5, 10**6]
    errors = [
        np.median([pomdp_error(learn_input_output(episode(length, seed), 3)) for seed in range(10, 15)])
        for length in lengths
    ]
    slope, beside = (
        np.polyfit(np.log(lengths), np.log(errors), 1)[0],
        f"{np.round(errors, 4)} at 1e3 to 1e6 pairs",
    )
    yield Figure("Error on a POMDP: power of the length", slope, -0.6, -0.4, beside)


def whole_strings() -> Iterator[Figure]:
    learn(["abc", "ab"] * 20, whole=True), learn("abcab" * 50)  # Compiles.
    for dim in range(LANES, MOST_STATES + 1, LANES):  # So does each width of the kernel.
        blank = Automaton.of(Fit(np.ones((2, dim, dim)), np.ones(dim)))
        Trainer(np.ones(1, np.int16), np.random.default_rng(0)).bits(blank, np.array([[0, 1]]))
    rows = []
    for seed in SEEDS:
        task, began = problem(seed), time.process_time()
        whole, between = learn(task.training, whole=True), time.process_time()
        by_hand, ended = learn([[*string, STOP] for string in task.training]), time.process_time()
        models = (whole, []), (by_hand, [STOP]), (_told(seed, task.training), [])
        excess = [task.excess([model.probability(each + end) for each in task.test]) for model, end in models]
        rows.append([*excess, between - began, ended - between])
        beside = f"dimension {whole.dim}; " + _BESIDE.format(*rows[-1][1:])
        yield Figure(f"{task.name}: excess perplexity, %", excess[0], beside=beside)
    for name, row, target in (("Mean", np.mean(rows, axis=0), 0.08), ("Worst", np.max(rows, axis=0), 0.5)):
        yield Figure(f"{name} excess perplexity, %", row[0], at_most=target, beside=_BESIDE.format(*row[1:]))
    *_, ours, theirs = np.sum(rows, axis=0)
    yield Figure("Time, over that with an end symbol added by hand", ours / theirs, at_most=1)


_BESIDE = "with an end symbol by hand {:.3f}, told the machine's arcs {:.3f}; {:.1f} s, by hand {:.1f} s"


class _Told(Automaton):
    """A count of zero stays zero."""

    @cached_property
    def chances(self) -> tuple[np.ndarray, ...]:
        parts = [(counts + 0.3) * (counts > 1e-8) for counts in self.counts]
        starts, emissions, moves = (counts + 1e-20 for counts in parts)
        return starts / starts.sum(), emissions / emissions.sum(axis=0), moves / moves.sum(2, keepdims=True)


def _told(seed: int, strings: list[list[int]]) -> OOM:
    """What the sample allows: EM that starts from the true machine, and has only its arcs to weigh."""
    name, starts, moves, stops = machine(seed)
    coded = encode_strings(strings, (*range(len(moves)), END))
    true = Automaton.of(
        Fit(1e4 * np.concatenate([moves, [np.outer(stops, starts)]]), starts), hmm="HMM" in name
    )
    spans, trainer = spans_of(coded), Trainer(coded.codes, np.random.default_rng(0))
    steps = trainer.steps(_Told(*true.counts, true.dim), spans, len(coded.codes))
    return mixed([mean(islice(steps, 30, 40))], coded)
