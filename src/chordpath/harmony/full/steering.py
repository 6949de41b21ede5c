"""How a pin changes the network's belief about the frames around it.

A pin claims a share of a nearby frame's belief: the chance that its key, or label, still holds there.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from chordpath.harmony.full.candidates import Candidates
from chordpath.harmony.full.vocabulary import KEYS
from chordpath.harmony.pins import in_key
from chordpath.harmony.states import states_of
from chordpath.music.label import Key, Mark
from chordpath.music.pitch import pitch_class

Pins = Sequence[tuple[int, Mark]]  # Each with its frame.

# A pin shows that the network missed something here, so changes are likelier than it thinks: by this a frame.
KEY_HAZARD = 0.03
LABEL_HAZARD = 0.1
DOUBT = 0.01  # No reading is less likely than this.
FELT = 0.02  # Smaller claims are dropped.


def key_index(key: Key) -> int:
    return 2 * pitch_class(key.tonic) + key.minor


def claimed_keys(found: Candidates, states: np.ndarray, pins: Pins) -> np.ndarray:
    """[N, KEYS] the share of each frame's belief that the pins claim for their keys."""
    claims = np.zeros((len(found.nodes), KEYS), np.float32)
    for frame, pin, near in _neighbourhoods(pins, len(claims)):
        support = (found.key[near].mean(axis=2) * in_key(states[found.nodes[near]], pin.key)).max(axis=1)
        stay = (1 - found.change[near, 3]) * (1 - KEY_HAZARD)
        claims[near, key_index(pin.key)] += _reach(support, stay, frame - near.start)
    return claims / np.maximum(claims.sum(axis=1, keepdims=True), 1)


def claim_labels(found: Candidates, states: np.ndarray, pins: Pins) -> np.ndarray:
    """Move belief in `found` to the pinned labels. Returns `states` with any label that it lacked."""
    labelled = [(frame, pin) for frame, pin in pins if pin.label]
    wanted = states_of(pin.label for _, pin in labelled if pin.label)
    numbers = {state: number for number, state in reversed(list(enumerate(states.tolist())))}
    new = [state for state in dict.fromkeys(wanted.tolist()) if state not in numbers]
    numbers |= {state: len(states) + number for number, state in enumerate(new)}
    states, belief = np.concatenate([states, np.array(new, states.dtype)]), found.belief
    for frame, pin, near in _neighbourhoods(labelled, len(belief)):
        assert pin.label
        number = numbers[states_of([pin.label]).item()]
        support = (belief[near] * (found.nodes[near] == number)).sum(axis=1)
        claims = _reach(support, found.change[near, 0] * (1 - LABEL_HAZARD), frame - near.start)
        for at in np.flatnonzero(claims) + near.start:
            _claim(found, at, number, in_key(states[found.nodes[at]], pin.key), claims[at - near.start])
    return states


def _claim(found: Candidates, frame: int, state: int, same_key: np.ndarray, share: float) -> None:
    """Give a state `share` of its key's belief, in place of the least likely node if it has none."""
    if not same_key.any():
        return
    nodes, key, given_key, chord = (field[frame] for field in found[:4])
    node = np.argmax(nodes == state)
    if nodes[node] != state:
        node = np.argmin((key * given_key).sum(axis=1))
        nodes[node], key[node], given_key[node], chord[node] = state, key[same_key].max(axis=0), 0, 0
    given_key[same_key] *= 1 - share
    given_key[node] += share
    chord[node] = max(chord[node], share)


def _neighbourhoods(pins: Pins, frames: int) -> Iterator[tuple[int, Mark, slice]]:
    """The first pin of each pinned frame, with the frames between the pins on either side."""
    firsts = dict(reversed(pins))
    edges = [-1, *sorted(firsts), frames]
    for before, frame, after in zip(edges, edges[1:], edges[2:], strict=False):
        yield frame, firsts[frame], slice(before + 1, after)


def _reach(support: np.ndarray, stay: np.ndarray, origin: int) -> np.ndarray:
    """The chance that what holds at `origin` holds at each frame.

    It ends where the network hears a change (1 - `stay`), and as the network's `support` for it falls.
    """
    rise = (support[1:] + DOUBT) / (support[:-1] + DOUBT)
    forward, backward = (np.minimum(ratio, 1) * stay[1:] for ratio in (rise, 1 / rise))
    chance = np.concatenate([np.cumprod(backward[:origin][::-1])[::-1], [1], np.cumprod(forward[origin:])])
    return np.where(chance > FELT, chance, 0)
