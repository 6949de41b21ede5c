"""The second training stage: LDP sets a model's weights for a corpus and a loss. Needs no torch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.analyser import calibration_of
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.lattice import Lattice
from chordpath.harmony.losses import Loss, named_loss
from chordpath.harmony.model import Model, Tuning
from chordpath.harmony.training import example_of, fit_weights
from chordpath.ldp import total_loss
from chordpath.music.labelled import LabelledPiece
from chordpath.music.signatures import signature

FOLDS = 3


def adapt(
    model: Model, pieces: Sequence[LabelledPiece], *, loss: str | Loss = "numeral", **options: Any
) -> Model:
    """The model with weights and confidences that suit `pieces`.

    Each style that the model hears in at least three of the pieces gets weights of its own. Weights fitted to
    a few pieces follow their accidents. So each third of the pieces in turn decides when to stop training on
    the rest, and the three results are averaged.

    Parameters
    ----------
    model
        Where to start. Its network is surer of music that it was fitted on, so give it new pieces.
    pieces
        Music with reference labels. The loss on each counts `weight` times.
    loss
        `numeral`, `symmetric_difference`, `FILE.py:FUNCTION`, or a function.
    options
        For `chordpath.ldp.train`, such as `seed` and `threads`.

    Examples
    --------
    >>> adapt(Model.load("full"), pieces).save("mine.model")  # doctest: +SKIP
    """
    if not pieces:
        raise InputError("there are no labelled pieces to adapt the model to")
    cost, by_style = named_loss(loss), defaultdict(list)
    for each in pieces:
        lattice = replace(model.scorer.lattice(each.piece), phrasing=None, sounding=None)
        by_style[lattice.style].append((each, lattice))
    main = max(by_style, key=lambda style: sum(each.piece.end for each, _ in by_style[style]))
    tunings, histories = {style: model.tuning(style) for style in model.styles}, {}
    for style, members in by_style.items():
        if style == main or len(members) >= FOLDS:
            tunings[style], histories[style] = _tuned(
                model, members, model.tuning(style).weights, cost, options
            )
    adapted = {
        "pieces": [each.name for each in pieces],
        "loss": loss if isinstance(loss, str) else "custom",
        "seed": options.get("seed", 0),
        "loss_by_step": histories[main],
    }
    adapted_on = model.adapted_on | {each.name: signature(each.piece) for each in pieces}
    return Model(model.scorer, *tunings.pop(main), model.card | {"adapted": adapted}, tunings, adapted_on)


def _tuned(
    model: Model,
    members: list[tuple[LabelledPiece, Lattice]],
    start: np.ndarray,
    cost: Loss,
    options: dict[str, Any],
) -> tuple[Tuning, list[list[float]]]:
    """The tuning for one style's pieces, and the loss at each step of each run."""
    every = [example_of(lattice, each.spans, cost, each.weight) for each, lattice in members]
    if isinstance(model.scorer, NetworkScorer):
        # Each frame's likeliest label, a little smoothed, makes few errors, and LDP is slow to find it.
        likeliest = (
            np.isin(model.scorer.feature_names, "label_probability") + model.scorer.likelihood_weights / 20
        )
        start = min(start, likeliest, key=lambda theta: total_loss(every, theta))
    folds = [every[fold::FOLDS] for fold in range(FOLDS)] if len(every) >= FOLDS else [[]]
    runs = [
        fit_weights(
            model.scorer, [each for each in every if each not in fold], start, validation=fold, **options
        )
        for fold in folds
    ]
    weights = min(
        start, np.mean([run.theta for run in runs], axis=0), key=lambda theta: total_loss(every, theta)
    )
    calibration = calibration_of([each for each, _ in members], (lattice for _, lattice in members), weights)
    return Tuning(weights, calibration), [[round(step.loss, 3) for step in run.history] for run in runs]
