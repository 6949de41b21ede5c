"""What the full model is adapted from, and on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from chordpath.corpora.splits import matching
from chordpath.files import InputError
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.model import Model
from chordpath.music.labelled import LabelledPiece
from chordpath.workflow.tables import read_tsv

FEWEST_PIECES = 5


def starting_model(name: str) -> Model:
    model = Model.load(name if name == "full" else Path(name).expanduser())
    if not isinstance(model.scorer, NetworkScorer):
        raise InputError(f"full.model: {name} is a model of the paper's kind, not a full one")
    return model


def emphasised(pieces: list[LabelledPiece], catalogue: str, settings: dict[str, Any]) -> list[LabelledPiece]:
    """The pieces with the `styles`, `weights` and `favour` that the `full` section gives them."""
    names = [row["name"] for row in read_tsv(catalogue)]
    styles = {
        n: style for style, each in settings["styles"].items() for n in matching(names, each, "full.styles")
    }
    weights = {
        n: w for each, w in settings["weights"].items() for n in matching(names, [each], "full.weights")
    }
    favoured = matching(names, settings["favour"], "full.favour")
    return [
        replace(
            each,
            style=styles.get(each.name, ""),
            weight=weights.get(each.name, 1) * (1 + (each.name in favoured)),
        )
        for each in pieces
    ]


def unseen_if_enough(model: Model, pieces: list[LabelledPiece]) -> list[LabelledPiece]:
    """The pieces that the scorer was not fitted on, or all of them if those are too few to set weights by."""
    assert isinstance(model.scorer, NetworkScorer)
    unseen = [each for each in pieces if not model.scorer.seen(each)]
    return unseen if len(unseen) >= min(FEWEST_PIECES, len(pieces) / 2) else pieces
