"""A piece as arrays of notes and measures.

Time is in quarter notes. Zero is the start of the first measure, pickup or not; repeats are not unfolded.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from chordpath.files import InputError
from chordpath.music.label import Mark
from chordpath.music.meter import beat_length
from chordpath.music.pitch import nearest_spelling

UNSPELLED = -128
EPSILON = 1e-4  # Times closer than this are one moment.
MAX_NOTES = 1_000_000
MAX_MEASURES = 50_000

# Sounding pitch as a MIDI number. Tied notes are one note; a grace note has no duration.
NOTE = np.dtype([("onset", "f8"), ("duration", "f8"), ("pitch", "i2"), ("spelling", "i2"), ("part", "i2")])
MEASURE = np.dtype(
    [
        ("onset", "f8"),
        ("duration", "f8"),
        ("number", "i4"),  # As printed, so it may repeat or skip. A pickup is usually 0.
        ("ending", "i1"),  # 1 under a first-ending bracket, 2 under a second, else 0.
        ("numerator", "i2"),
        ("denominator", "i2"),
        ("offset", "f8"),  # What a pickup, or the second half of a split bar, lacks at its start.
        ("signature", "i1"),  # Sharps, or minus the flats.
    ]
)
TEMPO = np.dtype([("onset", "f8"), ("seconds_per_quarter", "f8")])


@dataclass(frozen=True, eq=False)
class Piece:
    """Notes sorted by onset and pitch, and measures that tile the time from zero.

    `live` marks a performance whose measures are only a clock: they say nothing of the metre.
    `seconds` counts from the first of `tempos`, which lies before zero if a recording starts earlier.

    Attributes
    ----------
    notes
        Shape (notes,), with the fields `onset` and `duration` in quarter notes, the MIDI `pitch`, its
        `spelling` in fifths from C or -128 if unknown, and the index of its `part` in `parts`.
    measures
        Shape (measures,), with `onset`, `duration`, the printed `number`, `ending`, `numerator`,
        `denominator`, the `offset` that a pickup lacks at its start, and the key `signature` in sharps.
    tempos
        Shape (tempos,), with `onset` and `seconds_per_quarter`.
    movements, symbols, notices
        The index of each movement's first measure, the file's chord symbols, and what reading it guessed.
    """

    notes: np.ndarray
    measures: np.ndarray
    tempos: np.ndarray = field(default_factory=lambda: np.array([(0.0, 0.5)], TEMPO))
    parts: tuple[str, ...] = ()
    live: bool = False
    title: str = ""
    movements: tuple[int, ...] = (0,)  # The index of each movement's first measure.
    symbols: tuple[Mark, ...] = ()  # The chord symbols written in the file, each with its `chord` and `end`.
    notices: tuple[str, ...] = ()  # A line for each thing that reading it guessed or left out.
    numerals: tuple[tuple[float, str], ...] = ()  # The Roman numerals written in the file: onset and text.
    unpedalled: np.ndarray | None = None  # If a pedal lengthens the notes: as long as their keys are held.
    drum_kit: bool = False  # Whether one keeps time. Its strokes are not among the notes.

    def __post_init__(self) -> None:
        if not (self.notes["duration"] > 0).any():
            raise InputError("has no pitched notes")
        if len(self.notes) > MAX_NOTES:
            raise InputError(f"has more than {MAX_NOTES:,} notes")
        if len(self.measures) > MAX_MEASURES:
            raise InputError(f"has more than {MAX_MEASURES:,} measures")
        order = np.lexsort((self.notes["pitch"], self.notes["onset"]))
        object.__setattr__(self, "notes", self.notes.take(order))

    @property
    def end(self) -> float:
        """When the last note stops."""
        return float((self.notes["onset"] + self.notes["duration"]).max())

    @property
    def performed(self) -> bool:
        """Whether someone played the notes, so that their lengths are not written ones."""
        return self.live or bool(self.tempos["onset"][0] < 0)

    @property
    def spelled(self) -> bool:
        return bool((self.notes["spelling"] != UNSPELLED).all())

    @property
    def beat_lengths(self) -> np.ndarray:
        """The beat of each measure in quarter notes: dotted in 6/8, 9/8 and 12/8."""
        return beat_length(self.measures["numerator"], self.measures["denominator"])

    def beats(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The time of every beat, the index of its measure, and its place in a full bar, from 0."""
        measures, lengths = self.measures, self.beat_lengths
        skipped = np.ceil(measures["offset"] / lengths - EPSILON).astype(int)
        counts = (
            np.ceil((measures["offset"] + measures["duration"]) / lengths - EPSILON).astype(int) - skipped
        )
        bar = np.repeat(np.arange(len(measures)), counts)
        places = np.arange(len(bar)) - (np.cumsum(counts) - counts - skipped)[bar]
        return (measures["onset"] - measures["offset"])[bar] + places * lengths[bar], bar, places

    def locate(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The index of each time's measure, and its beat there, from 1. A pickup has the bar's last beats."""
        index = np.maximum(np.searchsorted(self.measures["onset"], times + EPSILON) - 1, 0)
        into_bar = times - self.measures["onset"][index] + self.measures["offset"][index]
        return index, 1 + into_bar / self.beat_lengths[index]

    def seconds(self, times: np.ndarray) -> np.ndarray:
        onsets, rates = self.tempos["onset"], self.tempos["seconds_per_quarter"]
        elapsed = np.concatenate([[0.0], ((onsets[1:] - onsets[:-1]) * rates[:-1]).cumsum()])
        index = np.maximum(np.searchsorted(onsets, times, side="right") - 1, 0)
        return elapsed[index] + (times - onsets[index]) * rates[index]

    def transposed(self, semitones: int) -> Piece:
        notes, fifths = self.notes.copy(), nearest_spelling(semitones, 0)
        notes["pitch"] += semitones
        notes["spelling"][notes["spelling"] != UNSPELLED] += fifths
        symbols = (mark._replace(chord=mark.chord and mark.chord.transposed(fifths)) for mark in self.symbols)
        return replace(self, notes=notes, symbols=tuple(symbols), unpedalled=None)
