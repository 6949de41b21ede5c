"""The full model's trellis: what each of its weights multiplies."""

import numpy as np

from chordpath.harmony.full.candidates import Candidates
from chordpath.harmony.full.repeats import pooled
from chordpath.harmony.full.vocabulary import inversions_of
from chordpath.harmony.states import STATE
from chordpath.ldp import Trellis
from chordpath.music.label import CHORD_TONES

# With these values a path scores its log likelihood. Node features but the first count by duration.
NODE_WEIGHTS = {
    "log_label_per_frame": 1.0,
    "log_key": 0.0,
    "log_label_in_key": 0.0,
    "log_chord": 0.0,
    "favoured_key": 0.0,
    "favoured_label_in_key": 0.0,
    "label_probability": 0.0,
    "repeats": 0.0,
    "minor_key": 0.0,
    "applied": 0.0,
    "seventh": 0.0,
    "inverted": 0.0,
    "six_four": 0.0,
}
ARC_WEIGHTS = {"log_change": 1.0, "new_inversion": 0.0, "new_chord": 0.0, "new_key": 0.0}
LIKELIHOOD_WEIGHTS = NODE_WEIGHTS | ARC_WEIGHTS
FLOOR = 1e-6
REPEATS_FLOOR = 0.01  # Higher, as a repeat may lack a node that it would give some belief.
SIZES = np.array([len(tones) for tones in CHORD_TONES.values()])


def _traits(states: np.ndarray) -> np.ndarray:
    """[5, M] the habits on which annotators differ: the last of NODE_WEIGHTS."""
    applied = (states["tonicized"] != states["tonic"]) | (states["tonicized_minor"] != states["minor"])
    inversion, size = inversions_of(states), SIZES[states["quality"]]
    columns = [states["minor"], applied, size == 4, inversion > 0, (inversion == 2) & (size == 3)]
    return np.array(columns, np.int8)


def trellis_of(found: Candidates, states: np.ndarray, lengths: np.ndarray, excluded: np.ndarray) -> Trellis:
    key, in_key, chord = (np.log(p + np.float32(FLOOR)) for p in (found.key, found.in_key, found.chord))
    favoured = (voices[..., 1] - voices[..., 0] for voices in (key, in_key))
    belief = found.belief
    repeats = np.log((pooled(belief, found.nodes, found.passage) + REPEATS_FLOOR) / (belief + REPEATS_FLOOR))
    timed = [key[..., 0], in_key[..., 0], chord, *favoured, belief, repeats, *_traits(states)[:, found.nodes]]
    nodes = np.zeros((*found.nodes.shape, len(LIKELIHOOD_WEIGHTS)), np.float32)
    nodes[..., 0] = key[..., 0] + in_key[..., 0]
    for column, values in enumerate(timed, 1):
        np.multiply(values, lengths[:, None].astype(np.float32), out=nodes[..., column])

    arcs = np.zeros((len(lengths) - 1, 4, len(LIKELIHOOD_WEIGHTS)))
    arcs[:, :, -4:] = np.eye(4)
    arcs[:, :, -4] = np.log(found.change[1:] + FLOOR)
    return Trellis.lattice(
        nodes, _changes(states, found.nodes), arcs, node_constant=np.where(excluded, -np.inf, 0)
    )


def _changes(states: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """[N - 1, S, S] what each arc changes: 0 nothing, 1 the inversion, 2 the chord, 3 the key."""
    kinds = np.zeros((len(nodes) - 1, nodes.shape[1], nodes.shape[1]), np.int8)
    code = np.zeros(len(states), np.int32)
    for field in STATE.names or ():
        code = 16 * code + states[field]
        if field in ("minor", "quality", "bass"):  # The last field of the key, of the chord and of the label.
            kinds += code[nodes[:-1, :, None]] != code[nodes[1:, None, :]]
    return kinds
