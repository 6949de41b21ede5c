"""What the network says of each onset."""

from typing import NamedTuple

import numpy as np

GROUP = 16  # The network takes onsets in whole groups of this many.
PHASES = 12  # Points of a beat.
SHORTEST, BINS_PER_OCTAVE, TEMPOS = 0.14, 6, 31  # Bins for the length of a beat, from 0.14 to 4.5 seconds.
PLACES = 9  # The beats of a bar of two, of three and of four.
UNITS = (0.5, 1.0, 2.0, 0.75, 1.5, 3.0)  # The written beat in quarter notes: plain, then dotted.
SIZES = (1, 1, PHASES, TEMPOS, PLACES, len(UNITS))


class Outputs(NamedTuple):
    times: np.ndarray  # [N] seconds
    beat: np.ndarray  # [N] log odds that a beat falls here
    downbeat: np.ndarray  # [N] log odds that a bar starts here
    phase: np.ndarray  # [N, PHASES] log probabilities, as are the rest
    tempo: np.ndarray  # [N, TEMPOS]
    place: np.ndarray  # [N, PLACES]
    unit: np.ndarray  # [N, len(UNITS)]

    @property
    def periods(self) -> np.ndarray:
        """[N] the likeliest length of the beat, in seconds."""
        return SHORTEST * 2 ** (self.tempo.argmax(axis=1) / BINS_PER_OCTAVE)

    def at(self, times: np.ndarray, within: float = 0.04) -> np.ndarray:
        """The onset at each time, or -1."""
        nearest = np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)
        return np.where(abs(self.times[nearest] - times) < within, nearest, -1)

    def agreement(self, odds: np.ndarray, times: np.ndarray) -> float:
        """The F-measure to expect of beats, or downbeats, at these times, if these `odds` are right."""
        chances, onsets = 1 / (1 + np.exp(-odds)), self.at(times)
        hits = chances[onsets[onsets >= 0]]
        return float(2 * hits.sum() / (len(hits) + (len(times) - len(hits)) / 2 + chances.sum()))


def tempo_bin(seconds: np.ndarray) -> np.ndarray:
    return (BINS_PER_OCTAVE * np.log2(seconds / SHORTEST)).clip(0, TEMPOS - 1)


def place_class(count: np.ndarray, place: np.ndarray) -> np.ndarray:
    return count * (count - 1) // 2 - 1 + place
