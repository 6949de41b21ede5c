"""The few likeliest labels of each frame, picked from the network's probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from chordpath.harmony.full.vocabulary import INVERSIONS, KEYS
from chordpath.harmony.states import states_of
from chordpath.music.label import Key, Mark
from chordpath.music.pitch import pitch_class

NODES = 12
FELT = 0.02  # A pin is not felt in frames less likely than this to share its chord or key.


class Candidates(NamedTuple):
    nodes: np.ndarray  # [N, NODES] states
    key: np.ndarray  # [N, NODES] probability of the node's key
    in_key: np.ndarray  # [N, NODES] probability of its label, given that key
    chord: np.ndarray  # [N, NODES] probability of its root and quality, whatever the key
    change: (
        np.ndarray
    )  # [N, 4] probability that nothing, the inversion, the chord or the key has just changed


@njit(cache=True, nogil=True)
def likeliest(
    keys: np.ndarray,
    key: np.ndarray,
    function: np.ndarray,
    chord: np.ndarray,
    inversion: np.ndarray,
    chord_of: np.ndarray,
    origin: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of `Candidates`, from the network's outputs, whose pitches count from `origin`."""
    frames, supposed, functions = function.shape
    nodes, chances = np.zeros((frames, NODES), np.int32), np.zeros((3, frames, NODES), np.float32)
    merit, odds = np.empty(NODES), np.empty(INVERSIONS)
    for frame in range(frames):
        merit[:] = -1
        last = 0
        for k in range(supposed):
            # Unlikely keys get more room than their due: the path may need them to stay in one key.
            room = np.sqrt(key[frame, k])
            for f in range(functions):
                if room * function[frame, k, f] <= merit[last]:
                    continue
                sound, total = chord_of[keys[frame, k], f], 0.0
                for i in range(INVERSIONS):
                    odds[i] = np.exp(np.float64(inversion[frame, sound, i]))
                    total += odds[i]
                for i in range(INVERSIONS):
                    in_key = function[frame, k, f] * odds[i] / total
                    if room * in_key <= merit[last]:
                        continue
                    merit[last] = room * in_key
                    nodes[frame, last] = (
                        (keys[frame, k] + 2 * origin) % KEYS * functions + f
                    ) * INVERSIONS + i
                    chances[0, frame, last], chances[1, frame, last] = key[frame, k], in_key
                    chances[2, frame, last] = chord[frame, sound]
                    for node in range(NODES):
                        if merit[node] < merit[last]:
                            last = node
    return nodes, chances[0], chances[1], chances[2]


def reach(change: np.ndarray, frame: int) -> np.ndarray:
    """[N] the probability that no change lies between `frame` and each frame, or 0 if that is slight."""
    stay = 1 - change
    chance = np.concatenate([np.cumprod(stay[frame:0:-1])[::-1], [1], np.cumprod(stay[frame + 1 :])])
    return np.where(chance > FELT, chance, 0)


def key_index(key: Key) -> int:
    return 2 * pitch_class(key.tonic) + key.minor


def pinned_keys(change: np.ndarray, pins: Sequence[tuple[int, Mark]]) -> np.ndarray:
    """[N, KEYS] the share of each frame's belief that the pins claim for their keys."""
    claims = np.zeros((len(change), KEYS), np.float32)
    for frame, pin in pins:
        claim = claims[:, key_index(pin.key)]
        np.maximum(claim, reach(change[:, 3], frame), out=claim)
    for frame, pin in reversed(pins):
        claims[frame] = np.arange(KEYS) == key_index(pin.key)
    return claims / np.maximum(claims.sum(axis=1, keepdims=True), 1)


def with_pinned_labels(found: Candidates, states: np.ndarray, pins: Sequence[tuple[int, Mark]]) -> np.ndarray:
    """Move belief to each pinned label as far as its chord is likely to last. Returns `states` with any new ones."""
    for frame, pin in reversed(pins):
        if pin.label is None:
            continue
        state = states_of([pin.label])
        if not (states == state).any():
            states = np.concatenate([states, state])
        index = np.argmax(states == state)
        claim = reach(1 - found.change[:, 0], frame)
        for at in np.flatnonzero(claim):
            nodes = found.nodes[at]
            same_key = states[["tonic", "minor"]][nodes] == state[["tonic", "minor"]]
            if not same_key.any():
                continue
            node = np.argmax(nodes == index)
            if nodes[node] != index:
                node = np.argmin(found.key[at] * found.in_key[at])
                found.key[at, node] = found.key[at, same_key].max()
                nodes[node], found.in_key[at, node], found.chord[at, node] = index, 0, 0
            found.in_key[at, same_key] *= 1 - claim[at]
            found.in_key[at, node] += claim[at]
            found.chord[at, node] = max(found.chord[at, node], claim[at])
    return states


def coarsened(found: Candidates, bounds: np.ndarray, grid: np.ndarray, pinned: list[int]) -> Candidates:
    """A frame for each cell of `grid`: the one whose best label holds most of the cell, or else a pinned one."""
    cell = np.searchsorted(grid, (bounds[:-1] + bounds[1:]) / 2) - 1
    belief = found.key * found.in_key
    best = found.nodes[np.arange(len(cell)), belief.argmax(axis=1)]
    _, party = np.unique(cell * (best.max() + 1) + best, return_inverse=True)
    votes = belief.max(axis=1) * np.diff(bounds)
    support = np.bincount(party, votes)[party]
    support[pinned] = np.inf
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    speakers = np.lexsort((-votes, -support, cell))[first]
    return Candidates(*(field[speakers] for field in found))._replace(change=found.change[first])
