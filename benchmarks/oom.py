"""OOM learning, scoring and sampling, beside hmmlearn."""

import json
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.figures import Figure, cpu_seconds, where_present
from chordpath.oom import OOM, from_hmm, learn
from chordpath.oom.experiments import convergence
from chordpath.oom.sources import paper_example, probability_clock, random_oom
from chordpath.report.oom_sources import convergence_slope

LENGTH = 100_000
TARGETS = {
    "CLOCK": 0.001,
    "HMM8_7": 0.004,
    "RANDOM4_7": 0.0035,
    "RANDOM27_7": 0.026,
    "RANDOM4_32": 0.038,
    "RANDOM27_32": 0.06,
}
STREAM = """
import json, re, sys, time
from chordpath.oom import OOM, learn
source, millions = OOM.load(sys.argv[1]), int(sys.argv[2])
learn(source.sample(3000), source.dim)
drawing = 0
def chunks():
    global drawing
    for seed in range(millions):
        start = time.process_time()
        chunk = source.sample(1_000_000, seed)
        drawing += time.process_time() - start
        yield chunk
start = time.process_time()
model = learn(chunks(), source.dim)
seconds = time.process_time() - start - drawing
test = source.sample(1_000_000, 10**6)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([seconds, peak, model.log_loss(test) - source.log_loss(test)]))
"""


def loaded(name: str) -> Iterator[tuple[str, OOM]]:
    yield name, OOM.load(data.folder(f"oom/{name}.json"))


def run() -> Iterator[Figure]:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    sources = dict(pair for name in TARGETS for pair in where_present(loaded(name)))
    with threadpool_limits(1):
        yield from accuracy(sources)
        yield from rates()
        yield from speed(sources)
        yield from scale(data.folder("oom/RANDOM4_7.json"))
        yield from command(sources["RANDOM4_7"])


def excess(model: OOM, source: OOM) -> float:
    test = source.sample(LENGTH, seed=1000)
    return model.log_loss(test) - source.log_loss(test)


def accuracy(sources: dict[str, OOM]) -> Iterator[Figure]:
    for (name, source), given in product(sources.items(), (True, False)):
        models = [
            learn(source.sample(LENGTH, seed), source.dim if given else None) for seed in range(101, 106)
        ]
        losses = [excess(model, source) for model in models]
        dims = "" if given else f"; dimensions {', '.join(str(model.dim) for model in models)}"
        yield Figure(
            f"{name}, dimension {'given' if given else 'estimated'}: excess bits a symbol",
            np.median(losses),
            at_most=TARGETS[name] * (1 if given else 1.5),
            beside=f"5 seeds, worst {max(losses):.4f}{dims}",
        )


def rates() -> Iterator[Figure]:
    sources = {
        "the paper's HMM": paper_example(),
        "a clock": probability_clock(),
        "a random OOM": random_oom(4, 7),
    }
    for name, source in sources.items():
        slope = convergence_slope(pd.DataFrame(convergence(source, [10**3, 10**4, 10**5, 10**6], 9)))
        yield Figure(
            f"Counting error on {name}: power of the length", slope, -0.6, -0.4, "1e3 to 1e6 symbols"
        )


def fit_hmmlearn(sequence: np.ndarray, dim: int) -> CategoricalHMM:
    """hmmlearn's faster implementation, run until it gains under 1e-6 nats a symbol, or 200 times."""
    settings = {"implementation": "scaling", "n_iter": 200, "tol": 1e-6 * len(sequence), "random_state": 0}
    return CategoricalHMM(dim, **settings).fit(sequence[:, None])


def hmmlearn_as_oom(fitted: CategoricalHMM, symbols: tuple) -> OOM:
    """The fitted HMM in its stationary state, with a trace of every move so that nothing is impossible."""
    rows = [m + 1e-9 for m in (fitted.transmat_, fitted.emissionprob_)]
    return from_hmm(*(m / m.sum(axis=1, keepdims=True) for m in rows), symbols=symbols)


def speed(sources: dict[str, OOM]) -> Iterator[Figure]:
    seconds = {"hmmlearn": 0.0, "best": 0.0, "spectral": 0.0}
    for name, source in sources.items():
        sequence, start = source.sample(LENGTH, seed=101), time.process_time()
        peer = fit_hmmlearn(sequence, source.dim)
        seconds["hmmlearn"] += (theirs := time.process_time() - start)
        for method in ("spectral", "best"):
            seconds[method] += (ours := cpu_seconds(partial(learn, sequence, source.dim, method=method), 2))
        model = learn(sequence, source.dim)
        losses = (
            f"{excess(model, source):.4f} and {excess(hmmlearn_as_oom(peer, source.symbols), source):.4f}"
        )
        beside = f"{ours:.2f} s and {theirs:.1f} s; excess bits {losses}"
        yield Figure(f"{name}: learning, times as fast as hmmlearn", theirs / ours, beside=beside)
        if source.dim in (7, 32):
            yield from _use(name, model, peer, sequence)
            yield _decoding(name, peer, sequence)
    for method, title, target in (("best", "Default", 40), ("spectral", "Spectral", 500)):
        ratio, beside = (
            seconds["hmmlearn"] / seconds[method],
            f"{seconds[method]:.3f} s and {seconds['hmmlearn']:.0f} s",
        )
        yield Figure(
            f"{title} learner on all {len(sources)}, times as fast as hmmlearn", ratio, target, beside=beside
        )


def _use(name: str, model: OOM, peer: object, sequence: np.ndarray) -> Iterator[Figure]:
    tasks = {
        "scoring": (partial(model.log_loss, sequence), partial(peer.score, sequence[:, None]), 8),
        "sampling": (partial(model.sample, LENGTH), partial(peer.sample, LENGTH), 40),
    }
    for task, (our_way, their_way, target) in tasks.items():
        ours, theirs = cpu_seconds(our_way, 5), cpu_seconds(their_way, 3)
        beside = f"{ours / LENGTH * 1e9:.1f} ns and {theirs / LENGTH * 1e9:,.0f} ns a symbol"
        yield Figure(f"{name}: {task}, times as fast as hmmlearn", theirs / ours, target, beside=beside)


def _decoding(name: str, peer: CategoricalHMM, sequence: np.ndarray) -> Figure:
    model = from_hmm(peer.transmat_, peer.emissionprob_, peer.startprob_)
    ours, theirs = partial(model.hidden_path, sequence), partial(peer.predict, sequence[:, None])
    beside = f"{np.mean(ours() == theirs()):.1%} of the states agree"
    ratio = cpu_seconds(theirs, 3) / cpu_seconds(ours, 3)
    return Figure(f"{name}: the hidden path, times as fast as hmmlearn", ratio, 2, beside=beside)


def scale(source: Path) -> Iterator[Figure]:
    (short, _, _), (long, peak, loss) = (
        json.loads(subprocess.check_output([sys.executable, "-c", STREAM, source, millions]))
        for millions in ("10", "100")
    )
    beside = f"{long:.1f} s and {short:.1f} s"
    yield Figure(
        "Learning from 100 million symbols over 10 million: time", long / short, at_most=11, beside=beside
    )
    yield Figure(
        "Learning from 100 million symbols: peak MB", peak, at_most=1000, beside=f"excess bits {loss:.6f}"
    )


def command(source: OOM) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for length in (100_000, 10_000_000):
            (text := Path(folder, "sequence.txt")).write_text(
                " ".join(map(str, source.sample(length).tolist()))
            )
            fit = [sys.executable, "-m", "chordpath", "oom", "fit", text, "--out", Path(folder, "model.json")]
            yield Figure(
                f"`chordpath oom fit`, {length:,} words: seconds",
                cpu_seconds(partial(subprocess.check_output, fit)),
            )
