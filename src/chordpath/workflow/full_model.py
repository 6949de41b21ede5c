"""Training the full model on a user's corpus: where it starts, on which pieces, and what is kept."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from chordpath.corpora.splits import matching
from chordpath.files import InputError
from chordpath.harmony.analyser import label_piece
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.losses import named_loss
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.model import Model, Tuning
from chordpath.harmony.training import example_of
from chordpath.ldp import total_loss
from chordpath.music.labelled import LabelledPiece
from chordpath.workflow.tables import read_tsv

FEWEST_PIECES = 5
GUARDED = ("rn", "key", "chord")  # Under the default loss, none of these may fall on the validation pieces.
SHARES = (1, 0.5, 0.25, 0)  # Of the change that LDP asks for, in the order in which they are tried.


def starting_model(name: str) -> Model:
    model = Model.load(name if name == "full" else Path(name).expanduser())
    if not isinstance(model.scorer, NetworkScorer):
        raise InputError(f"full.model: {name} is a model of the paper's kind, not a full one")
    of_its_own_run = ("fine_tuned", "validation")
    return replace(model, card={key: value for key, value in model.card.items() if key not in of_its_own_run})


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
            collection=f"{each.name.partition('/')[0]}/{each.collection}",
            style=styles.get(each.name, ""),
            favoured=each.name in favoured,
            weight=weights.get(each.name, 1) * (1 + (each.name in favoured)),
        )
        for each in pieces
    ]


def unseen_if_enough(model: Model, pieces: list[LabelledPiece]) -> list[LabelledPiece]:
    """The pieces that the scorer was not fitted on, or all of them if those are too few to set weights by."""
    assert isinstance(model.scorer, NetworkScorer)
    unseen = [each for each in pieces if not model.scorer.seen(each)]
    return unseen if len(unseen) >= min(FEWEST_PIECES, len(pieces) / 2) else pieces


def no_worse(
    start: Model, attempts: Iterable[tuple[Model, Model]], validation: list[LabelledPiece], loss: str
) -> Model:
    """The first result of training that leaves `validation` no worse than `start` does, or else `start`.

    An attempt is a model before and after LDP: first the fine-tuned one, if any, and then `start` itself.
    The card's `validation` says what was kept, and has the scores.
    """
    least = _scores(start, validation, loss)
    for before, after in attempts:
        record: dict[str, Any] = {"pieces": [each.name for each in validation], "start": least}
        for share in SHARES if before is not start else SHARES[:-1]:
            model = _between(before, after, share) if share else before
            record.setdefault("trained", scores := _scores(model, validation, loss))
            if all(scores[name] >= least[name] for name in least):
                return replace(
                    model, card=after.card | {"validation": record | {"share": share, "kept": scores}}
                )
    return replace(start, card=after.card | {"validation": record | {"share": None, "kept": least}})


def _between(before: Model, after: Model, share: float) -> Model:
    def tuning(style: str) -> Tuning:
        old, new = before.tuning(style), after.tuning(style)
        return new._replace(weights=(1 - share) * old.weights + share * new.weights)

    main = next((style for style in after.styles if style not in after.by_style), "")
    by_style = {style: tuning(style) for style in after.by_style}
    return replace(after, weights=tuning(main).weights, by_style=by_style)


def _scores(model: Model, pieces: list[LabelledPiece], loss: str) -> dict[str, float]:
    """Higher is better. Whoever chooses another loss is judged by that alone."""
    if loss != "numeral":
        cost, total = named_loss(loss), 0.0
        for each in pieces:
            lattice = model.scorer.lattice(each.piece)
            total += total_loss([example_of(lattice, each.spans, cost)], model.tuning(lattice.style).weights)
        return {"minus the loss": -total}
    analyses = {each.name: label_piece(each.piece, model) for each in pieces}
    pooled = evaluate({each.name: each.spans for each in pieces}, analyses).pooled()
    return {name: round(pooled[name], 6) for name in GUARDED if not math.isnan(pooled[name])}
