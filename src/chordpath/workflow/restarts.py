"""The paper's training: each restart leaves a record, and the best record becomes the model."""

from typing import Any

import numpy as np

from chordpath.corpora.splits import matching
from chordpath.harmony.model import Model
from chordpath.harmony.paper.features import Features
from chordpath.harmony.paper.scorer import PaperScorer, label_set
from chordpath.harmony.paper.training import train_paper


def restart(available: list[Features], seed: int, threads: int, settings: dict[str, Any]) -> dict[str, Any]:
    """`settings` are those of `train` in config.yaml. Losses are per labelled quarter note."""
    names = matching([piece.name for piece in available], [settings["pieces"]], "train.pieces")
    pieces = [piece for piece in available if piece.name in names]
    options = {key: settings[key] for key in ("loss", "search", "directions")}
    scorer = PaperScorer(label_set(settings["labels"], pieces), settings["level"])
    training = train_paper(scorer, pieces, seed=seed, sweeps=settings["rounds"], threads=threads, **options)
    quarters = sum(span.duration for piece in pieces for span in piece.spans)
    return {
        "settings": {"seed": seed, **settings},
        "pieces": [piece.name for piece in pieces],
        "loss": training.loss / quarters,
        "loss_by_step": [step.loss / quarters for step in training.history],
        "start": training.history[0].theta.tolist(),
        "weights": training.theta.tolist(),
        "scorer": scorer.to_dict(),
    }


def models_of_best(restarts: list[dict[str, Any]]) -> tuple[Model, Model]:
    """The restart with the least training loss: where it ended, and where it started."""
    best = min(restarts, key=lambda restart: restart["loss"])
    scorer = PaperScorer.from_dict(best["scorer"])
    card = {key: best[key] for key in ("settings", "pieces", "loss")}
    return Model(scorer, np.array(best["weights"]), card=card), Model(scorer, np.array(best["start"]))
