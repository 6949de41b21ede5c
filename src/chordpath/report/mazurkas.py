"""The report's section on the paper's experiment."""

import pandas as pd
from matplotlib.figure import Figure

from chordpath.harmony.paper.training import FIGURES, PUBLISHED, summary
from chordpath.report.section import Section


def experiment_section(trials: pd.DataFrame) -> Section:
    means = summary(trials)
    section = Section("The paper's experiment")
    section.text(
        f"The twelve weights are trained on the measures of one piece and tested on another: "
        f"{trials['training'].nunique()} training pieces, {len(trials.groupby(['training', 'test']))} pairs. "
        "The small label set is a piece's own labels, and the large one every key's triads. "
        "The pieces differ from the paper's, which are two Chopin waltzes whose labels are not public."
    )
    section.table(
        means[["labels", "method", *FIGURES]],
        "Mean chord and scale errors a measure, beside the published ones.",
    )
    section.figure(_spread(trials), "Each dot is a pair of pieces. The line is the paper's one pair.")
    section.table(
        means[["labels", "method", "start_loss", "final_loss", "seconds"]].dropna(),
        "Mean loss and CPU time of a training, from the same random starts. Exact and beam move one weight "
        "at a time, and block moves two.",
    )
    return section


def _spread(trials: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    runs = list(trials.groupby(["labels", "method"], sort=False))
    for column, (axes, name) in enumerate(
        zip(figure.subplots(1, len(FIGURES), sharey=True), FIGURES, strict=True)
    ):
        for row, ((labels, _), run) in enumerate(runs):
            axes.plot(run[name], [row] * len(run), "o", color="C0", alpha=0.25, markeredgewidth=0)
            axes.plot([PUBLISHED[labels][column]] * 2, [row - 0.5, row + 0.5], color="C3")
        axes.set(
            title=name.replace("_", ": "), xlabel="errors a measure", xlim=0, ylim=(len(runs) - 0.5, -0.5)
        )
        axes.set_yticks(range(len(runs)), [", ".join(names) for names, _ in runs])
    return figure
