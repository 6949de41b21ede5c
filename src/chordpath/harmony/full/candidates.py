"""The few likeliest labels of each frame, picked from the network's probabilities."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from chordpath.harmony.full.vocabulary import INVERSIONS, KEYS
from chordpath.harmony.states import states_of
from chordpath.music.label import Key, Mark
from chordpath.music.pitch import pitch_class

NODES = 12
VOICES = 2
FELT = 0.02  # A pin is not felt in frames less likely than this to share its chord or key.


class Candidates(NamedTuple):
    """Probabilities for the nodes of a lattice. The two VOICES are all annotators, and the favoured ones."""

    nodes: np.ndarray  # [N, NODES] states
    key: np.ndarray  # [N, NODES, VOICES] of the node's key
    in_key: np.ndarray  # [N, NODES, VOICES] of its label, given that key
    chord: np.ndarray  # [N, NODES] of its root and quality, whatever the key
    change: np.ndarray  # [N, 4] that nothing, the inversion, the chord or the key has just changed

    @property
    def belief(self) -> np.ndarray:
        """[N, NODES] the probability of each node, as the mean of the voices."""
        return (self.key * self.in_key) @ np.full(VOICES, 1 / VOICES, np.float32)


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
    _, frames, supposed, functions = function.shape
    nodes, chords = np.zeros((frames, NODES), np.int32), np.zeros((frames, NODES), np.float32)
    chances = np.zeros((2, frames, NODES, VOICES), np.float32)
    merit, given_key = np.zeros((frames, NODES)), np.zeros((VOICES, INVERSIONS))
    for frame in range(frames):
        last = 0
        for k in range(supposed):
            # Unlikely keys get more room than their due: the path may need them to stay in one key.
            room = (np.float64(key[0, frame, k]) + key[1, frame, k] + 1e-20) ** 0.5
            for f in range(functions):
                if room * (function[0, frame, k, f] + function[1, frame, k, f]) <= merit[frame, last]:
                    continue
                sound = chord_of[keys[frame, k], f]
                for voice in range(VOICES):
                    total = 0.0
                    for i in range(INVERSIONS):
                        given_key[voice, i] = math.exp(np.float64(inversion[voice, frame, sound, i]))
                        total += given_key[voice, i]
                    for i in range(INVERSIONS):
                        given_key[voice, i] *= function[voice, frame, k, f] / total
                for i in range(INVERSIONS):
                    if room * (given_key[0, i] + given_key[1, i]) <= merit[frame, last]:
                        continue
                    merit[frame, last] = room * (given_key[0, i] + given_key[1, i])
                    moved_key = (keys[frame, k] + 2 * origin) % KEYS
                    nodes[frame, last] = (moved_key * functions + f) * INVERSIONS + i
                    chords[frame, last] = chord[frame, sound]
                    for voice in range(VOICES):
                        chances[0, frame, last, voice] = key[voice, frame, k]
                        chances[1, frame, last, voice] = given_key[voice, i]
                    for node in range(NODES):
                        if merit[frame, node] < merit[frame, last]:
                            last = node
    return nodes, chances[0], chances[1], chords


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
                node = np.argmin((found.key[at] * found.in_key[at]).sum(axis=1))
                found.key[at, node] = found.key[at, same_key].max(axis=0)
                nodes[node], found.in_key[at, node], found.chord[at, node] = index, 0, 0
            found.in_key[at, same_key] *= 1 - claim[at]
            found.in_key[at, node] += claim[at]
            found.chord[at, node] = max(found.chord[at, node], claim[at])
    return states


def coarsened(found: Candidates, bounds: np.ndarray, grid: np.ndarray, pinned: list[int]) -> Candidates:
    """A frame for each cell of `grid`: the one whose best label holds most of the cell, or else a pinned one."""
    cell = np.searchsorted(grid, (bounds[:-1] + bounds[1:]) / 2) - 1
    belief = found.belief
    best = found.nodes[np.arange(len(cell)), belief.argmax(axis=1)]
    _, party = np.unique(cell * (best.max() + 1) + best, return_inverse=True)
    votes = belief.max(axis=1) * np.diff(bounds)
    support = np.bincount(party, votes)[party]
    support[pinned] = np.inf
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    speakers = np.lexsort((-votes, -support, cell))[first]
    return Candidates(*(field[speakers] for field in found))._replace(change=found.change[first])
