"""An OOM's states on the triangle of three events: the OOM paper's figure 5."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordpath.oom.events import Fingerprint

CORNERS = np.array([[0, 0], [1, 0], [0.5, math.sqrt(0.75)]])


def fingerprint_figure(
    fingerprints: Mapping[str, Fingerprint], corners: Sequence[str] | None = None
) -> Figure:
    """A triangle for each title. Without names for the `corners`, they show the first words of each event."""
    columns = min(len(fingerprints), 4)
    rows, size = math.ceil(len(fingerprints) / columns), min(5.5, 11 / columns)
    figure = Figure((size * columns, 0.98 * size * rows), layout="constrained")
    for place, (title, (points, events)) in enumerate(fingerprints.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set_title(title, parse_math=False, fontsize=11)
        _draw(axes, points, corners or [_listed(event) for event in events])
    return figure


def _draw(axes: Axes, points: np.ndarray, corners: Sequence[str]) -> None:
    # States that recur exactly would hide under each other, so a dot's area grows with its visits.
    spots, visits = np.unique((points @ CORNERS).round(3), axis=0, return_counts=True)
    axes.fill(*CORNERS.T, facecolor="0.97", edgecolor="0.4", linewidth=0.8)
    areas = 1.5 + 150 * (visits / len(points)) ** 0.75
    axes.scatter(spots[:, 0], spots[:, 1], s=areas, color="C0", alpha=0.55, linewidths=0, rasterized=True)
    places = [(-0.04, -0.03, "left", "top"), (1.04, -0.03, "right", "top"), (0.5, 0.89, "center", "bottom")]
    for text, (x, y, across, up) in zip(corners, places, strict=True):
        axes.text(x, y, text, ha=across, va=up, fontsize=9, parse_math=False)
    axes.set(xlim=(-0.06, 1.06), ylim=(-0.12, 0.98), aspect="equal")
    axes.set_axis_off()


def _listed(event: list[tuple]) -> str:
    words = [[str(symbol).replace(" ", "␣") for symbol in word] for word in event[:3]]
    joiner = "" if all(len(symbol) == 1 for word in words for symbol in word) else " "
    text = ", ".join(map(joiner.join, words))
    return "{" + text[:22] + " …" * (len(event) > 3 or len(text) > 22) + "}"
