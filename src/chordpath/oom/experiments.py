"""Experiments on sources whose OOM is known. Each yields the rows of a table."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from chordpath.oom import sources
from chordpath.oom.algebra import minimise, word_probabilities
from chordpath.oom.baselines import NGram, baum_welch
from chordpath.oom.counting import OnlineLearner
from chordpath.oom.learning import learn
from chordpath.oom.model import OOM
from chordpath.oom.symbols import Coded, encode

Row = dict[str, Any]
TEST_LENGTH = 50_000
TEST_SEED = 2**31


def source_of(kind: str, **settings: Any) -> OOM:
    makers: Mapping[str, Any] = {
        "paper": sources.paper_example,
        "clock": sources.probability_clock,
        "hmm": sources.random_hmm,
        "random": sources.random_oom,
        "file": OOM.load,
    }
    return makers[kind](**settings)


def convergence(source: OOM, lengths: Sequence[int], seeds: int) -> Iterator[Row]:
    """The counting learner's error: the total variation between the distributions of long words."""
    word_length, dim = max(int(np.log(5000) / np.log(max(len(source.symbols), 2))), 1), minimise(source).dim
    truth = word_probabilities(source, word_length)
    for length, seed in product(lengths, range(seeds)):
        model = learn(_sample(source, length, seed), dim, method="counting")
        error = np.abs(word_probabilities(model, word_length) - truth).sum() / 2
        yield {"length": length, "seed": seed, "error": error}


def comparison(source: OOM, learners: Sequence[str], lengths: Sequence[int], seeds: int) -> Iterator[Row]:
    """Each learner's CPU time, and its loss above the source's own in bits a symbol on fresh symbols."""
    test, dim = _sample(source, TEST_LENGTH, TEST_SEED), minimise(source).dim
    entropy = source.log_loss(test)
    for learner in learners:
        _fit(learner, _sample(source, 200, 0), dim, 0)  # Imports and compilation are not timed.
        for length, seed in product(lengths, range(seeds)):
            training, start = _sample(source, length, seed), time.process_time()
            model = _fit(learner, training, dim, seed)
            seconds = time.process_time() - start
            loss = model.log_loss(test)
            yield {
                "learner": learner,
                "length": length,
                "seed": seed,
                "excess_millibits": 1000 * (loss - entropy),
                "seconds": seconds,
            }


def tracking(length: int, half_lives: Sequence[float], seeds: int) -> Iterator[Row]:
    """Online learners' excess loss on each next stretch as one source gives way to another after `length`."""
    first, second, stretches = sources.random_oom(3, 3, seed=2), sources.random_oom(3, 3, seed=3), 25
    for half_life, seed in product([*half_lives, np.inf], range(seeds)):
        learner, seen = OnlineLearner(first.symbols, first.dim, half_life=half_life), 0
        for source in (first, second):
            for stretch in np.array_split(source.sample(length, seed), stretches):
                if seen:
                    excess = learner.model().log_loss(stretch) - source.log_loss(stretch)
                    yield {
                        "half_life": half_life,
                        "seed": seed,
                        "position": seen,
                        "excess_millibits": 1000 * excess,
                    }
                learner.update(stretch)
                seen += len(stretch)


def dimensions(symbols: int, dims: Sequence[int], lengths: Sequence[int], seeds: int) -> Iterator[Row]:
    """The default learner's estimate of the dimension, on a new random source for each seed."""
    for dim, length, seed in product(dims, lengths, range(seeds)):
        source = sources.random_oom(symbols, dim, seed)
        estimate = learn(source.sample(length, seed)).dim
        yield {"dim": minimise(source).dim, "length": length, "seed": seed, "estimate": estimate}


def _sample(source: OOM, length: int, seed: int) -> Coded:
    return encode(source.sample(length, seed), source.symbols)


def _fit(learner: str, training: Coded, dim: int, seed: int) -> OOM | NGram:
    if learner == "ngram":
        return NGram.fit(training)
    if learner == "baum_welch":
        return baum_welch(training, dim, seed)
    return learn(training, dim, method=learner, seed=seed)
