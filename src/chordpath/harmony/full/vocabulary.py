"""The labels that the network can choose from, as functions: chords counted from the tonic of a key."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chordpath.harmony.states import STATE
from chordpath.music.label import CHORD_TONES, QUALITIES
from chordpath.music.pitch import pitch_class

FUNCTIONS = 128  # For each mode.
KEYS = 24  # Key 2 * tonic + minor.
INVERSIONS = 4
CHORD_QUALITIES = QUALITIES.index("other")
# [quality, inversion] semitones from the root to the bass, or -1 where the chord has no such inversion.
BASS_INTERVALS = np.array(
    [[*map(pitch_class, tones), *[-1] * (INVERSIONS - len(tones))] for tones in CHORD_TONES.values()]
)
_INVERSION_OF = np.array(
    [[row.index(n) if n in row else -1 for n in range(12)] for row in BASS_INTERVALS.tolist()]
)


def functions_of(states: np.ndarray) -> np.ndarray:
    """[..., 4]: the tonicized degree, its mode, the root's degree and the quality."""
    degrees = {name: (states[name] - states["tonic"]) % 12 for name in ("tonicized", "root")}
    columns = [degrees["tonicized"], states["tonicized_minor"], degrees["root"], states["quality"]]
    return np.stack(columns, axis=-1).astype(np.int64)


def inversions_of(states: np.ndarray) -> np.ndarray:
    """-1 where the bass is no chord tone."""
    return _INVERSION_OF[states["quality"], states["bass"] - states["root"]]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    functions: np.ndarray  # [2, F, 4] for major and minor keys, as `functions_of` gives them

    @classmethod
    def commonest(cls, pieces: Iterable[np.ndarray]) -> "Vocabulary":
        """The functions found in most pieces, given the states of each. Plain chords fill any room left."""
        counts: list[Counter[tuple[int, ...]]] = [
            Counter(
                {(0, minor, root, quality): 0 for quality in range(CHORD_QUALITIES) for root in range(12)}
            )
            for minor in (0, 1)
        ]
        for states in pieces:
            for minor in (0, 1):
                chords = states[(states["minor"] == minor) & (states["quality"] < CHORD_QUALITIES)]
                counts[minor].update(sorted(set(map(tuple, functions_of(chords).tolist()))))
        return cls(np.array([[function for function, _ in mode.most_common(FUNCTIONS)] for mode in counts]))

    def index(self, states: np.ndarray) -> np.ndarray:
        """Each state's function, or -1 if it is not listed."""
        return self._positions[(states["minor"], *functions_of(states).T)]

    @cached_property
    def _positions(self) -> np.ndarray:
        positions = np.full((2, 12, 2, 12, len(QUALITIES)), -1)
        for minor, functions in enumerate(self.functions):
            positions[(minor, *functions.T)] = np.arange(len(functions))
        return positions

    @cached_property
    def states(self) -> np.ndarray:
        """[KEYS, F, INVERSIONS] every function in every key. A missing inversion has the root in the bass."""
        tonic, minor = np.divmod(np.arange(KEYS)[:, None, None], 2)
        tonicized, tonicized_minor, root, quality = np.moveaxis(self.functions[minor[:, 0, 0]], -1, 0)[
            ..., None
        ]
        bass = root + BASS_INTERVALS[quality[..., 0]].clip(0)
        states = np.empty(bass.shape, STATE)
        states["minor"], states["tonicized_minor"], states["quality"] = minor, tonicized_minor, quality
        for name, degree in {"tonic": 0, "tonicized": tonicized, "root": root, "bass": bass}.items():
            states[name] = (tonic + degree) % 12
        return states

    @cached_property
    def chords(self) -> np.ndarray:
        """[KEYS, F] each function's root and quality as one number."""
        return self.states["root"][..., 0].astype(np.int64) * CHORD_QUALITIES + self.states["quality"][..., 0]
