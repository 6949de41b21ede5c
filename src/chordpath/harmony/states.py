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


def codes_of(states: np.ndarray) -> np.ndarray:
    """A number for each state, with five bits a field and the key in the highest."""
    codes = np.zeros(states.shape, np.int64)
    for field in STATE.names or ():
        codes = 32 * codes + states[field]
    return codes


def completed(truth: np.ndarray, given: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Reference states that follow `guess` in whatever they leave open. `given` is as in a Span."""
    full = truth.copy()
    for field in STATE.names or ():
        is_open = given != "all"
        if field in ("tonic", "minor", "root", "quality", "bass"):
            is_open = given == ("chord" if field in ("tonic", "minor") else "key")
        full[field] = np.where(is_open, guess[field], truth[field])
    return full
