"""The few likeliest labels of each frame, picked from the network's probabilities."""

import math
from typing import NamedTuple

import numpy as np

from chordpath.kernels import lean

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
        return np.einsum("nsh,nsh->ns", self.key, self.in_key) / self.key.shape[2]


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
    heads, frames = key.shape[:2]
    nodes, chords = np.zeros((frames, NODES), np.int32), np.zeros((frames, NODES), np.float32)
    chances = np.zeros((2, frames, NODES, heads), np.float32)
    scratch = np.zeros((frames, NODES)), np.zeros((heads, inversion.shape[3]))
    _pick(keys, key, function, chord, inversion, chord_of, origin, nodes, chances, chords, *scratch)
    return nodes, chances[0], chances[1], chords


@lean
def _pick(
    keys: np.ndarray, key: np.ndarray, function: np.ndarray, chord: np.ndarray, inversion: np.ndarray,
    chord_of: np.ndarray, origin: int,
    nodes: np.ndarray, chances: np.ndarray, chords: np.ndarray, merits: np.ndarray, given_key: np.ndarray,
) -> None:  # fmt: skip
    heads, _, supposed, functions = function.shape
    inversions, other = inversion.shape[3], heads - 1
    for frame, merit in enumerate(merits):
        last, least = 0, 0.0  # The node of least merit so far, which the next better one replaces.
        for k in range(supposed):
            # Unlikely keys get more room than their due: the path may need them to stay in one key.
            room = math.sqrt(np.float64(key[0, frame, k]) + key[other, frame, k] + 1e-20)
            by_first, by_other = function[0, frame, k], function[other, frame, k]
            for f in range(functions):
                if room * (by_first[f] + by_other[f]) <= least:
                    continue
                sound = chord_of[keys[frame, k], f]
                for head in range(heads):
                    total = 0.0
                    for i in range(inversions):
                        given_key[head, i] = math.exp(np.float64(inversion[head, frame, sound, i]))
                        total += given_key[head, i]
                    share = function[head, frame, k, f] / total
                    for i in range(inversions):
                        given_key[head, i] *= share
                for i in range(inversions):
                    own = room * (given_key[0, i] + given_key[other, i])
                    if own <= least:
                        continue
                    merit[last] = least = own
                    moved_key = (keys[frame, k] + 2 * origin) % len(chord_of)
                    nodes[frame, last] = (moved_key * functions + f) * inversions + i
                    chords[frame, last] = chord[frame, sound]
                    for head in range(heads):
                        chances[0, frame, last, head] = key[head, frame, k]
                        chances[1, frame, last, head] = given_key[head, i]
                    for node in range(NODES):
                        if merit[node] < least:
                            last, least = node, merit[node]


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
