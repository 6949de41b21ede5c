"""Many short trellises: a made-up tagging task, beside Powell's method and an averaged perceptron."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import minimize

from benchmarks.figures import Figure
from chordpath.ldp import Example, Trellis, total_loss, train, viterbi
from chordpath.ldp.example import pack

SENTENCES, TAGS, WEIGHTS = 300, 17, 10
SEEDS = range(10, 13)
EPOCHS = 10

Sentence = tuple[np.ndarray, np.ndarray]  # Node features and right tags.


def task(seed: int) -> tuple[list[Sentence], np.ndarray]:
    """Seven noisy and correlated clues to each tag, and three features of a pair of tags."""
    random = np.random.default_rng(seed)
    moves, arcs = random.dirichlet(np.full(TAGS, 0.3), TAGS), np.zeros((TAGS, TAGS, WEIGHTS))
    guessed = np.log(moves * random.lognormal(0, 0.7, moves.shape) + 1e-3)
    arcs[..., 7:] = np.stack([guessed, np.eye(TAGS), random.normal(size=moves.shape)], axis=2)
    strength, noise = random.uniform(0, 1.5, 7), random.uniform(0.5, 2, 7)
    mixing, sentences = np.eye(7, WEIGHTS) + np.pad(random.normal(0, 0.3, (7, 7)), ((0, 0), (0, 3))), []
    for length in random.integers(5, 35, SENTENCES):
        tags = [random.integers(TAGS)]
        while len(tags) < length:
            tags.append(random.choice(TAGS, p=moves[tags[-1]]))
        clues = np.eye(TAGS)[tags][..., None] * strength + random.normal(size=(length, TAGS, 7)) * noise
        sentences.append((clues @ mixing, np.array(tags)))
    return sentences, arcs


def perceptron(sentences: list[Sentence], trellises: list[Trellis], arcs: np.ndarray) -> Iterator[np.ndarray]:
    """The averaged weights after each epoch (Collins 2002)."""
    theta, total, random = np.zeros(WEIGHTS), np.zeros(WEIGHTS), np.random.default_rng(0)
    for _ in range(EPOCHS):
        for i in random.permutation(len(sentences)):
            nodes, tags = sentences[i]
            for sign, path in ((1, tags), (-1, viterbi(trellises[i], theta).states)):
                theta += sign * (nodes[np.arange(len(path)), path].sum(0) + arcs[path[:-1], path[1:]].sum(0))
            total += theta
        yield total.copy()


def run() -> Iterator[Figure]:
    rows = np.array([_trial(seed) for seed in SEEDS])
    ours, powell, averaged, reached, whole, packed, plain = rows.T
    for name, losses in (("Powell's", powell), ("the perceptron's at its best epoch", averaged)):
        beside = f"wrong tags {ours.astype(int)} and {losses.astype(int)}"
        yield Figure(f"Our loss over {name}, worst of 3 tasks", max(ours / losses), at_most=1, beside=beside)
    for name, mine, theirs in (
        ("Time to reach Powell's loss, over Powell's on packed examples", reached, packed),
        ("Time of all training, over Powell's on `total_loss`", whole, plain),
    ):
        beside = f"{mine.round(2)} s and {theirs.round(2)} s"
        yield Figure(f"{name}, worst of 3", max(mine / theirs), at_most=0.5, beside=beside)


def _trial(seed: int) -> tuple[float, ...]:
    sentences, arcs = task(seed)
    trellises, start = [Trellis.dense(nodes, arcs) for nodes, _ in sentences], np.ones(WEIGHTS)
    examples = [
        Example(each, 1 - np.eye(TAGS)[tags]) for each, (_, tags) in zip(trellises, sentences, strict=True)
    ]
    train(examples[:3], start, sweeps=1)  # Compiles.
    began = time.process_time()
    ours = train(examples, start, threads=1)
    whole, seconds = time.process_time() - began, []
    for given in (pack(examples), examples):  # With the first, Powell's method gains from our packing too.
        began = time.process_time()
        powell = minimize(partial(total_loss, given), start, method="Powell").fun
        seconds.append(time.process_time() - began)
    averaged = min(total_loss(examples, theta) for theta in perceptron(sentences, trellises, arcs))
    first = next((step.seconds for step in ours.history if step.loss <= powell), np.inf)
    return ours.loss, powell, averaged, whole * first / ours.history[-1].seconds, whole, *seconds
