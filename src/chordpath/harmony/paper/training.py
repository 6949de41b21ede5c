"""Train the paper's model from a random start, and repeat the paper's experiment.

The experiment trains on the measures of one piece and tests on those of others. As in the paper, a measure
has one triad, and every measure counts alike. The small label set of a piece is the labels in its own
reference, in testing too. The large one is every key's triads.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from chordpath.files import InputError
from chordpath.harmony.losses import Loss, chord_difference, scale_difference
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.paper.features import Counts, Features, extract
from chordpath.harmony.paper.scorer import PaperScorer, as_triad, label_set
from chordpath.harmony.paper.weights import random_weights
from chordpath.harmony.training import examples, fit_weights
from chordpath.ldp import Example, Training, total_loss
from chordpath.music.label import Label, Span
from chordpath.music.labelled import LabelledPiece

PAPERS_LOSS = "symmetric_difference"
LABEL_SETS = {"small": "seen", "large": "triads"}
METHODS: dict[str, dict[str, Any]] = {
    "exact": {"search": "exact", "directions": "coordinate"},
    "beam": {"search": "beam", "directions": "coordinate"},
    "block": {"search": "exact", "directions": "coordinate", "block": 2},
}
SWEEPS = 10
FIGURES = ("training_chord", "training_scale", "test_chord", "test_scale")
COLUMNS = ("labels", "method", "training", "test", "start_loss", "final_loss", *FIGURES)
# Errors a measure on two Chopin waltzes. The paper gives no training figures for its large label set.
PUBLISHED = {"small": (0.24, 0.33, 1.33, 0.29), "large": (np.nan, np.nan, 1.06, 1.2)}


def examples_of(
    scorer: PaperScorer, pieces: Sequence[Features], loss: str | Loss = PAPERS_LOSS
) -> list[Example]:
    return examples(scorer, cast(Sequence[LabelledPiece], pieces), loss)


def train_paper(
    scorer: PaperScorer,
    pieces: Sequence[LabelledPiece] | Sequence[Features],
    *,
    seed: int = 0,
    loss: str | Loss = PAPERS_LOSS,
    **options: Any,
) -> Training:
    """Train as the paper does: `fit_weights` from `random_weights(seed)`, on the paper's loss by default."""
    labelled = cast(Sequence[LabelledPiece], pieces)
    return fit_weights(scorer, labelled, random_weights(seed), loss=loss, seed=seed, **options)


def by_measure(labelled: LabelledPiece) -> Features:
    """The piece on a clock that counts measures, each labelled with the triad that fills most of it."""
    name, (bounds, counts), spans = extract(labelled, "measure")
    lengths: list[Counter[Label]] = [Counter() for _ in counts]
    for measure, span, length in zip(*overlaps(bounds[:-1], bounds[1:], *times_of(spans)), strict=True):
        if spans[span].label.quality != "other":
            lengths[measure][as_triad(spans[span].label)] += round(length, 6)
    labels = [
        Span(measure, 1, chords.most_common(1)[0][0]) for measure, chords in enumerate(lengths) if chords
    ]
    return Features(name, Counts(np.arange(len(bounds), dtype=float), counts), labels)


def trials(
    pieces: Sequence[LabelledPiece], labels: str, method: str, *, count: int | None = None, seed: int = 0
) -> Iterator[dict[str, Any]]:
    """Train on each of the first `count` pieces, and give a record for its test on each of the others."""
    if len(pieces) < 2:
        raise InputError(f"the paper's experiment needs two labelled pieces or more, not {len(pieces)}")
    measured = [by_measure(piece) for piece in pieces]
    scorers = [PaperScorer(label_set(LABEL_SETS[labels], [piece]), "measure") for piece in measured]
    judges = [
        [examples_of(scorer, [piece], loss) for loss in (chord_difference, scale_difference)]
        for scorer, piece in zip(scorers, measured, strict=True)
    ]
    opening = measured[0]._replace(
        piece=Counts(np.arange(5.0), np.resize(measured[0].piece.notes, (4, 3, 12)))
    )
    train_paper(
        scorers[0], [opening], jump=False, sweeps=1, **METHODS[method]
    )  # So that no time is the compiler's.
    for index, (scorer, piece) in enumerate(zip(scorers[:count], measured, strict=False)):
        began = time.process_time()
        training = train_paper(
            scorer, [piece], seed=seed + index, jump=False, sweeps=SWEEPS, threads=1, **METHODS[method]
        )
        seconds = time.process_time() - began
        errors = [
            [total_loss(examples, training.theta) / len(judged.spans) for examples in judge]
            for judge, judged in zip(judges, measured, strict=True)
        ]
        for other, tested in enumerate(measured):
            if other != index:
                losses = training.history[0].loss, training.loss
                values = labels, method, piece.name, tested.name, *losses, *errors[index], *errors[other]
                yield dict(zip(COLUMNS, values, strict=True), seconds=seconds)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """The means of the `trials` for each label set and method, then the paper's figures for that set."""
    means = table.groupby(["labels", "method"], sort=False).mean(numeric_only=True).reset_index()
    published = [
        {"labels": labels, "method": "published", **dict(zip(FIGURES, PUBLISHED[labels], strict=True))}
        for labels in means["labels"].unique()
    ]
    both = pd.concat([means, pd.DataFrame(published)], ignore_index=True)
    return both.sort_values("labels", ascending=False, kind="stable", ignore_index=True)
