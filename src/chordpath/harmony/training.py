"""Set a scorer's weights by Linear Dynamic Programming, on the loss that matters."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.lattice import Lattice, Level, Scorer
from chordpath.harmony.losses import Loss, named_loss, node_loss
from chordpath.ldp import Example, Training, train
from chordpath.music.label import Span
from chordpath.music.labelled import LabelledPiece


def example_of(lattice: Lattice, spans: Sequence[Span], loss: Loss, weight: float = 1) -> Example:
    return Example(lattice.trellis, weight * node_loss(lattice, spans, loss))


def examples(
    scorer: Scorer,
    pieces: Iterable[LabelledPiece | Example],
    loss: str | Loss = "numeral",
    level: Level | None = None,
) -> list[Example]:
    """Each piece's trellis with the loss of its nodes. One that is an example already stays as it is."""
    cost = named_loss(loss)
    return [
        each
        if isinstance(each, Example)
        else example_of(scorer.lattice(each.piece, level=level), each.spans, cost)
        for each in pieces
    ]


def fit_weights(
    scorer: Scorer,
    pieces: Iterable[LabelledPiece | Example],
    start: np.ndarray,
    *,
    loss: str | Loss = "numeral",
    level: Level | None = None,
    validation: Iterable[LabelledPiece | Example] = (),
    **options: Any,
) -> Training:
    """Lower the pieces' total loss by LDP. `adapt` and `train_paper` both do their work through this.

    Parameters
    ----------
    scorer
        What gives the features: a model's `scorer`.
    start
        Shape (features,), the weights to start from.
    loss
        `numeral`, `symmetric_difference`, `FILE.py:FUNCTION`, or a function.
    validation
        Pieces that tell when to stop.
    options
        For `chordpath.ldp.train`, whose result this returns. Its `theta` is the new weights.

    Examples
    --------
    >>> theta = fit_weights(model.scorer, pieces, model.weights).theta  # doctest: +SKIP
    """
    cost = named_loss(loss)
    training, held_out = (examples(scorer, part, cost, level) for part in (pieces, validation))
    if not training:
        raise InputError("there are no labelled pieces to train on")
    return train(training, start, validation=held_out, **options)
