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

_SHORTEST_HUB = 3


class Wiring(NamedTuple):
    """For the arcs that leave level n, slot i lists `first[slot[n] + i] : first[slot[n] + i + 1]`.

    Arc a comes from `source[a]`, and its features are row `kind[a + n * kind_stride] + n * row_stride`.
    """

    node: np.ndarray  # [N + 1] where each level starts among all nodes
    slot: np.ndarray  # [N - 1]
    first: np.ndarray
    source: np.ndarray
    kind: np.ndarray
    hubs: int = 0
    kind_stride: int = 0
    row_stride: int = 0
    cuts: np.ndarray = np.empty(0, np.int64)  # From 0 to S: the ends of the hubs' ranges. Empty without hubs.

    def rows(self, arcs: np.ndarray, level: np.ndarray | int) -> np.ndarray:
        return self.kind[arcs + level * self.kind_stride] + level * self.row_stride


def complete(levels: int, kinds: np.ndarray, row_stride: int = 0) -> Wiring:
    """An arc for every pair of states. `kinds` is [source, target], or one such table for each step."""
    states = kinds.shape[-1]
    return Wiring(
        node=np.arange(levels + 1) * states,
        slot=np.zeros(levels - 1, np.int64),
        first=np.arange(states + 1) * states,
        source=np.tile(np.arange(states, dtype=np.int32), states),
        kind=kinds.swapaxes(-1, -2).astype(np.int32, order="C").ravel(),
        kind_stride=states * states if kinds.ndim == 3 else 0,
        row_stride=row_stride,
    )


def listed(sizes: Sequence[int], arcs: Sequence[np.ndarray]) -> Wiring:
    """Levels of any sizes. `arcs[n]` holds (source, target) pairs, whose rows follow in the order given."""
    node = np.cumsum([0, *sizes])
    source, target = np.concatenate([np.empty((0, 2), np.int32), *arcs]).T
    target = target + np.repeat(node[1:-1], [len(pairs) for pairs in arcs])
    order = np.lexsort((source, target))
    first = np.searchsorted(target[order], np.arange(node[-1] + 1))
    return Wiring(node, node[1:-1].copy(), first, source[order], order.astype(np.int32))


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
    shared = [(stop - start, start) for (start, stop), count in uses.items() if count > 1]
    # For each start, the (stop, source) of the node and the hubs that begin there, shortest first.
    ranges = [[(state + 1, state)] for state in range(states)]

    def cover(start: int, stop: int, kind: int) -> list[tuple[int, int]]:
        arcs = []
        while start < stop:
            start, source = next(entry for entry in reversed(ranges[start]) if entry[0] <= stop)
            arcs.append((source, kind))
        return arcs

    hubs: list[list[tuple[int, int]]] = []
    for length, begin in sorted(shared):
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
    node, slot = np.arange(levels + 1) * states, np.zeros(levels - 1, np.int64)
    return Wiring(
        node,
        slot,
        first,
        source,
        kind,
        len(hubs),
        cuts=np.array(sorted(cuts and cuts | {0, states}), np.int64),
    )
