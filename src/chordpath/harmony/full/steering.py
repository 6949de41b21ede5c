"""How pins change the network's belief, in their own frames and in those around them.

A pin claims a share of a nearby frame's belief: the chance that its key, or label, still holds there.
"""

from collections.abc import Iterator

import numpy as np

from chordpath.harmony.full.candidates import Candidates
from chordpath.harmony.full.vocabulary import KEYS
from chordpath.harmony.pins import Placed
from chordpath.harmony.states import codes_of, states_of
from chordpath.music.label import Key, Label
from chordpath.music.pitch import pitch_class

# A pin shows that the network missed something here, so changes are likelier than it thinks: by this a frame.
KEY_HAZARD = 0.03
LABEL_HAZARD = 0.1
DOUBT = 0.01  # No reading is less likely than this.
FELT = 0.02  # Smaller claims are dropped.
ECHO = 0.9  # What a pinned span claims wherever the same music comes again.
FREE = -1


def key_index(key: Key) -> int:
    return 2 * pitch_class(key.tonic) + key.minor


def claimed_keys(found: Candidates, states: np.ndarray, pins: Placed) -> np.ndarray:
    """[N, KEYS] the share of each frame's belief that the pins claim for their keys."""
    keyed = [(frames, pin, key_index(pin.key)) for frames, pin in pins if pin.key]
    held = _held(len(found.nodes), [(frames, index) for frames, _, index in keyed])
    keys = (2 * states["tonic"] + states["minor"])[found.nodes]
    claims = np.zeros((len(held), KEYS), np.float32)
    for frames, near in _neighbourhoods(held):
        key = held[frames.start]
        support = (found.key[near].mean(axis=2) * (keys[near] == key)).max(axis=1)
        stay = (1 - found.change[near, 3]) * (1 - KEY_HAZARD)
        claims[near, key] += _reach(support, stay, frames.start - near.start, frames.stop - near.start)
    spans = _held(len(held), [(frames, index) for frames, pin, index in keyed if pin.end])
    echoed = np.where(held == FREE, _echoes(spans, found.passage), FREE)
    claims[echoed != FREE] *= 1 - ECHO
    claims[echoed != FREE, echoed[echoed != FREE]] += ECHO
    return claims / np.maximum(claims.sum(axis=1, keepdims=True), 1)


def claim_labels(found: Candidates, states: np.ndarray, pins: Placed, struck: np.ndarray) -> np.ndarray:
    """Move belief in `found` to the pinned labels. Returns `states` with any label that it lacked.

    A pin without an end reaches both ways, but not back into a chord that is held and not `struck` there.
    """
    labelled = [(frames, pin) for frames, pin in pins if pin.label]
    states, numbers = _numbered(states, states_of(pin.label for _, pin in labelled if pin.label))
    numbered = [(frames, number) for (frames, _), number in zip(labelled, numbers.tolist(), strict=True)]
    held, belief = _held(len(found.nodes), numbered), found.belief
    spans = _held(len(held), [each for each, (_, pin) in zip(numbered, labelled, strict=True) if pin.end])
    for frames, near in _neighbourhoods(held):
        number, near = held[frames.start], frames if spans[frames.start] != FREE else near
        near = near if struck[frames.start] else slice(frames.start, near.stop)
        support = (belief[near] * (found.nodes[near] == number)).sum(axis=1)
        stay = found.change[near, 0] * (1 - LABEL_HAZARD)
        claims = _reach(support, stay, frames.start - near.start, frames.stop - near.start)
        for at in np.flatnonzero(claims).tolist():
            _claim(found, states, at + near.start, number, claims[at])
    echoed = np.where(held == FREE, _echoes(spans, found.passage), FREE)
    for at in np.flatnonzero(echoed != FREE).tolist():
        _claim(found, states, at, echoed[at], ECHO)
    return states


def claim_chords(found: Candidates, states: np.ndarray, pins: Placed) -> np.ndarray:
    """Give each node under a chord symbol that chord, in the node's key. Returns `states` as above.

    A node keeps its belief if it had the chord already, and less of it the more it had to change.
    """
    chords = [(frames, pin.chord) for frames, pin in pins if pin.chord and not pin.label]
    held = _held(len(found.nodes), [(frames, index) for index, (frames, _) in enumerate(chords)])
    for frames, pin in pins:
        if pin.label:
            held[frames] = FREE
    at, c_major = np.flatnonzero(held != FREE), Key(0, False)
    wanted = states_of(Label(c_major, c_major, *chord[:3]) for _, chord in chords)[held[at], None]
    changed = states[found.nodes[at]]
    same_root, same_quality = (changed[name] == wanted[name] for name in ("root", "quality"))
    for name, plain in ("tonicized", "tonic"), ("tonicized_minor", "minor"):
        changed[name] = np.where(same_root, changed[name], changed[plain])
    for name in "root", "quality", "bass":
        changed[name] = wanted[name]
    states, found.nodes[at] = _numbered(states, changed)
    kept = np.select([same_root & same_quality, same_root], [1, 0.1], DOUBT)
    found.in_key[at] = (found.in_key[at] + DOUBT**2) * kept[..., None]
    found.in_key[at] /= found.belief[at].sum(axis=1)[:, None, None]
    found.chord[at] = 1
    return states


def _numbered(states: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`states` with those of `wanted` after them, and the first place of each wanted one."""
    if not wanted.size:
        return states, np.zeros(wanted.shape, int)
    every = np.concatenate([states, np.unique(wanted)])
    codes, firsts = np.unique(codes_of(every), return_index=True)
    return every, firsts[np.searchsorted(codes, codes_of(wanted))]


def _held(frames: int, values: list[tuple[slice, int]]) -> np.ndarray:
    """[N] the first of the values that covers each frame."""
    held = np.full(frames, FREE)
    for where, value in reversed(values):
        held[where] = value
    return held


def _echoes(held: np.ndarray, passage: np.ndarray) -> np.ndarray:
    """[N] what is held at another frame where the music is the same."""
    by_passage = np.full(passage.max() + 1, FREE)
    by_passage[passage[held != FREE]] = held[held != FREE]
    return by_passage[passage]


def _claim(found: Candidates, states: np.ndarray, frame: int, state: int, share: float) -> None:
    """Give a state `share` of its key's belief, in place of the least likely node if it has none."""
    nodes, key, given_key, chord = (field[frame] for field in found[:4])
    same_key = states[["tonic", "minor"]][nodes] == states[["tonic", "minor"]][state]
    if not same_key.any():
        return
    node = np.argmax(nodes == state)
    if nodes[node] != state:
        node = np.argmin((key * given_key).sum(axis=1))
        nodes[node], key[node], given_key[node], chord[node] = state, key[same_key].max(axis=0), 0, 0
    given_key[same_key] *= 1 - share
    given_key[node] += share
    chord[node] = max(chord[node], share)


def _neighbourhoods(held: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """The frames of each run of one pinned value, and those between the runs on either side."""
    edges = np.flatnonzero(np.diff(held, prepend=FREE - 1, append=FREE - 1))
    starts, stops = (side[held[edges[:-1]] != FREE].tolist() for side in (edges[:-1], edges[1:]))
    for before, start, stop, after in zip([0, *stops], starts, stops, [*starts[1:], len(held)], strict=False):
        yield slice(start, stop), slice(before, after)


def _reach(support: np.ndarray, stay: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The chance that what holds from frame `start` up to `stop` holds at each frame.

    It ends where the network hears a change (1 - `stay`), and as the network's `support` for it falls.
    """
    rise = (support[1:] + DOUBT) / (support[:-1] + DOUBT)
    forward, backward = (np.minimum(ratio, 1) * stay[1:] for ratio in (rise, 1 / rise))
    before, after = np.cumprod(backward[:start][::-1])[::-1], np.cumprod(forward[stop - 1 :])
    chance = np.concatenate([before, np.ones(stop - start), after])
    return np.where(chance > FELT, chance, 0)
