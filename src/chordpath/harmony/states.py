"""Labels without spelling, as arrays: the states of a trellis."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from chordpath.music.label import QUALITIES, Label
from chordpath.music.pitch import pitch_class

# Pitch classes, modes, and an index into QUALITIES.
STATE = np.dtype(
    [(name, "i1") for name in ("tonic", "minor", "tonicized", "tonicized_minor", "root", "quality", "bass")]
)
_PLACES = 32 ** np.arange(STATE.itemsize)[::-1]


def states_of(labels: Iterable[Label]) -> np.ndarray:
    return np.array([*map(_state_of, labels)], STATE)


@lru_cache(maxsize=1 << 16)
def _state_of(label: Label) -> tuple[int, ...]:
    (tonic, minor), (goal, goal_minor), root, quality, bass, _ = label
    keys = pitch_class(tonic), minor, pitch_class(goal), goal_minor
    return *keys, pitch_class(root), QUALITIES.index(quality), pitch_class(bass)


def codes_of(states: np.ndarray) -> np.ndarray:
    """A number for each state, with five bits a field and the key in the highest."""
    return states[..., None].view(np.int8) @ _PLACES


def completed(truth: np.ndarray, given: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Reference states that follow `guess` in whatever they leave open. `given` is as in a Span."""
    full = truth.copy()
    for field in STATE.names or ():
        is_open = given != "all"
        if field in ("tonic", "minor", "root", "quality", "bass"):
            is_open = given == ("chord" if field in ("tonic", "minor") else "key")
        full[field] = np.where(is_open, guess[field], truth[field])
    return full
