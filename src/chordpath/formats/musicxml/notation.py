"""From the notes of one staff to written rhythm: a grid for each beat, voices, ties and tuplets."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import groupby, pairwise
from math import gcd

import numpy as np

from chordpath.music.piece import Piece

TICKS = 20160  # To a quarter note: divisible by 64, 9, 5 and 7.
NAMES = ("breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th", "256th")
PLAIN = {8 * TICKS >> halvings: name for halvings, name in enumerate(NAMES)}
VALUES = {ticks: (name, False) for ticks, name in PLAIN.items()} | {
    ticks * 3 // 2: (name, True) for ticks, name in PLAIN.items() if ticks % 2 == 0
}
# The ways to divide a beat, simplest first. Played notes are moved only to the first few.
SIMPLE = (1, 2, 4, 3, 6, 8, 5, 7, 12, 16, 9, 24, 32)
COMPOUND = (1, 3, 2, 6, 4, 12, 9, 18, 24, 5, 7, 8, 48)
PLAYED_GRIDS = 6
EXACT, CLOSE = TICKS // 500, TICKS // 12  # Distances from a grid. Among close grids the simplest wins.

type Pitch = tuple[int, int]  # MIDI number and spelling.


@dataclass
class Chord:
    """Notes of one voice that start and stop together. With no pitches it is a rest."""

    start: int
    end: int
    pitches: list[Pitch]
    graces: list[Pitch] = field(default_factory=list)


@dataclass(frozen=True)
class Written:
    """One note value of a chord. A chord that needs several is tied across them."""

    chord: Chord
    start: int
    ticks: int
    value: int  # In ticks too: the length it would have outside a tuplet.
    beat: int  # Index into the piece's beats.

    @property
    def tuplet(self) -> Fraction:
        return Fraction(self.value, self.ticks)


class Beats:
    """A piece's beats in ticks. The first and last of a measure may be partial."""

    def __init__(self, piece: Piece) -> None:
        measures = piece.measures
        self.barlines = to_ticks(
            np.append(measures["onset"], measures["onset"][-1] + measures["duration"][-1])
        )
        lengths, offsets = to_ticks(piece.beat_lengths), to_ticks(measures["offset"])
        inner = zip(self.barlines, self.barlines[1:], lengths, offsets, strict=False)
        starts = [
            np.arange(start + length - offset % length, end, length) for start, end, length, offset in inner
        ]
        self.bounds = np.unique(np.concatenate([self.barlines, *starts]))
        self.lengths = np.diff(self.bounds)
        self.edges: list[int] = self.bounds.tolist()

    def index(self, ticks: np.ndarray) -> np.ndarray:
        return np.clip(np.searchsorted(self.bounds, ticks, side="right") - 1, 0, len(self.lengths) - 1)

    def fitted_units(self, ticks: np.ndarray, *, played: bool) -> np.ndarray:
        """For each beat, the step of the simplest grid that its times lie on, or else lie nearest to."""
        grids = np.where((self.lengths % 27 == 0)[:, None], COMPOUND, SIMPLE)
        units = self.lengths[:, None] // np.gcd(grids, self.lengths[:, None])
        beat = self.index(ticks)
        past = (ticks - self.bounds[beat])[:, None] % units[beat]
        errors = np.zeros_like(units)
        np.maximum.at(errors, beat, np.minimum(past, units[beat] - past))
        if played:
            errors[:, PLAYED_GRIDS:] = np.where(errors[:, PLAYED_GRIDS:] > 1, self.bounds[-1], 0)
        costs = np.where(errors <= EXACT, 0, np.maximum(errors, CLOSE if played else 0))
        return units[np.arange(len(units)), costs.argmin(axis=1)]

    def snapped(self, ticks: np.ndarray, units: np.ndarray, up_from: float = 0.5) -> np.ndarray:
        beat = self.index(ticks)
        steps = np.floor((ticks - self.bounds[beat]) / units[beat] + 1 - up_from).astype(int)
        return np.minimum(self.bounds[beat] + steps * units[beat], self.bounds[-1])


def to_ticks(quarters: np.ndarray) -> np.ndarray:
    return np.rint(quarters * TICKS).astype(int)


def voices_of(notes: np.ndarray, beats: Beats, *, played: bool) -> list[list[Chord]]:
    """Notes on the grid, in as few voices as hold them. When voices run out, a held note is cut short."""
    graces, notes = notes[notes["duration"] == 0], notes[notes["duration"] > 0]
    starts, ends = to_ticks(notes["onset"]), to_ticks(notes["onset"] + notes["duration"])
    # A player lets go early, so the ends of played notes have no say in the grid and are rounded up.
    units = beats.fitted_units(starts if played else np.concatenate([starts, ends]), played=played)
    starts = np.minimum(beats.snapped(starts, units), beats.bounds[-1] - units[-1])
    ends = np.maximum(
        beats.snapped(ends, units, 0.25 if played else 0.5), starts + units[beats.index(starts)]
    )
    together: dict[tuple[int, int], list[Pitch]] = {}
    for start, end, pitch in zip(
        starts.tolist(), ends.tolist(), notes[["pitch", "spelling"]].tolist(), strict=True
    ):
        together.setdefault((start, end), []).append(pitch)
    chords = [Chord(start, end, pitches) for (start, end), pitches in together.items()]
    chords.sort(key=lambda chord: (chord.start, -max(chord.pitches)[0]))
    onsets = [chord.start for chord in chords]
    for tick, pitch in zip(to_ticks(graces["onset"]), graces[["pitch", "spelling"]].tolist(), strict=True):
        if chords:
            chords[min(bisect_left(onsets, tick), len(chords) - 1)].graces.append(pitch)

    voices: list[list[Chord]] = [[] for _ in range(2 if played else 4)]
    for chord in chords:
        voice = next((voice for voice in voices if not voice or voice[-1].end <= chord.start), voices[-1])
        if voice and voice[-1].start == chord.start:
            voice[-1].pitches += chord.pitches
            continue
        if voice:
            voice[-1].end = min(voice[-1].end, chord.start)
        voice.append(chord)
    return [voices[0], *filter(None, voices[1:])]


def written_measures(voice: list[Chord], beats: Beats) -> Iterator[list[Written]]:
    """A voice's note values and rests, measure by measure."""
    chords, time = [], 0
    for chord in [*voice, Chord(beats.edges[-1], beats.edges[-1], [])]:
        chords += [Chord(time, chord.start, []), chord]
        time = chord.end
    chords = [chord for chord in chords if chord.end > chord.start]
    starts = [chord.start for chord in chords]
    units = beats.lengths.tolist()
    for start, beat in zip(starts, beats.index(np.array(starts)).tolist(), strict=True):
        units[beat] = gcd(units[beat], start - beats.edges[beat])
    for left, right in pairwise(beats.barlines.tolist()):
        inside = chords[bisect_right(starts, left) - 1 : bisect_left(starts, right)]
        yield [
            written
            for chord in inside
            for written in _values(chord, max(chord.start, left), min(chord.end, right), beats.edges, units)
        ]


def _values(chord: Chord, start: int, end: int, edges: list[int], units: list[int]) -> Iterator[Written]:
    """Cut a stretch inside one measure into note values that leave the beats visible."""
    while start < end:
        beat = bisect_right(edges, start) - 1
        unit, stop = units[beat], min(end, edges[beat + 1])
        scale = Fraction(1)
        if unit % min(PLAIN):
            scale = Fraction(min((ticks for ticks in PLAIN if ticks > unit), default=unit), unit)
        elif start == edges[beat]:
            last = bisect_right(edges, end) - 1
            stops = [end, *edges[last:beat:-1]] if chord.pitches else edges[last:beat:-1]
            stop = next((time for time in stops if time - start in VALUES), stop)
        value = max((ticks for ticks in VALUES if ticks <= (stop - start) * scale), default=min(PLAIN))
        ticks = min(stop - start, round(value / scale))
        yield Written(chord, start, ticks, value, beat)
        start += ticks


def beamed(measure: list[Written]) -> Iterator[list[Written]]:
    """The measure in runs: short notes of one beat share a run, and a beam."""
    for _, run in groupby(measure, lambda w: w.beat if w.chord.pitches and w.value < TICKS else -1 - w.start):
        yield list(run)
