"""The few likeliest labels of each frame, picked from the network's probabilities."""

import math
from typing import NamedTuple

import numpy as np

from chordpath.harmony.full.vocabulary import INVERSIONS, KEYS
from chordpath.kernels import compiled

NODES = 12
VOICES = 2


class Candidates(NamedTuple):
    """Probabilities for the nodes of a lattice. The two VOICES are all annotators, and the favoured ones."""

    nodes: np.ndarray  # [N, NODES] states
    key: np.ndarray  # [N, NODES, VOICES] of the node's key
    in_key: np.ndarray  # [N, NODES, VOICES] of its label, given that key
    chord: np.ndarray  # [N, NODES] of its root and quality, whatever the key
    change: np.ndarray  # [N, 4] that nothing, the inversion, the chord or the key has just changed
    passage: np.ndarray  # [N] equal where the music repeats

    @property
    def belief(self) -> np.ndarray:
        """[N, NODES] the probability of each node, as the mean of the voices."""
        return (self.key * self.in_key) @ np.full(VOICES, 1 / VOICES, np.float32)


@compiled
def likeliest(
    keys: np.ndarray,
    key: np.ndarray,
    function: np.ndarray,
    chord: np.ndarray,
    inversion: np.ndarray,
    chord_of: np.ndarray,
    origin: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of `Candidates`, from outputs whose pitches count from `origin`."""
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


def coarsened(found: Candidates, bounds: np.ndarray, grid: np.ndarray, pinned: list[int]) -> Candidates:
    """A frame for each cell of `grid`: a pinned one, or the one whose best label holds most of it."""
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
