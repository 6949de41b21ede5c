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


def example_of(lattice: Lattice, spans: Sequence[Span], loss: Loss) -> Example:
    return Example(lattice.trellis, node_loss(lattice, spans, loss))


def examples(
    scorer: Scorer, pieces: Iterable[LabelledPiece], loss: str | Loss = "numeral", level: Level | None = None
) -> list[Example]:
    """Each piece's trellis with the loss of its nodes."""
    cost = named_loss(loss)
    return [example_of(scorer.lattice(each.piece, level=level), each.spans, cost) for each in pieces]


def fit_weights(
    scorer: Scorer,
    pieces: Iterable[LabelledPiece],
    start: np.ndarray,
    *,
    loss: str | Loss = "numeral",
    level: Level | None = None,
    validation: Iterable[LabelledPiece] = (),
    **options: Any,
) -> Training:
    """Lower the pieces' total `loss` from the weights `start`. `options` go to `chordpath.ldp.train`."""
    cost = named_loss(loss)
    training, held_out = (examples(scorer, part, cost, level) for part in (pieces, validation))
    if not training:
        raise InputError("there are no labelled pieces to train on")
    return train(training, start, validation=held_out, **options)
