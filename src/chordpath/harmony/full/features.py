"""The full model's trellis: what each of its weights multiplies. A model file names those that it uses."""

from collections.abc import Callable, Sequence

import numpy as np

from chordpath.harmony.full.candidates import Candidates
from chordpath.harmony.full.inputs import BASS, SOUNDING, STRUCK, Inputs
from chordpath.harmony.full.vocabulary import inversions_of
from chordpath.harmony.states import codes_of
from chordpath.kernels import lean
from chordpath.ldp import Trellis
from chordpath.music.label import CHORD_TONES

FLOOR = np.float32(1e-6)
POOLED_FLOOR = 0.01  # Higher, as another frame may lack a node that it would give some belief.
REACH = 2  # Frames on each side that must match too for music to count as repeated.
MIXER = 0x2545F4914F6CDD1D  # Odd, and with its bits well spread.
TICKS = 48  # Lengths are compared to this fraction of a quarter note.
SIZES = np.array([len(tones) for tones in CHORD_TONES.values()])
IS_SUSPENDED = np.array(["sus" in quality for quality in CHORD_TONES])


def passages(inputs: Inputs, lengths: np.ndarray) -> np.ndarray:
    """[N] a number that frames share when they and their neighbours sound the same."""
    hashes, numbers = np.zeros(len(lengths), np.int64), dict[int, int]()
    _hash_passages(inputs.pitches, (SOUNDING, STRUCK, BASS), lengths, hashes)
    return np.array([numbers.setdefault(each, len(numbers)) for each in hashes.tolist()])


@lean
def _hash_passages(
    pitches: np.ndarray, channels: tuple[int, ...], lengths: np.ndarray, hashes: np.ndarray
) -> None:
    for frame in range(len(lengths)):
        code = round(lengths[frame] * TICKS)
        for cell in pitches[frame]:
            for channel in channels:
                code = 2 * code + (cell[channel] > 0)
        for near in range(max(frame - REACH, 0), min(frame + REACH + 1, len(lengths))):
            mixed = (8 * code + near - frame) * MIXER
            hashes[near] += (mixed ^ (mixed >> 32)) * mixed


def pooled(belief: np.ndarray, nodes: np.ndarray, passage: np.ndarray) -> np.ndarray:
    """[N, S] the mean belief in each node's label over the frames of its passage."""
    means = np.empty_like(belief)
    _pool(belief, nodes, passage, passage.argsort(), np.empty(nodes.max() + 1), means)
    return means


@lean
def _pool(
    belief: np.ndarray,
    nodes: np.ndarray,
    passage: np.ndarray,
    order: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
) -> None:
    start = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and passage[order[stop]] == passage[order[start]]:
            continue
        for frame in order[start:stop]:
            for state in nodes[frame]:
                sums[state] = 0
        for frame in order[start:stop]:
            for node, state in enumerate(nodes[frame]):
                sums[state] += belief[frame, node]
        for frame in order[start:stop]:
            for node, state in enumerate(nodes[frame]):
                means[frame, node] = sums[state] / (stop - start)
        start = stop


def _log(chance: np.ndarray, head: int = 0) -> np.ndarray:
    return np.log(chance[..., head] + FLOOR)


def _repeats(found: Candidates, states: np.ndarray) -> np.ndarray:
    """Music that comes twice is labelled alike, so each hearing is a second opinion on the other."""
    belief = found.belief
    return np.log((pooled(belief, found.nodes, found.passage) + POOLED_FLOOR) / (belief + POOLED_FLOOR))


def _main_key(found: Candidates, states: np.ndarray) -> np.ndarray:
    """The share of the whole piece's belief that the node's key has."""
    keys = 2 * states["tonic"] + states["minor"]
    total = np.bincount(keys.ravel(), found.belief.ravel())
    return total[keys] / np.maximum(total.sum(), FLOOR)


# Each gives [N, S] values from the candidates and their states. All but the first count by duration.
NODE_FEATURES: dict[str, Callable[[Candidates, np.ndarray], np.ndarray]] = {
    "log_label_per_frame": lambda found, _: _log(found.key) + _log(found.in_key),
    "log_key": lambda found, _: _log(found.key),
    "log_label_in_key": lambda found, _: _log(found.in_key),
    "log_chord": lambda found, _: np.log(found.chord + FLOOR),
    "favoured_key": lambda found, _: _log(found.key, -1) - _log(found.key),
    "favoured_label_in_key": lambda found, _: _log(found.in_key, -1) - _log(found.in_key),
    "label_probability": lambda found, _: found.belief,
    "repeats": _repeats,
    "main_key": _main_key,
    "minor_key": lambda _, s: s["minor"],
    "applied": lambda _, s: (s["tonicized"] != s["tonic"]) | (s["tonicized_minor"] != s["minor"]),
    "seventh": lambda _, s: SIZES[s["quality"]] == 4,
    "suspended": lambda _, s: IS_SUSPENDED[s["quality"]],
    "inverted": lambda _, s: inversions_of(s) > 0,
    "six_four": lambda _, s: (inversions_of(s) == 2) & (SIZES[s["quality"]] == 3),
}
ARC_FEATURES = ("log_change", "new_inversion", "new_chord", "new_key")
# Those of a new model. The two that are left out compare the two output heads of a network of format 1.
FEATURES = (*(name for name in NODE_FEATURES if not name.startswith("favoured")), *ARC_FEATURES)
LIKELIHOOD = ("log_label_per_frame", "log_change")  # With just these at 1, a path scores its log likelihood.


def trellis_of(
    names: Sequence[str], found: Candidates, states: np.ndarray, lengths: np.ndarray, excluded: np.ndarray
) -> Trellis:
    """`names` are node features, and then ARC_FEATURES."""
    nodes, states = np.zeros((len(names), *found.nodes.shape), np.float32), states.take(found.nodes)
    for column, name in enumerate(names[: -len(ARC_FEATURES)]):
        nodes[column] = NODE_FEATURES[name](found, states)
    by_duration = nodes[names[0] == "log_label_per_frame" :].reshape(-1, found.nodes.size)
    by_duration *= lengths.astype(np.float32).repeat(found.nodes.shape[1])
    arcs = np.zeros((len(lengths) - 1, 4, len(names)))
    arcs[:, :, -4:] = np.eye(4)
    arcs[:, :, -4] = np.log(found.change[1:] + FLOOR)
    constant = np.where(excluded, -np.inf, 0) if excluded.any() else None
    kinds = np.empty((len(arcs), states.shape[1], states.shape[1]), np.int8)
    _changes(codes_of(states), kinds)
    return Trellis.lattice(nodes.transpose(1, 2, 0), kinds, arcs, node_constant=constant)


@lean
def _changes(codes: np.ndarray, kinds: np.ndarray) -> None:
    """Fill [N - 1, S, S] with what each arc changes: 0 nothing, 1 the inversion, 2 the chord, 3 the key."""
    for step, table in enumerate(kinds):
        for source, before in enumerate(codes[step]):
            for target, after in enumerate(codes[step + 1]):
                differs = before ^ after  # The bass has the lowest bits, the key the highest.
                table[source, target] = (differs > 0) + (differs >= 1 << 5) + (differs >= 1 << 25)
