"""Which arcs enter which node: the one layout that every kind of trellis is reduced to.

Between two levels lie *slots*: first the hubs, then the nodes of the later level. Each slot has a list of
incoming arcs. An arc's source counts through the nodes of the earlier level and on through the hubs. A hub
stands for the best of a range of nodes, so that many nodes which treat that range alike compare it once.
Lists are in order of source node, and the first of equal paths wins, so hubs never change a result.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

END = (-1, 0, 0)  # No arcs leave the level.
_SHORTEST_HUB = 3


class Wiring(NamedTuple):
    """With `slot, kind_shift, row_shift = steps[n]`, slot i after level n lists these arcs a:

    `first[slot + i] <= a < first[slot + i + 1]`. Each comes from `source[a]`, and its features are row
    `kind[a + kind_shift] + row_shift`. Several sequences can lie end to end: each one's last step is `END`.
    """

    node: np.ndarray  # [N + 1] where each level starts among all nodes
    steps: np.ndarray  # [N, 3]
    first: np.ndarray
    source: np.ndarray
    kind: np.ndarray
    hubs: int = 0
    cuts: np.ndarray = np.empty(0, np.int64)  # From 0 to S: the ends of the hubs' ranges. Empty without hubs.

    def rows(self, arcs: np.ndarray, level: np.ndarray | int) -> np.ndarray:
        return self.kind[arcs + self.steps[level, 1]] + self.steps[level, 2]


def _steps(levels: int, strides: tuple[int, int, int] = (0, 0, 0)) -> np.ndarray:
    steps = np.arange(levels)[:, None] * strides
    steps[-1] = END
    return steps


def complete(levels: int, kinds: np.ndarray, row_stride: int = 0) -> Wiring:
    """An arc for every pair of states. `kinds` is [source, target], or one such table for each step."""
    states = kinds.shape[-1]
    return Wiring(
        node=np.arange(levels + 1) * states,
        steps=_steps(levels, (0, states * states if kinds.ndim == 3 else 0, row_stride)),
        first=np.arange(states + 1) * states,
        source=np.tile(np.arange(states, dtype=np.int32), states),
        kind=kinds.swapaxes(-1, -2).astype(np.int32, order="C").ravel(),
    )


def joined(wirings: Sequence[Wiring], row_starts: np.ndarray) -> Wiring:
    """Sequences with the same hubs, end to end. Each one's rows now begin at its place in `row_starts`."""
    source, source_at = shared([each.source for each in wirings])
    first, first_at = shared([each.first + at for each, at in zip(wirings, source_at, strict=True)])
    kind, kind_at = shared([each.kind for each in wirings])
    shifts = np.column_stack([first_at, kind_at - source_at, row_starts])
    steps = np.concatenate([each.steps for each in wirings])
    steps += shifts.repeat([len(each.steps) for each in wirings], axis=0) * (steps[:, :1] >= 0)
    node = np.concatenate([[0], *(each.node[1:] - each.node[:-1] for each in wirings)]).cumsum()
    return wirings[0]._replace(node=node, steps=steps, first=first, source=source, kind=kind)


def shared(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct arrays end to end, and the place where each of `arrays` begins."""
    distinct, places, starts, end = [], {}, [], 0
    for array in arrays:
        if (key := (array.dtype, array.tobytes())) not in places:
            distinct.append(array)
            places[key], end = end, end + len(array)
        starts.append(places[key])
    return np.concatenate(distinct), np.array(starts)


def listed(sizes: Sequence[int], arcs: Sequence[np.ndarray]) -> Wiring:
    """Levels of any sizes. `arcs[n]` holds (source, target) pairs, whose rows follow in the order given."""
    node = np.cumsum([0, *sizes])
    source, target = np.concatenate([np.empty((0, 2), np.int32), *arcs]).T
    target = target + np.repeat(node[1:-1], [len(pairs) for pairs in arcs])
    order = np.lexsort((source, target))
    first = np.searchsorted(target[order], np.arange(node[-1] + 1))
    steps = _steps(len(sizes))
    steps[:-1, 0] = node[1:-1]
    return Wiring(node, steps, first, source[order], order.astype(np.int32))


def through_hubs(levels: int, kinds: np.ndarray, allowed: np.ndarray, free: int) -> Wiring | None:
    """The arcs of `kinds[source, target]` with a hub for each range of sources that targets share.

    Rows that are not `allowed` are left out, and row `free` must score nothing. None if little is saved.
    """
    states = len(kinds)
    target, start = np.nonzero(np.diff(kinds.T, prepend=-1))
    stop = np.roll(start, -1)
    stop[stop == 0] = states
    runs = np.stack([target, start, stop, kinds[start, target]], axis=1)
    runs = runs[allowed[runs[:, 3]]]
    most = states * states // 4
    if len(runs) > most:
        return None

    uses = Counter(map(tuple, runs[:, 1:3].tolist()))
    common = [(stop - start, start) for (start, stop), count in uses.items() if count > 1]
    # For each start, the (stop, source) of the node and the hubs that begin there, shortest first.
    ranges = [[(state + 1, state)] for state in range(states)]

    def cover(start: int, stop: int, kind: int) -> list[tuple[int, int]]:
        arcs = []
        while start < stop:
            start, source = next(entry for entry in reversed(ranges[start]) if entry[0] <= stop)
            arcs.append((source, kind))
        return arcs

    hubs: list[list[tuple[int, int]]] = []
    for length, begin in sorted(common):
        if length >= _SHORTEST_HUB:
            hubs.append(cover(begin, begin + length, free))
            ranges[begin].append((begin + length, states + len(hubs) - 1))
    nodes: list[list[tuple[int, int]]] = [[] for _ in range(states)]
    for state, *run in runs.tolist():
        nodes[state] += cover(*run)

    first = np.cumsum([0, *map(len, hubs + nodes)])
    if first[-1] > most:
        return None
    source, kind = np.array([arc for slot in hubs + nodes for arc in slot], np.int32).reshape(-1, 2).T.copy()
    cuts = {end for begin, entries in enumerate(ranges) for stop, _ in entries[1:] for end in (begin, stop)}
    ends = np.array(sorted(cuts and cuts | {0, states}), np.int64)
    return Wiring(np.arange(levels + 1) * states, _steps(levels), first, source, kind, len(hubs), ends)
