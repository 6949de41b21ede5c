"""The labels that the network can choose from, as functions: chords counted from the tonic of a key."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chordpath.harmony.states import STATE
from chordpath.music.label import CHORD_TONES, QUALITIES
from chordpath.music.pitch import pitch_class

FUNCTIONS = 176  # For each mode.
KEYS = 24  # Key 2 * tonic + minor.
INVERSIONS = 4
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


def _counts(pieces: Sequence[np.ndarray]) -> list[dict[tuple[int, ...], int]]:
    """For each mode, how many pieces use each function, the commonest first. Unused plain chords follow."""
    named = [index for index, quality in enumerate(QUALITIES) if quality != "other"]
    counts: list[Counter[tuple[int, ...]]] = [
        Counter({(0, minor, root, quality): 0 for quality in named for root in range(12)}) for minor in (0, 1)
    ]
    for states in pieces:
        for minor in (0, 1):
            chords = states[states["minor"] == minor]
            counts[minor].update(sorted(set(map(tuple, functions_of(chords).tolist()))))
    return [dict(mode.most_common()) for mode in counts]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    functions: np.ndarray  # [2, F, 4] for major and minor keys, as `functions_of` gives them
    qualities: int = len(QUALITIES)  # How many of QUALITIES the network tells apart.

    @classmethod
    def commonest(cls, pieces: Sequence[np.ndarray]) -> Vocabulary:
        """The functions found in most pieces, given the states of each. Plain chords fill any room left."""
        return cls(np.array([list(ranked)[:FUNCTIONS] for ranked in _counts(pieces)]))

    def extended(self, pieces: Sequence[np.ndarray]) -> Vocabulary:
        """With room for every quality, and with the functions of these pieces' states that it lacks."""
        known = [list(map(tuple, functions)) for functions in self.functions.tolist()]
        new = [
            {function: count for function, count in counts.items() if function not in functions}
            for counts, functions in zip(_counts(pieces), known, strict=True)
        ]
        room = min(max(sum(map(bool, counts.values())) for counts in new), FUNCTIONS)
        return Vocabulary(np.array([known[minor] + [*new[minor], *known[minor]][:room] for minor in (0, 1)]))

    def index(self, states: np.ndarray) -> np.ndarray:
        """Each state's function, or -1 if it is not listed."""
        return self._positions[(states["minor"], *functions_of(states).T)]

    @cached_property
    def _positions(self) -> np.ndarray:
        positions = np.full((2, 12, 2, 12, len(QUALITIES)), -1)
        for minor, functions in enumerate(self.functions):
            positions[(minor, *functions[::-1].T)] = np.arange(len(functions))[::-1]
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
        return self.states["root"][..., 0].astype(np.int64) * self.qualities + self.states["quality"][..., 0]
