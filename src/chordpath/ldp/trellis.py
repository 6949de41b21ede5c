"""A trellis whose scores are linear in a vector of weights.

N levels hold S states each, and there are D weights. A path takes one node from each level. Its score is
the sum over its nodes and arcs of `theta . features + constant`, and the best path has the highest score.
Tables of arcs are indexed [source, target]. A constant of -inf forbids its node or arc.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from chordpath.kernels import lean
from chordpath.ldp import checks, wiring
from chordpath.ldp.wiring import Wiring

# Sums that differ by less than this share of their terms differ by rounding alone: they tie.
TIE = 2.0**-44
LARGEST = 1e150  # Leaves room to add up any path and to multiply by a step.
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Terms:
    """The features and constants of all nodes, or of all kinds of arc."""

    features: np.ndarray  # [D, rows], so that a weight of zero costs nothing
    constant: np.ndarray | None  # [rows]

    @classmethod
    def of(cls, features: np.ndarray, constant: np.ndarray) -> Terms:
        columns = features.reshape(constant.size, features.shape[-1]).T.copy()
        return cls(columns, constant.ravel() if constant.any() else None)

    @property
    def constants(self) -> np.ndarray:
        return np.zeros(self.features.shape[1]) if self.constant is None else self.constant

    def slopes(self, direction: np.ndarray, start: int = 0, *, out: np.ndarray | None = None) -> np.ndarray:
        """`direction . features` for the rows from `start` on, or as many as fill `out`."""
        sums = np.empty(self.features.shape[1] - start) if out is None else out
        if not _project(self.features, direction, start, sums, np.empty(_BLOCK)):
            raise ValueError(f"features times weights must stay below {LARGEST:g}")
        return sums

    def scores(self, theta: np.ndarray, start: int = 0, *, out: np.ndarray | None = None) -> np.ndarray:
        sums = self.slopes(theta, start, out=out)
        if self.constant is not None:
            sums += self.constant[start : start + len(sums)]
        return sums


@lean
def _project(
    features: np.ndarray, weights: np.ndarray, start: int, sums: np.ndarray, sizes: np.ndarray
) -> bool:
    """Unlike BLAS, this adds in one fixed order, and gives zero where the terms cancel."""
    too_large = False
    for begin in range(0, len(sums), _BLOCK):
        block = sums[begin : begin + _BLOCK]
        for i in range(len(block)):
            block[i] = sizes[i] = 0.0
        for d in range(len(weights)):
            weight, column = weights[d], features[d, start + begin :]
            if weight != 0:
                for i in range(len(block)):
                    term = weight * column[i]
                    block[i] += term
                    sizes[i] += abs(term)
        for i in range(len(block)):
            too_large |= sizes[i] > LARGEST
            block[i] = block[i] if abs(block[i]) > TIE / 16 * sizes[i] else 0.0
    return not too_large


@dataclass(frozen=True, eq=False, repr=False)
class Trellis:
    """N levels of nodes, with arcs from each level to the next, whose scores are linear in D weights.

    Build one with `dense`, `factored`, `lattice` or `sparse`. It keeps a copy of what it is given.

    >>> Trellis.dense(np.zeros((5, 2, 3)), np.zeros((2, 2, 3)))
    <Trellis of 5 levels, 10 nodes, 3 weights>
    """

    nodes: Terms
    arcs: Terms
    wiring: Wiring  # Every arc on its own.
    shortcut: Wiring | None = None  # The same paths through hubs, where that is less work.
    states: int | None = None  # None if the trellis is sparse.
    uniform: bool = False  # Whether one table of arcs serves every step.

    @property
    def levels(self) -> int:
        return len(self.wiring.node) - 1

    @property
    def dimension(self) -> int:
        return len(self.nodes.features)

    @cached_property
    def starts(self) -> np.ndarray:
        """The first level of each sequence, and then N. Only a `packed` trellis has several sequences."""
        return np.append(0, np.flatnonzero(self.wiring.steps[:, 0] < 0) + 1)

    def level_in_sequence(self, level: int) -> int:
        return level - int(self.starts[self.starts <= level][-1])

    def features_of(self, states: np.ndarray, arcs: np.ndarray) -> np.ndarray:
        """[D] the summed features of a path. `arcs` [N] are their places in `wiring`, or -1 where none is."""
        inner = np.flatnonzero(arcs >= 0)
        of_nodes = self.nodes.features.take(self.wiring.node[:-1] + states, axis=1)
        of_arcs = self.arcs.features.take(self.wiring.rows(arcs[inner], inner), axis=1)
        return of_nodes.sum(axis=1, dtype=np.float64) + of_arcs.sum(axis=1, dtype=np.float64)

    def __repr__(self) -> str:
        return f"<Trellis of {self.levels} levels, {self.wiring.node[-1]} nodes, {self.dimension} weights>"

    @classmethod
    def dense(
        cls,
        node_features: ArrayLike,
        arc_features: ArrayLike,
        *,
        node_constant: ArrayLike | None = None,
        arc_constant: ArrayLike | None = None,
    ) -> Trellis:
        """Any state may follow any other.

        `node_features` is [N, S, D] and `node_constant` [N, S]. `arc_features` is [S, S, D] and
        `arc_constant` [S, S]; either may have a first axis of N - 1 to differ from step to step.
        """
        nodes, (levels, states, dimension) = _grid(node_features, node_constant)
        pairs, steps = (states, states), (levels - 1, states, states)
        features = checks.numbers("arc_features", arc_features, (*pairs, dimension), (*steps, dimension))
        if features.ndim == 4 or np.ndim(arc_constant) == 3:  # type: ignore[arg-type]
            constant = checks.constants("arc_constant", arc_constant, steps, pairs)
            arcs = Terms.of(np.broadcast_to(features, (*steps, dimension)), constant)
            kinds = np.arange(states * states).reshape(pairs)
            return cls(nodes, arcs, wiring.complete(levels, kinds, kinds.size), states=states)

        constant = checks.constants("arc_constant", arc_constant, pairs, steps)
        # Neighbouring sources that enter a target alike share a row.
        new = np.ones(pairs, bool)
        new[:, 1:] = ((features[1:] != features[:-1]).any(axis=2) | (constant[1:] != constant[:-1])).T
        kinds = (np.cumsum(new) - 1).reshape(pairs).T
        return cls._uniform(nodes, levels, kinds, features.swapaxes(0, 1)[new], constant.T[new])

    @classmethod
    def factored(
        cls,
        node_features: ArrayLike,
        groups: ArrayLike,
        within_features: ArrayLike,
        between_features: ArrayLike,
        *,
        node_constant: ArrayLike | None = None,
        within_constant: ArrayLike | None = None,
        between_constant: ArrayLike | None = None,
    ) -> Trellis:
        """States fall into groups, and an arc between two groups depends on the groups alone.

        `groups` [S] numbers each state's group. Arcs inside a group are read from `within_features`
        [S, S, D]. All others are read from `between_features`: [D], or [G, G, D] by the two groups. The
        constants have the same shapes without D. It is fastest when each group's states are adjacent.
        """
        nodes, (levels, states, dimension) = _grid(node_features, node_constant)
        group = checks.indices("groups", groups, (states,), np.iinfo(np.int32).max)
        count = int(group.max()) + 1
        within = checks.numbers("within_features", within_features, (states, states, dimension))
        between = checks.numbers(
            "between_features", between_features, (dimension,), (count, count, dimension)
        )
        inside = group[:, None] == group
        kinds = group[:, None] * count + group if between.ndim == 3 else np.zeros(inside.shape, np.int32)
        outer = checks.constants("between_constant", between_constant, between.shape[:-1]).ravel()
        inner = checks.constants("within_constant", within_constant, inside.shape)[inside]
        kinds[inside] = len(outer) + np.arange(len(inner))
        features = np.concatenate([between.reshape(len(outer), dimension), within[inside]])
        return cls._uniform(nodes, levels, kinds, features, np.concatenate([outer, inner]))

    @classmethod
    def lattice(
        cls,
        node_features: ArrayLike,
        kinds: ArrayLike,
        kind_features: ArrayLike,
        *,
        node_constant: ArrayLike | None = None,
        kind_constant: ArrayLike | None = None,
    ) -> Trellis:
        """Each step has R kinds of arc, as between the candidates that pruning leaves on two levels.

        `kinds` [N - 1, S, S] picks each arc's row of `kind_features` [N - 1, R, D] and `kind_constant`.
        """
        nodes, (levels, states, dimension) = _grid(node_features, node_constant)
        features = checks.numbers("kind_features", kind_features, (levels - 1, "R", dimension))
        rows = features.shape[1]
        kinds = checks.indices("kinds", kinds, (levels - 1, states, states), rows)
        constant = checks.constants("kind_constant", kind_constant, (levels - 1, rows), (rows,))
        return cls(nodes, Terms.of(features, constant), wiring.complete(levels, kinds, rows), states=states)

    @classmethod
    def sparse(
        cls,
        node_features: Sequence[ArrayLike],
        arcs: Sequence[ArrayLike],
        arc_features: Sequence[ArrayLike],
        *,
        node_constant: Sequence[ArrayLike] | None = None,
        arc_constant: Sequence[ArrayLike] | None = None,
    ) -> Trellis:
        """Each level has its own nodes, and only the arcs listed exist. Every argument is a list.

        `node_features[n]` is [S_n, D]. `arcs[n]` is [A_n, 2]: a node of level n and a node of level n + 1.
        `arc_features[n]` is [A_n, D]. The constants are [S_n] and [A_n].
        """
        if len(node_features) == 0:
            raise ValueError("a trellis needs at least one level")
        dimension = checks.numbers("node_features[0]", node_features[0], ("S", "D")).shape[1]
        sizes = [len(np.atleast_1d(level)) for level in node_features]
        nodes = _joined_terms("node", node_features, node_constant, sizes, dimension)
        if len(arcs) != len(sizes) - 1:
            raise ValueError(f"arcs must have {len(sizes) - 1} entries, one a step, not {len(arcs)}")
        for level, step in enumerate(arcs):
            if np.size(step) == 0:
                raise checks.NoPathError(level + 1)
        if sizes[0] == 0:
            raise checks.NoPathError(0)
        pairs = [
            checks.indices(f"arcs[{n}]", step, ("A", 2), sizes[n : n + 2]) for n, step in enumerate(arcs)
        ]
        terms = _joined_terms("arc", arc_features, arc_constant, list(map(len, pairs)), dimension)
        return cls(nodes, terms, wiring.listed(sizes, pairs))

    @classmethod
    def _uniform(
        cls, nodes: Terms, levels: int, kinds: np.ndarray, features: np.ndarray, constant: np.ndarray
    ) -> Trellis:
        """The same arcs at every step. One more row, which scores nothing, serves any arcs into hubs."""
        if shortcut := wiring.through_hubs(levels, kinds, constant > -np.inf, free=len(constant)):
            features, constant = np.pad(features, ((0, 1), (0, 0))), np.append(constant, 0.0)
        arcs = Terms.of(features, constant)
        return cls(nodes, arcs, wiring.complete(levels, kinds), shortcut, len(kinds), uniform=True)


def packed(trellises: Sequence[Trellis]) -> Trellis:
    """One trellis whose paths are one of each, end to end. With shortcuts, all must have the same arcs."""
    features = np.hstack([each.nodes.features for each in trellises])
    nodes = Terms.of(features.T, np.concatenate([each.nodes.constants for each in trellises]))
    rows, starts = wiring.shared(
        [np.vstack([each.arcs.features, each.arcs.constants]).T for each in trellises]
    )
    every = wiring.joined([each.wiring for each in trellises], starts)
    shortcuts = [each.shortcut for each in trellises if each.shortcut]
    shortcut = wiring.joined(shortcuts, starts) if shortcuts else None
    uniform = all(each.uniform for each in trellises) and not every.steps[:, 1:].any()
    return Trellis(
        nodes, Terms.of(rows[:, :-1], rows[:, -1].copy()), every, shortcut, trellises[0].states, uniform
    )


def _grid(features: ArrayLike, constant: ArrayLike | None) -> tuple[Terms, tuple[int, ...]]:
    array = checks.numbers("node_features", features, ("N", "S", "D"))
    if 0 in array.shape[:2]:
        raise ValueError(f"a trellis needs a level and a state, but node_features is {list(array.shape)}")
    shape = array.shape[:2]
    return Terms.of(array, checks.constants("node_constant", constant, shape, shape[1:])), array.shape


def _joined_terms(
    part: str,
    features: Sequence[ArrayLike],
    constant: Sequence[ArrayLike] | None,
    sizes: list[int],
    width: int,
) -> Terms:
    rows = checks.joined(f"{part}_features", features, sizes, width)
    if constant is None:
        return Terms.of(rows, np.zeros(len(rows)))
    return Terms.of(rows, checks.joined(f"{part}_constant", constant, sizes, forbids=True).astype(np.float64))
