"""Labels without spelling, as arrays: the states of a trellis."""

from collections.abc import Iterable

import numpy as np

from chordpath.music.label import QUALITIES, Label
from chordpath.music.pitch import pitch_class

# Pitch classes, modes, and an index into QUALITIES.
STATE = np.dtype(
    [(name, "i1") for name in ("tonic", "minor", "tonicized", "tonicized_minor", "root", "quality", "bass")]
)


def states_of(labels: Iterable[Label]) -> np.ndarray:
    rows = [
        (
            pitch_class(label.key.tonic),
            label.key.minor,
            pitch_class(label.tonicized.tonic),
            label.tonicized.minor,
            pitch_class(label.root),
            QUALITIES.index(label.quality),
            pitch_class(label.bass),
        )
        for label in labels
    ]
    return np.array(rows, STATE)
