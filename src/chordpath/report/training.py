"""The report's sections on how the two models were trained, and what they learned."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.losses import named_loss, node_loss
from chordpath.harmony.model import Model
from chordpath.harmony.paper.weights import FREE_TERMS, weights_in_words
from chordpath.ldp import line_search
from chordpath.music.labelled import LabelledPiece
from chordpath.report.ldp_figures import envelope_figure, survivors_figure
from chordpath.report.section import Section

MOST_MEASURES = 100  # Of the piece in figures 4 and 5, which follow every surviving path.
MOST_NAMED = 10


def full_section(start: Model, adapted: Model, pieces: list[LabelledPiece]) -> Section:
    assert isinstance(start.scorer, NetworkScorer)
    record = adapted.card["adapted"]
    used = set(record["pieces"])
    table = pd.DataFrame(
        [(each.name, each.split, start.scorer.seen(each), each.name in used) for each in pieces],
        columns=["piece", "split", "seen", "adapted_on"],
    )
    seen, test = table[table["seen"]], table["split"] == "test"

    section = Section("The full model")
    section.text(
        f"A network scores the labels, and LDP set the weights of its features on {len(used):,} pieces, for "
        f"the loss “{record['loss']}”. To use the result: chordpath analyze --model "
        "results/models/adapted.model FILE"
    )
    section.text(
        f"The network was fitted on the music of {len(seen):,} of this corpus's {len(table):,} pieces."
    )
    if seen_tests := int(table["seen"][test].sum()):
        section.text(
            f"That includes {seen_tests} of the {test.sum()} test pieces, so the scores of the full and the "
            "adapted model are higher here than they would be on new music."
        )
    if seen["adapted_on"].any():
        section.text(
            "Too few pieces were new to it, so LDP used those that it has seen as well. The adapted weights "
            "and confidences trust the network more than they should on new music."
        )
    if len(seen):
        listed = seen.drop(columns="seen").assign(adapted_on=seen["adapted_on"].map({True: "yes", False: ""}))
        section.table(listed.sort_values(["split", "piece"]), "The pieces that the scorer has seen.")
    section.figure(
        loss_figure({f"run {n}": curve for n, curve in enumerate(record["loss_by_step"], 1)}, "total loss"),
        "The loss by step. Each run leaves out a third of the pieces to tell when to stop; their weights are "
        "averaged.",
    )
    names = [name.replace("_", " ") for name in start.scorer.feature_names]
    weights = pd.DataFrame({"feature": names, "before": start.weights, "after": adapted.weights})
    section.table(weights, "The weights before and after.")
    return section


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


def loss_figure(curves: Mapping[str, Sequence[float]], unit: str) -> Figure:
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    for name, losses in curves.items():
        axes.plot(losses, drawstyle="steps-post", label=name)
    axes.set(xlabel="step", ylabel=unit)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    if 1 < len(curves) <= MOST_NAMED:
        axes.legend(frameon=False)
    return figure
