"""Train the paper's model from stored features and a random start."""

from collections.abc import Iterable
from typing import Any

from chordpath.files import InputError
from chordpath.harmony.losses import Loss, named_loss
from chordpath.harmony.paper.features import Features
from chordpath.harmony.paper.scorer import PaperScorer
from chordpath.harmony.paper.weights import random_weights
from chordpath.harmony.training import example_of
from chordpath.ldp import Example, Training, train

PAPERS_LOSS = "symmetric_difference"


def examples_of(
    scorer: PaperScorer, pieces: Iterable[Features], loss: str | Loss = PAPERS_LOSS
) -> list[Example]:
    cost = named_loss(loss)
    return [example_of(scorer.lattice_of(piece.bounds, piece.counts), piece.spans, cost) for piece in pieces]


def train_paper(
    scorer: PaperScorer,
    pieces: Iterable[Features],
    *,
    seed: int = 0,
    loss: str | Loss = PAPERS_LOSS,
    **options: Any,
) -> Training:
    """Start from `random_weights(seed)`. `options` are those of `chordpath.ldp.train`."""
    examples = examples_of(scorer, pieces, loss)
    if not examples:
        raise InputError("there are no labelled pieces to train on")
    return train(examples, random_weights(seed), seed=seed, **options)
