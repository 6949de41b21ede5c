"""What the full model is adapted from, and on."""

from pathlib import Path

from chordpath.files import InputError
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.model import Model
from chordpath.music.labelled import LabelledPiece

FEWEST_PIECES = 5


def starting_model(name: str) -> Model:
    model = Model.load(name if name == "full" else Path(name).expanduser())
    if not isinstance(model.scorer, NetworkScorer):
        raise InputError(f"full.model: {name} is a model of the paper's kind, not a full one")
    return model


def unseen_if_enough(model: Model, pieces: list[LabelledPiece]) -> list[LabelledPiece]:
    """The pieces that the scorer was not fitted on, or all of them if those are too few to set weights by."""
    assert isinstance(model.scorer, NetworkScorer)
    unseen = [each for each in pieces if not model.scorer.seen(each)]
    return unseen if len(unseen) >= min(FEWEST_PIECES, len(pieces) / 2) else pieces
