"""The report's sections on OOMs learned from known sources."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordpath.oom.events import fingerprint
from chordpath.oom.model import OOM
from chordpath.report.oom_fingerprints import fingerprint_figure
from chordpath.report.section import Section

LEARNERS = {
    "best": "OOM, default",
    "spectral": "OOM, spectral",
    "counting": "OOM, counting",
    "baum_welch": "HMM, Baum-Welch",
    "ngram": "n-gram",
}
LENGTH = "symbols learned from"
EXCESS = "excess loss, millibits a symbol"


class Results(NamedTuple):
    models: dict[str, OOM]
    convergence: pd.DataFrame
    losses: pd.DataFrame
    timing: pd.DataFrame
    tracking: pd.DataFrame
    dimension: pd.DataFrame

    @classmethod
    def read(cls, sources: Sequence[str], files: Any) -> Results:
        """`files` has a list of paths for each table that goes by source, and a path for each other."""

        def gathered(paths: Sequence[str]) -> pd.DataFrame:
            return pd.concat(
                pd.read_table(p).assign(source=name) for name, p in zip(sources, paths, strict=True)
            )

        models = dict(zip(sources, map(OOM.load, files.model), strict=True))
        by_source = map(gathered, (files.convergence, files.losses, files.timing))
        return cls(models, *by_source, *map(pd.read_table, (files.tracking, files.dimension)))


def summary(trials: pd.DataFrame, value: str) -> pd.DataFrame:
    """The median over seeds: a row for each source and length, and a column for each learner."""
    return trials.pivot_table(value, ["source", "length"], "learner", "median", sort=False).reset_index()


def convergence_slope(errors: pd.DataFrame) -> float:
    """The power of the length that the median error follows."""
    medians = errors.groupby("length").error.median().clip(lower=1e-9)
    return float(np.polyfit(np.log(medians.index), np.log(medians), 1)[0])


def sources_section(results: Results) -> Section:
    section, has_clock = Section("Observable operator models"), "clock" in results.models
    section.text(
        "Sequences are drawn from sources whose OOM is known, and learned back. Lines are medians over "
        "seeds, and bands reach from the best seed to the worst. Excess loss is measured on fresh symbols, "
        "above the source's own."
    )
    section.figure(
        _convergence(results.convergence),
        "Convergence of the paper's counting learner. The error is the total variation between the learned "
        "and the true distribution of long words. A slope of -0.5 is an error that falls as 1/sqrt(length).",
    )
    clock = " No HMM can model the probability clock, so Baum-Welch levels off there."
    section.figure(
        _by_learner(results.losses, "excess_millibits", EXCESS),
        "OOMs against an HMM with as many states and a Kneser-Ney n-gram model. The scale is linear below "
        f"0.1. Random OOMs emit on moves, which an HMM needs more states for.{clock * has_clock}",
    )
    section.table(_at_longest(results.losses, "excess_millibits"), f"The {EXCESS}, at the greatest length.")
    if has_clock:
        section.figure(
            _clock(results.models["clock"]),
            "The probability clock: the chance of one more a swings with the length of the run and never "
            "repeats.",
        )
    section.figure(
        _tracking(results.tracking),
        "The online learner on a source that switches halfway. A short memory recovers sooner but is "
        "noisier.",
    )
    section.figure(
        _dimension(results.dimension), "The default learner's estimate of a random source's dimension."
    )
    if drawn := {name: fingerprint(model) for name, model in results.models.items() if model.dim >= 3}:
        section.figure(
            fingerprint_figure(drawn),
            "Fingerprints of the sources. A dot is a state, placed by the probabilities of the three sets "
            "of words.",
        )
    return section


def timing_section(results: Results) -> Section:
    section = Section("Time to learn an OOM")
    section.figure(_by_learner(results.timing, "seconds", "CPU seconds"), "Each learner's time in this run.")
    section.table(_at_longest(results.timing, "seconds"), "CPU seconds at the greatest length.")
    return section


def _at_longest(trials: pd.DataFrame, value: str) -> pd.DataFrame:
    return summary(trials[trials.length == trials.length.max()], value).rename(columns=LEARNERS)


def _band(axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, **style: Any) -> None:
    spread = rows.groupby(x)[y].agg(["min", "median", "max"])
    (line,) = axes.plot(spread["median"], label=label, **{"marker": "o", "markersize": 3, **style})
    axes.fill_between(
        spread.index, spread["min"], spread["max"], color=line.get_color(), alpha=0.15, linewidth=0
    )


def _panel(**settings: Any) -> tuple[Figure, Axes]:
    figure = Figure((7.5, 3.8), layout="constrained")
    return figure, figure.add_subplot(**settings)


def _convergence(errors: pd.DataFrame) -> Figure:
    figure, axes = _panel(xscale="log", yscale="log", xlabel=LENGTH, ylabel="error")
    for source, rows in errors.groupby("source", sort=False):
        _band(axes, rows, "length", "error", f"{source}: slope {convergence_slope(rows):.2f}")
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure


def _by_learner(trials: pd.DataFrame, value: str, label: str) -> Figure:
    sources = trials.groupby("source", sort=False)
    columns = min(len(sources), 4)
    rows = math.ceil(len(sources) / columns)
    figure = Figure((max(2.8 * columns, 7.5), 0.9 + 2.9 * rows), layout="constrained")
    for place, (source, of_source) in enumerate(sources, 1):
        axes = figure.add_subplot(rows, columns, place, xscale="log")
        axes.set_title(source, fontsize=10)
        if value == "seconds":
            axes.set_yscale("log")
        else:
            axes.set_yscale("symlog", linthresh=0.1, linscale=0.4)
        for learner, seeds in of_source.groupby("learner", sort=False):
            _band(axes, seeds, "length", value, LEARNERS[learner], color=f"C{list(LEARNERS).index(learner)}")
    figure.legend(
        handles=axes.lines, loc="outside upper center", ncols=len(LEARNERS), frameon=False, fontsize=9
    )
    figure.supxlabel(LENGTH, fontsize=10)
    figure.supylabel(label, fontsize=10)
    return figure


def _clock(clock: OOM) -> Figure:
    figure, axes = _panel(xlabel="length of the run of a", ylabel="probability of one more a", ylim=(0, 1))
    first, second = clock.symbols[:2]
    axes.plot([clock.predict([second] + [first] * run)[first] for run in range(31)], marker="o", markersize=3)
    return figure


def _tracking(losses: pd.DataFrame) -> Figure:
    figure, axes = _panel(xlabel="symbols seen", ylabel=EXCESS)
    axes.set_yscale("symlog", linthresh=10)
    for half_life, rows in losses.groupby("half_life"):
        label = f"half-life {half_life:,.0f}" if half_life < np.inf else "no forgetting"
        _band(axes, rows, "position", "excess_millibits", label, marker="")
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure


def _dimension(estimates: pd.DataFrame) -> Figure:
    figure, axes = _panel(
        xlabel="true dimension", ylabel="estimated dimension", xticks=estimates.dim.unique()
    )
    axes.axline((1, 1), slope=1, color="0.6", linestyle=":", label="exact")
    for length, rows in estimates.groupby("length"):
        _band(axes, rows, "dim", "estimate", f"{length:,} symbols")
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure
