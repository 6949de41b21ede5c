"""The second training stage: LDP sets a model's weights for a corpus and a loss. Needs no torch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chordpath.harmony.analyser import calibrated
from chordpath.harmony.losses import Loss
from chordpath.harmony.model import Model
from chordpath.harmony.training import fit_weights
from chordpath.music.labelled import LabelledPiece


def adapt(
    model: Model,
    pieces: Sequence[LabelledPiece],
    *,
    loss: str | Loss = "numeral",
    seed: int = 0,
    **options: Any,
) -> Model:
    """The model with weights and confidences that suit `pieces`. `options` are those of `chordpath.ldp.train`.

    The network is surer of music that it was fitted on than it should be of any other, so give it new pieces.
    """
    training = fit_weights(model.scorer, pieces, model.weights, loss=loss, seed=seed, **options)
    adapted = {
        "pieces": [labelled.name for labelled in pieces],
        "loss": loss if isinstance(loss, str) else "custom",
        "seed": seed,
        "loss_by_step": [round(step.loss, 3) for step in training.history],
    }
    return calibrated(replace(model, weights=training.theta, card=model.card | {"adapted": adapted}), pieces)
