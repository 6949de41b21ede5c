"""From the records of a trial's restarts to its model."""

from typing import Any

import numpy as np

from chordpath.harmony.model import Model
from chordpath.harmony.paper import PaperScorer


def models_of_best(restarts: list[dict[str, Any]]) -> tuple[Model, Model]:
    """The restart with the least training loss: where it ended, and where it started."""
    best = min(restarts, key=lambda restart: restart["loss"])
    scorer = PaperScorer.from_dict(best["scorer"])
    card = {key: best[key] for key in ("settings", "pieces", "loss")}
    return Model(scorer, np.array(best["weights"]), card=card), Model(scorer, np.array(best["start"]))
