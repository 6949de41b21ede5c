"""How the paper's model was trained, and what it learned."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from chordpath.harmony.losses import named_loss, node_loss
from chordpath.harmony.model import Model
from chordpath.harmony.paper.weights import FREE_TERMS, weights_in_words
from chordpath.ldp import line_search
from chordpath.music.labelled import LabelledPiece
from chordpath.report.ldp_figures import envelope_figure, survivors_figure
from chordpath.report.section import Section
from chordpath.report.sections.losses import loss_figure

MOST_MEASURES = 100  # Of the piece in figures 4 and 5, which follow every surviving path.


def paper_section(model: Model, restarts: list[dict[str, Any]], pieces: list[LabelledPiece]) -> Section:
    """`restarts` are the records of the training jobs, and `pieces` what they trained on."""
    settings = model.card["settings"]
    curves = {f"seed {each['settings']['seed']}": each["loss_by_step"] for each in restarts}
    first, *_, last = curves[f"seed {settings['seed']}"]
    section = Section("The paper's model")
    section.text(
        f"LDP set the twelve weights on {len(pieces):,} pieces, one direction a step, with "
        f"{settings['search']} search and a label for each {settings['level']}. The restart with seed "
        f"{settings['seed']} was kept: its loss ({settings['loss'].replace('_', ' ')}) fell from {first:.3g} "
        f"to {last:.3g}."
    )
    section.figure(loss_figure(curves, "loss a quarter note"), "Training loss by step, for each restart.")
    section.heading("The learned weights")
    for sentence in weights_in_words(model.weights):
        section.text(sentence)

    section.heading("One line search")
    piece = min(pieces, key=lambda each: abs(len(each.piece.measures) - MOST_MEASURES))
    survivors, envelope = _line_search_figures(model, piece, settings["loss"])
    section.figure(survivors, f"The paper's figure 4: the paths that survive at each level of {piece.name}.")
    section.figure(
        envelope,
        "The paper's figure 5: the best path's score and its loss on that piece, as the weight of a change "
        "of key moves from its learned value.",
    )
    return section


def _line_search_figures(model: Model, piece: LabelledPiece, loss: str) -> tuple[Figure, Figure]:
    lattice = model.scorer.lattice(piece.piece)
    trellis, losses = lattice.trellis, node_loss(lattice, piece.spans, named_loss(loss))
    theta = model.weights / np.linalg.norm(model.weights)
    axes = dict(zip(FREE_TERMS, np.eye(len(theta)), strict=True))
    shown = {name.replace("_", " "): axes[name] for name in (FREE_TERMS[0], "modulation", "down_a_fifth")}
    envelope = line_search(trellis, theta, axes["modulation"], loss=losses, bounds=(-1, 1))
    return survivors_figure(trellis, theta, shown), envelope_figure(envelope, "modulation")
