"""The report's sections on how the two models were trained, and what they learned."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chordpath.files import counted
from chordpath.harmony.losses import named_loss, node_loss
from chordpath.harmony.model import Model
from chordpath.harmony.paper.weights import FREE_TERMS, weights_in_words
from chordpath.ldp import line_search
from chordpath.music.labelled import LabelledPiece
from chordpath.report.ldp_figures import envelope_figure, survivors_figure
from chordpath.report.section import Section

MOST_MEASURES = 100  # Of the piece in figures 4 and 5, which follow every surviving path.
MOST_NAMED = 10


def full_section(start: Model, adapted: Model, pieces: list[LabelledPiece], fine_tune: bool) -> Section:
    record, tuning = adapted.card["adapted"], adapted.card.get("fine_tuned")
    by_ldp, tuned_on = set(record["pieces"]), set(tuning["names"] if tuning else ())
    seen = {each.name for each in pieces if start.seen(each)}
    check = adapted.card.get("validation")
    section = Section("The full model")
    section.text(
        "A network scores the labels, and LDP sets the weights of its features. "
        + f"The network was fine-tuned on {counted(len(tuned_on), 'piece')}. " * bool(tuning)
        + f"LDP ran on {counted(len(by_ldp), 'piece')}, for the loss “{record['loss']}”. To use the result: "
        "chordpath analyze --model results/models/adapted.model FILE"
    )
    if fine_tune and not tuning:
        section.summary.append(
            "Fine-tuning did not pass the check on the validation pieces, so only LDP trained the model."
        )
    if check:
        _add_validation(section, check)
    if by_ldp & seen:
        section.text(
            "Too few pieces were new to the network, so LDP used those that it has seen as well. The weights "
            "and confidences trust the network more than they should on new music."
        )
    uses = {"fine-tuning": tuned_on, "LDP": by_ldp, "validation": set(check["pieces"] if check else ())}
    rows = [
        (each.name, each.split, ", ".join(use for use, names in uses.items() if each.name in names))
        for each in pieces
        if each.name in seen
    ]
    if rows and check:
        section.table(
            pd.DataFrame(rows, columns=["piece", "split", "used here for"]).sort_values(["split", "piece"]),
            f"The starting model was trained on the music of these {len(rows):,} of {len(pieces):,} pieces. "
            "LDP leaves them out while it has enough others.",
        )
    section.figure(
        loss_figure({f"run {n}": curve for n, curve in enumerate(record["loss_by_step"], 1)}, "total loss"),
        "LDP's loss by step. Each run leaves out a third of the pieces to tell when to stop; their "
        "weights are averaged.",
    )
    before, after = (pd.Series(each.weights, list(each.scorer.feature_names)) for each in (start, adapted))
    weights = pd.DataFrame({"before": before, "after": after}, index=after.index)
    section.table(weights.rename(lambda name: name.replace("_", " ")).rename_axis("feature"), "The weights.")
    return section


def _add_validation(section: Section, check: dict[str, Any]) -> None:
    pieces = counted(len(check["pieces"]), "validation piece")
    if check["share"] is None:
        fell = " and ".join(name for name, score in check["trained"].items() if score < check["start"][name])
        section.summary.append(
            f"Training lowered {fell} on the {pieces}, so results/models/adapted.model is the starting model."
        )
    elif check["share"] < 1:
        part = f"only {check['share']:.0%}" if check["share"] else "none"
        section.text(
            f"All of LDP's change would have done worse than the start on validation, so {part} was kept."
        )
    rows = {"the start": check["start"], "after training": check["trained"], "as kept": check["kept"]}
    section.table(
        pd.DataFrame(rows).T.rename_axis("model"),
        f"On the {pieces}. A result is kept only if none of these is below the start's.",
    )


def paper_section(
    model: Model, restarts: list[dict[str, Any]], pieces: list[LabelledPiece], others: list[str]
) -> Section:
    """`restarts` are the records of the training jobs on `pieces`. `others` are the other training pieces."""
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
    if others:
        section.listing(
            "\n".join(others), f"`train.pieces` leaves out {counted(len(others), 'training piece')}"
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
