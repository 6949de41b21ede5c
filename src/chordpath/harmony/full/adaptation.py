"""The second training stage: LDP sets a model's weights for a corpus and a loss. Needs no torch."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.analyser import calibrated
from chordpath.harmony.losses import Loss, named_loss, node_loss
from chordpath.harmony.model import Model
from chordpath.ldp import Example, total_loss, train
from chordpath.music.labelled import LabelledPiece

FOLDS = 3
EMPHASIS = 2


def adapt(
    model: Model,
    pieces: Sequence[LabelledPiece],
    *,
    loss: str | Loss = "numeral",
    favour: Sequence[str] = (),
    **options: Any,
) -> Model:
    """The model with weights and confidences that suit `pieces`. `options` go to `chordpath.ldp.train`.

    The loss counts `EMPHASIS` times on pieces whose names match a pattern in `favour`.

    Weights fitted to a few pieces follow their accidents. So each third of the pieces in turn decides when to
    stop training on the rest, and the three results are averaged.

    The network is surer of music that it was fitted on than of any other, so give it new pieces.
    """
    if not pieces:
        raise InputError("there are no labelled pieces to adapt the model to")
    cost, every = named_loss(loss), []
    for each in pieces:
        lattice = model.scorer.lattice(each.piece)
        emphasis = EMPHASIS if any(fnmatchcase(each.name, pattern) for pattern in favour) else 1
        every.append(Example(lattice.trellis, emphasis * node_loss(lattice, each.spans, cost)))
    folds = [every[fold::FOLDS] for fold in range(FOLDS)] if len(every) >= FOLDS else [[]]
    runs = [
        train([each for each in every if each not in fold], model.weights, validation=fold, **options)
        for fold in folds
    ]
    averaged = np.mean([run.theta for run in runs], axis=0)
    weights = min(model.weights, averaged, key=lambda theta: total_loss(every, theta))
    adapted = {
        "pieces": [labelled.name for labelled in pieces],
        "loss": loss if isinstance(loss, str) else "custom",
        "seed": options.get("seed", 0),
        "loss_by_step": [[round(step.loss, 3) for step in run.history] for run in runs],
    }
    return calibrated(replace(model, weights=weights, card=model.card | {"adapted": adapted}), pieces)
