"""The full model's trellis: what each of its weights multiplies."""

import numpy as np
from numba import njit

from chordpath.harmony.full.candidates import Candidates
from chordpath.harmony.full.vocabulary import inversions_of
from chordpath.ldp import Trellis
from chordpath.music.label import CHORD_TONES

# Each weight's value under which a path scores its log likelihood. Node features but the first count by duration.
NODE_WEIGHTS = {
    "log_label_per_frame": 1.0,
    "log_key": 0.0,
    "log_label_in_key": 0.0,
    "log_chord": 0.0,
    "label_probability": 0.0,
    "minor_key": 0.0,
    "applied": 0.0,
    "seventh": 0.0,
    "inverted": 0.0,
    "six_four": 0.0,
}
ARC_WEIGHTS = {"log_change": 1.0, "new_inversion": 0.0, "new_chord": 0.0, "new_key": 0.0}
LIKELIHOOD_WEIGHTS = NODE_WEIGHTS | ARC_WEIGHTS
FLOOR = 1e-6
SIZES = np.array([len(tones) for tones in CHORD_TONES.values()])


def traits_of(states: np.ndarray) -> np.ndarray:
    """[M, 5] the habits on which annotators differ: the last of NODE_WEIGHTS."""
    applied = (states["tonicized"] != states["tonic"]) | (states["tonicized_minor"] != states["minor"])
    inversion, size = inversions_of(states), SIZES[states["quality"]]
    columns = [states["minor"], applied, size == 4, inversion > 0, (inversion == 2) & (size == 3)]
    return np.stack(columns, axis=-1).astype(np.float32)


def trellis_of(
    found: Candidates, states: np.ndarray, traits: np.ndarray, lengths: np.ndarray, excluded: np.ndarray
) -> Trellis:
    logs = np.log(np.stack([found.key, found.in_key, found.chord]) + np.float32(FLOOR))
    nodes, kinds = _nodes_and_arcs(
        found.nodes,
        logs,
        found.key * found.in_key,
        traits,
        lengths,
        states.view(np.int8).reshape(len(states), -1),
    )
    arcs = np.zeros((len(lengths) - 1, 4, len(LIKELIHOOD_WEIGHTS)))
    arcs[:, :, -4:] = np.eye(4)
    arcs[:, :, -4] = np.log(found.change[1:] + FLOOR)
    return Trellis.lattice(nodes, kinds, arcs, node_constant=np.where(excluded, -np.inf, 0))


@njit(cache=True, nogil=True)
def _nodes_and_arcs(
    nodes: np.ndarray,
    logs: np.ndarray,
    belief: np.ndarray,
    traits: np.ndarray,
    lengths: np.ndarray,
    fields: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' features, and what changes along each arc. `fields` holds the fields of STATE as columns."""
    frames, width = nodes.shape
    features = np.zeros((frames, width, 9 + traits.shape[1]), np.float32)
    kinds = np.empty((frames - 1, width, width), np.int8)
    keys, chords = np.empty((frames, width), np.int32), np.empty((frames, width), np.int32)
    for frame in range(frames):
        for node in range(width):
            row, state = features[frame, node], nodes[frame, node]
            row[0] = logs[0, frame, node] + logs[1, frame, node]
            for part in range(3):
                row[1 + part] = lengths[frame] * logs[part, frame, node]
            row[4] = lengths[frame] * belief[frame, node]
            for trait in range(traits.shape[1]):
                row[5 + trait] = lengths[frame] * traits[state, trait]
            code = 0
            for field in range(6):
                code = 16 * code + fields[state, field]
            keys[frame, node], chords[frame, node] = code >> 16, code
    for frame in range(frames - 1):
        for a in range(width):
            for b in range(width):
                kinds[frame, a, b] = (
                    np.int8(nodes[frame, a] != nodes[frame + 1, b])
                    + np.int8(chords[frame, a] != chords[frame + 1, b])
                    + np.int8(keys[frame, a] != keys[frame + 1, b])
                )
    return features, kinds
