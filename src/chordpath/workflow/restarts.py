"""One restart of the paper's training, as a record that says all about it."""

from typing import Any

from chordpath.harmony.paper import PaperScorer
from chordpath.harmony.paper.features import Features
from chordpath.harmony.paper.label_sets import label_set
from chordpath.harmony.paper.training import train_paper
from chordpath.workflow.patterns import matching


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
