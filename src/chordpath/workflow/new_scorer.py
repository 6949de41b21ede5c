"""Fit a network for the workflow. Needs torch."""

import hashlib
import logging
from pathlib import Path
from typing import Any

from chordpath.harmony.full.fitting import fit_scorer
from chordpath.harmony.model import Model
from chordpath.music.labelled import LabelledPiece
from chordpath.workflow.fingerprints import combined


def fitted_model(
    pieces: list[LabelledPiece], checkpoints: Path, code: str, threads: int, **settings: Any
) -> Model:
    """The checkpoint is named after all that the fit depends on, so only the same fit ever resumes from it."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    checkpoints.mkdir(parents=True, exist_ok=True)
    checkpoint = checkpoints / f"{combined([code, settings, *map(_content, pieces)])}.checkpoint"
    scorer = fit_scorer(pieces, checkpoint, threads=threads, **settings)
    return Model(scorer, scorer.likelihood_weights, card={"fitted": {"pieces": len(pieces), **settings}})


def _content(each: LabelledPiece) -> str:
    arrays = each.piece.notes, each.piece.measures, each.piece.tempos
    music = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
    return combined([each.name, each.collection, each.piece.live, music, each.spans])
