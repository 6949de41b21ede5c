"""Random problems kept as plain tables, with answers found the slow and obvious way."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, product

import numpy as np
import pytest

from chordpath.ldp import Trellis


@dataclass
class Problem:
    """The last column of `nodes` [N, S, D + 1] and `arcs` [N - 1, S, S, D + 1] is the constant."""

    trellis: Trellis
    nodes: np.ndarray
    arcs: np.ndarray
    node_loss: np.ndarray
    arc_loss: np.ndarray
    losses: dict  # The same losses, as keywords in the form that the trellis takes.

    def total(self, nodes, arcs, paths):
        levels = np.arange(paths.shape[1])
        return nodes[levels, paths].sum(axis=1) + arcs[levels[:-1], paths[:, :-1], paths[:, 1:]].sum(axis=1)

    def features_of(self, paths):
        return self.total(self.nodes, self.arcs, np.asarray(paths))

    def loss_of(self, paths):
        return self.total(self.node_loss, self.arc_loss, np.asarray(paths))

    @cached_property
    def paths(self):
        """Every allowed path, in the order in which ties are settled."""
        levels, states = self.node_loss.shape
        paths = np.array(list(product(range(states), repeat=levels)))[:, ::-1]
        return paths[self.features_of(paths)[:, -1] > -np.inf]

    def planes(self, theta, *directions):
        return self.features_of(self.paths) @ np.transpose([[*theta, 1], *([*row, 0] for row in directions)])

    def envelope(self, theta, direction, bounds):
        """The breakpoints and best paths, in exact arithmetic on every path."""
        features = [[Fraction(x) for x in row] for row in self.features_of(self.paths).tolist()]
        lines = {}
        for path, row in zip(self.paths, features, strict=True):
            a, b = (sum(x * Fraction(w) for x, w in zip(row, v, strict=False)) for v in (theta, direction))
            if b not in lines or a + row[-1] > lines[b][0]:
                lines[b] = (a + row[-1], b, path)
        hull = []
        for line in (lines[b] for b in sorted(lines)):
            while len(hull) > 1 and crossing(hull[-2], line) <= crossing(hull[-2], hull[-1]):
                hull.pop()
            hull.append(line)
        edges = [-np.inf, *(crossing(*pair) for pair in pairwise(hull)), np.inf]
        inside = [k for k in range(len(hull)) if edges[k] < bounds[1] and edges[k + 1] > bounds[0]]
        return [float(edges[k]) for k in inside[1:]], [hull[k][2] for k in inside]


def crossing(first, second):
    return (first[0] - second[0]) / (second[1] - first[1])


def make_problem(
    form, seed, levels, states, *, whole=True, forbid=0.0, arc_loss=False, scales=(1, 1, 1), group=2
):
    """`whole` features are small integers, which make ties and parallel lines common."""
    random = np.random.default_rng(seed)

    def terms(*shape):
        values = random.integers(-1, 2, (*shape, 4)) if whole else random.normal(size=(*shape, 4))
        values = values * np.array([*scales, seed % 2], float)
        values[random.random(shape) < forbid, -1] = -np.inf
        return values

    nodes, steps = terms(levels, states), (levels - 1, states, states)
    nodes[:, 0, -1] = 0
    of_nodes = {"node_features": nodes[..., :-1], "node_constant": nodes[..., -1]}
    node_loss, arc_losses = (
        random.integers(5, size=nodes.shape[:2]),
        random.integers(3, size=steps) * arc_loss,
    )
    losses = {"loss": node_loss, "arc_loss": arc_losses if arc_loss else None}
    if form == "factored":
        groups, within = np.arange(states) // group, terms(states, states) / 4
        between = terms(groups[-1] + 1, groups[-1] + 1) if seed % 3 == 0 else terms(1)[0]
        within[0, 0, -1] = 0
        across = between[groups[:, None], groups] if between.ndim == 3 else between
        arcs = np.where((groups[:, None] == groups)[..., None], within, across)
        constants = {"within_constant": within[..., -1], "between_constant": between[..., -1]}
        features = {"within_features": within[..., :-1], "between_features": between[..., :-1]}
        trellis = Trellis.factored(groups=groups, **features, **constants, **of_nodes)
    elif form == "lattice":
        kinds, table = random.integers(3, size=steps), terms(levels - 1, 3)
        kinds[:, 0, 0] = table[:, 0, -1] = 0
        arcs = table[np.arange(levels - 1)[:, None, None], kinds]
        trellis = Trellis.lattice(
            kinds=kinds, kind_features=table[..., :-1], kind_constant=table[..., -1], **of_nodes
        )
    elif form == "sparse":
        arcs, sizes = terms(*steps), random.integers(1, states + 1, levels)
        arcs[:, 0, 0, -1] = 0
        nodes[np.arange(states) >= sizes[:, None], -1] = -np.inf
        pairs = [
            random.permutation(np.argwhere(arcs[n, : sizes[n], : sizes[n + 1], -1] > -np.inf))
            for n in range(levels - 1)
        ]
        rows, own = (
            [arcs[n, *pair.T] for n, pair in enumerate(pairs)],
            [nodes[n, :size] for n, size in enumerate(sizes)],
        )
        constants = {"node_constant": [x[:, -1] for x in own], "arc_constant": [x[:, -1] for x in rows]}
        trellis = Trellis.sparse([x[:, :-1] for x in own], pairs, [x[:, :-1] for x in rows], **constants)
        losses = {
            "loss": [node_loss[n, :size] for n, size in enumerate(sizes)],
            "arc_loss": [arc_losses[n, *pair.T] for n, pair in enumerate(pairs)] if arc_loss else None,
        }
    else:
        arcs = terms(*steps) if form == "changing" else terms(states, states)
        arcs[..., 0, 0, -1] = 0
        trellis = Trellis.dense(arc_features=arcs[..., :-1], arc_constant=arcs[..., -1], **of_nodes)
    return Problem(trellis, nodes, np.broadcast_to(arcs, (*steps, 4)), node_loss, arc_losses, losses)


@pytest.fixture
def problem():
    return make_problem


@pytest.fixture(params=["dense", "changing", "factored", "lattice", "sparse"])
def form(request):
    return request.param
