"""The curve of a training."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MOST_NAMED = 10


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
