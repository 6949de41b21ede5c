"""Train the paper's model on AN/training, beside scipy's searches on the same loss from the same start.

A peer starts again from its own result while that helps, for up to ten times our CPU time. This is the
slowest benchmark: the peers can take half an hour.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from scipy.optimize import minimize

from benchmarks.figures import Figure
from benchmarks.ldp import pieces
from chordpath.harmony.paper import PaperScorer
from chordpath.harmony.paper.training import examples_of
from chordpath.harmony.paper.weights import random_weights
from chordpath.ldp import total_loss, train


def run() -> Iterator[Figure]:
    examples = examples_of(PaperScorer(), pieces("dilemmadata", "dilemmadata", "AN/training/"))
    start = random_weights(0)
    train(examples[:1], start, sweeps=1)  # Compiles.
    began, cpu_began = time.perf_counter(), time.process_time()
    result = train(examples, start, threads=2)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu_began
    beats = sum(example.trellis.levels for example in examples)
    beside = f"{cpu:.0f} CPU s; {beats:,} beats; loss {result.history[0].loss:,.0f} to {result.loss:,.0f}"
    yield Figure("Seconds to train on AN/training, two threads", seconds, at_most=180, beside=beside)

    for method in ("Nelder-Mead", "Powell"):
        loss, used = _search(lambda theta: total_loss(examples, theta), start, method, 10 * cpu)
        beside = f"{result.loss:,.0f}; {method} {loss:,.0f} after {used:.0f} of {10 * cpu:.0f} CPU s"
        yield Figure(f"Our loss over {method}'s", result.loss / loss, at_most=1, beside=beside)


def _search(loss_at: Callable, start: np.ndarray, method: str, seconds: float) -> tuple[float, float]:
    """The least loss found, and the CPU time taken."""
    began, losses = time.process_time(), [np.inf]

    def timed(theta: np.ndarray) -> float:
        if time.process_time() - began > seconds:
            raise TimeoutError
        losses.append(loss_at(theta))
        return losses[-1]

    with suppress(TimeoutError):
        before = None
        while min(losses) != before:
            before, start = min(losses), minimize(timed, start / np.linalg.norm(start), method=method).x
    return min(losses), time.process_time() - began
