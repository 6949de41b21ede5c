"""The few likeliest labels of each frame, picked from the network's probabilities."""

import math
from typing import NamedTuple

import numpy as np

from chordpath.kernels import compiled

NODES = 12


class Candidates(NamedTuple):
    """Probabilities for the nodes of a lattice. Only a network of format 1 has two output heads."""

    nodes: np.ndarray  # [N, NODES] states
    key: np.ndarray  # [N, NODES, heads] of the node's key
    in_key: np.ndarray  # [N, NODES, heads] of its label, given that key
    chord: np.ndarray  # [N, NODES] of its root and quality, whatever the key
    change: np.ndarray  # [N, 4] that nothing, the inversion, the chord or the key has just changed
    phrasing: np.ndarray  # [N, 7] that each of CADENCES arrives, and that a phrase ends. [N, 0] if unknown.
    passage: np.ndarray  # [N] equal where the music repeats

    @property
    def belief(self) -> np.ndarray:
        """[N, NODES] the probability of each node, as the mean of the heads."""
        return (self.key * self.in_key) @ np.full(self.key.shape[2], 1 / self.key.shape[2], np.float32)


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
    heads, frames, supposed, functions = function.shape
    inversions = inversion.shape[3]
    nodes, chords = np.zeros((frames, NODES), np.int32), np.zeros((frames, NODES), np.float32)
    chances = np.zeros((2, frames, NODES, heads), np.float32)
    merit, given_key = np.zeros((frames, NODES)), np.zeros((heads, inversions))
    for frame in range(frames):
        last = 0
        for k in range(supposed):
            # Unlikely keys get more room than their due: the path may need them to stay in one key.
            room = (np.float64(key[0, frame, k]) + key[-1, frame, k] + 1e-20) ** 0.5
            for f in range(functions):
                if room * (function[0, frame, k, f] + function[-1, frame, k, f]) <= merit[frame, last]:
                    continue
                sound = chord_of[keys[frame, k], f]
                for head in range(heads):
                    total = 0.0
                    for i in range(inversions):
                        given_key[head, i] = math.exp(np.float64(inversion[head, frame, sound, i]))
                        total += given_key[head, i]
                    for i in range(inversions):
                        given_key[head, i] *= function[head, frame, k, f] / total
                for i in range(inversions):
                    if room * (given_key[0, i] + given_key[-1, i]) <= merit[frame, last]:
                        continue
                    merit[frame, last] = room * (given_key[0, i] + given_key[-1, i])
                    moved_key = (keys[frame, k] + 2 * origin) % len(chord_of)
                    nodes[frame, last] = (moved_key * functions + f) * inversions + i
                    chords[frame, last] = chord[frame, sound]
                    for head in range(heads):
                        chances[0, frame, last, head] = key[head, frame, k]
                        chances[1, frame, last, head] = given_key[head, i]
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
    chosen = Candidates(*(field[speakers] for field in found))
    return chosen._replace(change=found.change[first], phrasing=np.add.reduceat(found.phrasing, first))
