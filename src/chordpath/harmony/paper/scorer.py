"""The paper's trellis: a node scores a label against a frame's notes, and an arc a change of label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.lattice import Lattice, Level
from chordpath.harmony.paper.features import Counts, Features
from chordpath.harmony.paper.weights import BASIS, FREE_TERMS, MOVES, ROLES
from chordpath.harmony.pins import ruled_out
from chordpath.harmony.pitch_sets import SCALES, chord_bits, members, scale_bits
from chordpath.harmony.states import STATE, states_of
from chordpath.ldp import Trellis
from chordpath.music.label import QUALITIES, Key, Label, Mark
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import Piece

# By degree, in major and in minor.
TRIAD_QUALITIES = (
    ("maj", "min", "min", "maj", "maj", "min", "dim"),
    ("min", "dim", "maj", "min", "maj", "maj", "dim"),
)
WITHOUT_SEVENTH = {"dom7": "maj", "maj7": "maj", "min7": "min", "hdim7": "dim", "dim7": "dim"}


def every_triad() -> np.ndarray:
    """[168] the seven triads of the 24 keys. In minor they are i, iio, III, iv, V, VI and viio."""
    keys = [Key(tonic, minor) for minor in (False, True) for tonic in range(12)]
    labels = [
        Label(key, key, key.tonic + degree, quality, key.tonic + degree)
        for key in keys
        for degree, quality in zip(SCALES[key.minor], TRIAD_QUALITIES[key.minor], strict=True)
    ]
    return np.sort(states_of(labels))


def as_triad(label: Label) -> Label:
    """The label as the paper would write it: no seventh, no inversion. An augmented sixth keeps its tones."""
    quality = WITHOUT_SEVENTH.get(label.quality, label.quality)
    return label._replace(quality=quality, bass=label.root, cadential=False)


def seen_triads(pieces: Iterable[LabelledPiece | Features]) -> np.ndarray:
    """The (key, triad) pairs of the pieces' references, each with the tonicized key it most often has."""
    labels = (span.label for piece in pieces for span in piece.spans if span.label.quality != "other")
    states, counts = np.unique(states_of(map(as_triad, labels)), return_counts=True)
    if not len(states):
        raise InputError("there are no labels to make a label set from")
    states = states[np.argsort(-counts, kind="stable")]
    _, commonest = np.unique(states[["tonic", "minor", "root", "quality"]], return_index=True)
    return states[commonest]


def label_set(name: str, pieces: Iterable[LabelledPiece | Features] = ()) -> np.ndarray:
    """`triads` for every key's triads, or `seen` for those in the pieces."""
    if name not in ("triads", "seen"):
        raise InputError(f"the label set must be triads or seen, not {name!r}")
    return every_triad() if name == "triads" else seen_triads(pieces)


MODULATION, UP_A_FIFTH, DOWN_A_FIFTH, OTHER_MOTION = BASIS[-len(MOVES) :]
MAX_COUNT = 2000  # Of one pitch class in one place, so that sums fit in 16 bits.
KEY_REACH = 8  # Frames on each side that bear on the belief in a key.


@dataclass(frozen=True, eq=False)
class PaperScorer:
    """The trellis of the paper's model, for `Model` and for training.

    Args:
        states: The labels to choose from, as from `label_set`; by default every key's triads. The weights
            know nothing of them, so those learned on one label set apply to any other.
        level: What gets one label: a "beat" or a "measure".
    """

    states: np.ndarray = field(default_factory=every_triad)
    level: Level = "beat"

    @property
    def feature_names(self) -> tuple[str, ...]:
        return FREE_TERMS

    def lattice(
        self,
        piece: Piece | Counts,
        *,
        level: Level | None = None,
        key: Key | None = None,
        pins: Sequence[Mark] = (),
        style: str = "",
    ) -> Lattice:
        bounds, counts = piece if isinstance(piece, Counts) else Counts.of(piece, level or self.level)
        states = np.union1d(self.states, states_of(pin.label for pin in pins if pin.label))
        nodes = np.broadcast_to(np.arange(len(states)), (len(counts), len(states)))
        forbidden = ruled_out(bounds, states, nodes, key, pins)
        # A pinned chord from outside the label set stands only where it is pinned.
        forbidden |= ~np.isin(states, self.states) & ((~forbidden).sum(axis=1, keepdims=True) > 1)
        if forbidden.all(axis=1).any():
            raise InputError(f"the model has no label in the key of {key}")

        counts, roles = counts.clip(max=MAX_COUNT).astype(np.float32), pitch_roles(states)
        constant = np.where(forbidden, -np.inf, 0.0)
        keys = 2 * states["tonic"] + states["minor"]
        trellis = Trellis.factored(
            _node_features(counts, roles), keys, _motion_features(states), MODULATION, node_constant=constant
        )
        return Lattice(bounds, states, nodes, _belief(counts, roles, states, constant), trellis)

    def to_dict(self) -> dict[str, Any]:
        return {"level": self.level, "states": [list(state) for state in self.states.tolist()]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> PaperScorer:
        rows, limits = np.array(stored["states"], int), (12, 2, 12, 2, 12, len(QUALITIES), 12)
        if stored["level"] not in get_args(Level) or rows.ndim != 2 or ((rows < 0) | (rows >= limits)).any():
            raise ValueError("its level or its labels are out of range")
        return cls(np.array(list(map(tuple, rows)), STATE), stored["level"])


def pitch_roles(states: np.ndarray) -> np.ndarray:
    """[12, S] what each pitch class is to each state, as an index into ROLES."""
    is_root = states["root"][:, None] == np.arange(12)
    return np.select([is_root, members(chord_bits(states)), members(scale_bits(states))], [0, 1, 2], 3).T


def _node_features(counts: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """[N, S, 12] the paper's 3 x 4 counts, as they bear on the free weights."""
    of_one_note = BASIS[: -len(MOVES)].reshape(-1, len(ROLES), len(FREE_TERMS))[:, roles]  # [3, 12, S, 12]
    return np.tensordot(counts, of_one_note.astype(np.float32)).astype(np.int16)


def _motion_features(states: np.ndarray) -> np.ndarray:
    """[S, S, 12] the motion from each state to each other, were they in one key."""
    rise = ((states["root"] - states["root"][:, None]) % 12)[..., None]
    same = np.eye(len(states), dtype=bool)[..., None]
    return np.select([same, rise == 7, rise == 5], [0, UP_A_FIFTH, DOWN_A_FIFTH], OTHER_MOTION)


def _belief(counts: np.ndarray, roles: np.ndarray, states: np.ndarray, constant: np.ndarray) -> np.ndarray:
    """No weights: a label gains by the frame's notes in its chord and nearby notes in its scale."""
    notes = counts.sum(axis=1)
    nearby = np.apply_along_axis(np.convolve, 0, notes, np.ones(2 * KEY_REACH + 1))[KEY_REACH:-KEY_REACH]
    in_chord = np.sqrt(notes) @ np.choose(roles, (1.25, 1, 0, 0))
    in_scale = np.sqrt(nearby) @ members(scale_bits(states)).T
    fit = 2 * in_chord + in_scale + constant
    odds = np.exp(fit - fit.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
