"""What adapting the full model changed, and what its scorer had seen."""

import pandas as pd

from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.model import Model
from chordpath.music.labelled import LabelledPiece
from chordpath.report.section import Section
from chordpath.report.sections.losses import loss_figure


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
