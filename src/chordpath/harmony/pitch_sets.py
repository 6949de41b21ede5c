"""The pitch classes of a state's chord and scale, as twelve bits with C the lowest."""

from collections.abc import Iterable

import numpy as np

from chordpath.music.label import CHORD_TONES
from chordpath.music.pitch import pitch_class

# Major and harmonic minor, by degree on the line of fifths.
SCALES = ((0, 2, 4, -1, 1, 3, 5), (0, 2, -3, -1, 1, -4, 5))


def _in_every_key(patterns: Iterable[tuple[int, ...]]) -> np.ndarray:
    rows = [[sum(1 << (pitch_class(t) + on) % 12 for t in tones) for on in range(12)] for tones in patterns]
    return np.array(rows, np.uint16)


_CHORD_BITS = _in_every_key(CHORD_TONES.values())
_SCALE_BITS = _in_every_key(SCALES)


def chord_bits(states: np.ndarray) -> np.ndarray:
    return _CHORD_BITS[states["quality"], states["root"]]


def scale_bits(states: np.ndarray) -> np.ndarray:
    return _SCALE_BITS[states["minor"], states["tonic"]]


def members(bits: np.ndarray) -> np.ndarray:
    """[..., 12] whether each pitch class is in the set."""
    return (bits[..., None] >> np.arange(12) & 1).astype(bool)


def distance(bits: np.ndarray, other_bits: np.ndarray) -> np.ndarray:
    """How many pitch classes are in just one of two sets: the size of their symmetric difference."""
    return np.bitwise_count(bits ^ other_bits)
