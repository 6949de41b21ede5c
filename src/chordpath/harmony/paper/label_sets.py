"""The labels that the paper's model chooses from: triads in root position, each in a key."""

from collections.abc import Iterable

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.paper.features import Features
from chordpath.harmony.pitch_sets import SCALES
from chordpath.harmony.states import states_of
from chordpath.music.label import Key, Label
from chordpath.music.labelled import LabelledPiece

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
