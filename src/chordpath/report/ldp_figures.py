"""Figures 2 to 5 of the LDP paper, for any trellis."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from chordpath.ldp import Envelope, Regions, Survivors, Trellis, paths_by_level, region_search, search_tree

_MOST_NAMED_REGIONS = 30
_TOY_BOUNDS = (-2, 2)


def regions_figure(regions: Regions | None = None, names: Sequence[str] = ("$θ_1$", "$θ_2$")) -> Figure:
    """Figure 2: where each path of a two-dimensional search is best, coloured by its loss.

    Without `regions`, it shows a trellis of two states and five levels, and counts the 1s as the loss.
    """
    if regions is None:
        trellis = _toy()
        regions = region_search(trellis, [0, 0], np.eye(2), [[0, 1]] * trellis.levels, bounds=_TOY_BOUNDS)
    if regions.steps.shape[1] != 2:
        raise ValueError(f"only two directions can be drawn, not {regions.steps.shape[1]}")
    figure = Figure(figsize=(6.4, 5), layout="constrained")
    axes = figure.subplots()
    few = len(regions.losses) <= _MOST_NAMED_REGIONS
    polygons = PolyCollection(
        regions.vertices,
        array=regions.losses,
        cmap="YlOrRd",
        edgecolor="0.25",
        linewidth=0.8 if few else 0.15,
    )
    axes.add_collection(polygons)
    axes.margins(0)
    axes.autoscale_view()
    room = np.ptp(np.concatenate(regions.vertices), axis=0) / 40
    for k, corners in enumerate(regions.vertices if few else ()):
        x, y = regions.steps[k]
        if np.linalg.svd((corners - (x, y)) / room, compute_uv=False)[-1] > 1:  # The name fits.
            label = {"fc": "white", "lw": 0, "pad": 1, "alpha": 0.7}
            axes.text(x, y, f"$R_{{{k + 1}}}$", ha="center", va="center", size=8, bbox=label)
    axes.set(
        xlabel=names[0], ylabel=names[1], title=f"The regions of {len(regions.losses):,} surviving paths"
    )
    figure.colorbar(polygons, label="Loss of the path")
    return figure


def search_tree_figure(tree: Sequence[Survivors] | None = None) -> Figure:
    """Figure 3: the search tree, for a small trellis in which any state may follow any other.

    Without `tree`, it shows the trellis of `regions_figure`.
    """
    tree = tree or search_tree(_toy(), [0, 0], np.eye(2), bounds=_TOY_BOUNDS)
    states = range(1 + max(int(level.states.max()) for level in tree))
    survivors = [
        {pair: k for k, pair in enumerate(zip(level.parents, level.states, strict=True))} for level in tree
    ]
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    branches: list = []
    leaves = count()

    def draw(level: int, parent: int, state: int) -> tuple[float, int]:
        number = survivors[level].get((parent, state))
        grows = number is not None and level + 1 < len(tree)
        children = [draw(level + 1, number, child) for child in states] if grows else []  # type: ignore[arg-type]
        place = (float(np.mean([x for x, _ in children])) if children else next(leaves), level + 1)
        branches.extend((place, child) for child in children)
        face, ink = ("white", "0.6") if number is None else ("C0", "white")
        circle = {"boxstyle": "circle", "fc": face, "ec": "0.6" if number is None else face}
        axes.text(*place, str(state), color=ink, size=8, ha="center", va="center", bbox=circle)
        return place

    for state in states:
        draw(0, -1, state)
    axes.add_collection(LineCollection(branches, color="0.7", linewidth=1))
    axes.set(xlim=(-1, next(leaves)), ylim=(len(tree) + 0.4, 0.6), xticks=[], yticks=range(1, len(tree) + 1))
    axes.set(
        ylabel="Level", title="The search tree: a hollow path is best for no weights, and is not extended"
    )
    axes.spines[:].set_visible(False)
    return figure


def survivors_figure(
    trellis: Trellis,
    theta: ArrayLike,
    directions: Mapping[str, ArrayLike],
    bounds: tuple[float, float] = (-4, 4),
) -> Figure:
    """Figure 4: surviving paths by level along each direction, beside what the line search keeps of them."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for name, direction in directions.items():
        for axes, counts in zip(
            (left, right), paths_by_level(trellis, theta, direction, bounds=bounds), strict=True
        ):
            axes.plot(np.arange(1, trellis.levels + 1), counts, label=name, linewidth=1)
    left.set(
        xlabel="Level", ylabel="Linear functions, over all nodes", title="Surviving paths", ylim=(0, None)
    )
    right.set(xlabel="Level", title="Kept, once what they share is set aside")
    right.legend(frameon=False)
    return figure


def envelope_figure(envelope: Envelope, weight_name: str = "the weight") -> Figure:
    """Figure 5: the best path's score, which is convex, and its loss, which is not, along a line."""
    edges = envelope.finite_edges
    pieces = np.minimum(np.arange(len(edges)), len(edges) - 2)
    figure = Figure(figsize=(7, 4.8), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    top.plot(edges, envelope.intercepts[pieces] + edges * envelope.slopes[pieces])
    top.set(ylabel="Score of the best path", title=f"{len(envelope.losses):,} surviving paths")
    bottom.stairs(envelope.losses, edges, baseline=None, color="C3", linewidth=1.5)
    bottom.set(xlabel=f"Change in {weight_name}", ylabel="Loss of the best path")
    return figure


def _toy() -> Trellis:
    generator = np.random.default_rng(1)
    nodes, arcs = generator.normal(size=(5, 2, 2)) / 2, generator.normal(size=(2, 2, 2)) / 2
    return Trellis.dense(nodes, arcs, node_constant=generator.normal(size=(5, 2)) / 2)
