"""scikit-splearn, if installed, on the first problems of `oom_strings`. It is told the number of states."""

import time
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np

from benchmarks.figures import Figure
from benchmarks.oom_sources import machine, problem
from benchmarks.oom_strings import SEEDS

PROBLEMS = 4  # It is slow.


def run() -> Iterator[Figure]:
    if not find_spec("splearn"):
        return
    vars(np).setdefault("float_", np.float64)  # It was written for numpy 1.
    from splearn import Spectral
    from splearn.datasets.data_sample import SplearnArray

    def padded(strings: list[list[int]], symbols: int) -> SplearnArray:
        table = np.full((len(strings), max(map(len, strings))), -1.0)
        for row, string in zip(table, strings, strict=True):
            row[: len(string)] = string
        return SplearnArray(table, nbL=symbols, nbEx=len(strings))

    rows = []
    for seed in SEEDS[:PROBLEMS]:
        task, (symbols, states, _) = problem(seed), machine(seed)[2].shape
        peer = Spectral(states, 3, 3, version="factor", smooth_method="trigram", mode_quiet=True)
        training, began = padded(task.training, symbols), time.process_time()
        peer.fit(training)
        seconds = time.process_time() - began
        rows.append([task.excess(np.real(peer.predict(padded(task.test, symbols)))), seconds])
        yield Figure(f"{task.name}: excess perplexity, %", rows[-1][0], beside=f"{seconds:.1f} s")
    for name, summary in (("Mean", np.mean), ("Worst", np.max)):
        excess, seconds = summary(rows, axis=0)
        yield Figure(f"{name} excess perplexity, %", excess, beside=f"{seconds:.1f} s")
