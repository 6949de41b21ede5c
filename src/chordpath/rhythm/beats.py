"""Beats in seconds, and the piece that a performance becomes when it is laid on them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chordpath.kernels import compiled
from chordpath.music.meter import beat_length, beats_per_bar, is_compound
from chordpath.music.piece import EPSILON, MEASURE, TEMPO, Piece

SPREAD, GAP = 0.06, 0.035  # Seconds: the notes of a chord all fall within the first, each within the second.
OVERLAP = 0.07  # Seconds by which a legato note hangs into the next.
TIMING, RUBATO = 0.03, 0.05  # How far a player misses a point of the beat: in seconds, and as a share of it.
MERGE = 3.5  # The cost of writing two chords as one.
# The parts into which a beat may be divided, with their costs as negative log chances.
SIMPLE = {1: 0.0, 2: 0.5, 4: 1.5, 3: 3.0, 6: 5.0, 8: 5.0, 12: 9.0, 16: 10.0}
COMPOUND = {1: 0.0, 3: 0.5, 6: 2.5, 2: 4.5, 12: 6.0, 9: 8.0, 18: 10.0, 24: 11.0}
HABIT, NEARBY = 3.0, 8  # A division costs up to this much less if so many beats on each side have it too.


class Beats(NamedTuple):
    """At least two beats, in order. A beat of 6/8 is a dotted quarter."""

    seconds: np.ndarray  # [B]
    places: np.ndarray  # [B] How many beats of its bar come before each.
    meters: np.ndarray  # [B, 2] The numerator and denominator.

    @property
    def compound(self) -> np.ndarray:
        return is_compound(self.meters[:, 0])

    @property
    def per_bar(self) -> np.ndarray:
        return beats_per_bar(self.meters[:, 0])

    @property
    def quarters(self) -> np.ndarray:
        """The length of each beat in quarter notes."""
        return beat_length(*self.meters.T)

    def covering(self, first: float, last: float) -> Beats:
        """These beats, continued at their first and last tempo until they enclose the two times."""
        early, late = np.diff(self.seconds)[[0, -1]]
        before = np.arange(-np.ceil((self.seconds[0] - first) / early), 0).astype(int)
        after = np.arange(1, np.floor((last - self.seconds[-1]) / late) + 2).astype(int)
        seconds = [self.seconds[0] + before * early, self.seconds, self.seconds[-1] + after * late]
        opening, closing = (
            (self.places[0] + before) % self.per_bar[0],
            (self.places[-1] + after) % self.per_bar[-1],
        )
        meters = np.pad(self.meters, ((len(before), len(after)), (0, 0)), "edge")
        return Beats(np.concatenate(seconds), np.concatenate([opening, self.places, closing]), meters)


def beats_of(piece: Piece) -> Beats:
    """The beats of a piece's measures, with quarter notes in place of seconds."""
    times, bar, places = piece.beats()
    meters = np.column_stack([piece.measures["numerator"], piece.measures["denominator"]])
    return Beats(times, places, meters[bar].astype(int))


@compiled
def chord_numbers(seconds: np.ndarray) -> np.ndarray:
    """Number ascending onsets from zero, so that those struck together share a number."""
    numbers, first = np.zeros(len(seconds), np.int64), 0
    for note in range(1, len(seconds)):
        apart = seconds[note] - seconds[note - 1] > GAP or seconds[note] - seconds[first] > SPREAD
        numbers[note] = numbers[note - 1] + apart
        first = note if apart else first
    return numbers


def on_beats(piece: Piece, beats: Beats, *, exact_start: bool = False) -> Piece:
    """A performance as a score: real measures, and notes on the simplest points of the beats that fit.

    Time zero is the first note. The tempo changes at every chord, so that `seconds` is still as played.
    With `exact_start`, the first note keeps its place in its beat, as a pickup that was given must.
    """
    onsets = piece.seconds(piece.notes["onset"])
    ends = piece.seconds(piece.notes["onset"] + piece.notes["duration"])
    beats = beats.covering(onsets[0], ends.max())
    chord = chord_numbers(onsets)
    counted = np.arange(len(beats.seconds))
    middles = np.bincount(chord, onsets) / np.bincount(chord)
    places = np.interp(middles, beats.seconds, counted)
    points, parts = _quantised(places, beats, exact_start)

    # A point has the time of the chord nearest to it, and time zero that of the first note.
    nearest = np.lexsort((abs(places - points), points))
    points_heard, first = np.unique(points[nearest], return_index=True)
    struck = np.append(onsets[0], middles[nearest[first[1:]]])
    # Beats without a note keep their own times, wherever that leaves all in order.
    earlier = np.searchsorted(points_heard, counted, side="right")
    silent = (earlier > 0) & (earlier == np.searchsorted(struck, beats.seconds - GAP))
    silent &= (earlier == np.searchsorted(struck, beats.seconds + GAP)) & ~np.isin(counted, points)
    marks = np.sort(np.concatenate([points_heard, counted[silent]]))
    seconds = np.sort(np.concatenate([struck, beats.seconds[silent]]))
    if marks[-1] < counted[-1] or len(marks) < 2:
        marks, seconds = np.append(marks, marks[-1] + 1), np.append(seconds, seconds[-1] + 0.5)

    lines = np.concatenate([[0.0], np.cumsum(beats.quarters)])

    def quarters(times: np.ndarray) -> np.ndarray:
        return np.interp(times, np.arange(len(lines)), lines).round(9)

    zero = quarters(points[0])

    def placed(played: np.ndarray) -> np.ndarray:
        notes = played[np.argsort(played["onset"], kind="stable")]
        releases = piece.seconds(notes["onset"] + notes["duration"])
        stops = _released(np.interp(releases - OVERLAP, seconds, marks), points[chord], parts)
        notes["onset"] = (quarters(points[chord]) - zero).round(9)
        notes["duration"] = np.where(notes["duration"] > 0, quarters(stops) - quarters(points[chord]), 0)
        return notes

    notes, unpedalled = placed(piece.notes), None if piece.unpedalled is None else placed(piece.unpedalled)
    times = (quarters(marks) - zero).round(9)
    # The silence before the first note is a quarter note of its own, before time zero.
    changes = [(-1.0, seconds[0]), *zip(times[:-1], np.diff(seconds) / np.diff(times), strict=True)]
    measures = _measures(beats, lines - zero, (notes["onset"] + notes["duration"]).max())
    measures["signature"] = piece.measures["signature"][0]
    return replace(
        piece,
        notes=notes,
        measures=measures,
        tempos=np.array(changes, TEMPO),
        live=False,
        unpedalled=unpedalled,
    )


def _quantised(places: np.ndarray, beats: Beats, exact_start: bool) -> tuple[np.ndarray, np.ndarray]:
    """Chords' places, counted in beats, moved to points of their beats; and the parts of each beat."""
    size, lengths = len(beats.seconds), np.diff(beats.seconds)
    beat = np.interp(np.interp(places, np.arange(size), beats.seconds) + GAP, beats.seconds, np.arange(size))
    beat = beat.astype(int).clip(max=size - 2)
    # Where the tempo changes between beats it changes within them too. The first is often only a guess.
    changes = abs(np.diff(np.log(lengths), prepend=np.log(lengths[0]) + 0.3, append=np.log(lengths[-1])))
    slack = np.hypot(TIMING / lengths, RUBATO + np.minimum(changes[1:] + changes[:-1], 0.6) / 8)[beat]
    slack[0] = 0.005 if exact_start else slack[0]
    choices = np.where(beats.compound[:, None], [*COMPOUND], [*SIMPLE])
    costs = np.where(beats.compound[:, None], [*COMPOUND.values()], [*SIMPLE.values()])
    earlier = np.arange(len(beat)) - np.searchsorted(beat, beat)
    later = np.bincount(beat)[beat] - 1 - earlier
    candidates = np.empty((len(beat), len(SIMPLE)))
    for column, parts in enumerate(choices[beat].T):
        # Each chord goes to its nearest point, or else all of a beat's are kept apart.
        nearest = np.rint((places - beat) * parts).clip(min=0)
        apart = (
            np.maximum.accumulate(np.minimum(nearest, parts - 1 - later) - earlier + 1000 * beat)
            + earlier
            - 1000 * beat
        )
        options = beat + np.array([nearest, np.where(earlier + later < parts, apart, nearest)]) / parts
        merged = np.diff(options, prepend=-1) < EPSILON
        merged[:, :-1] |= (
            (options[:, :-1] == beat[1:]) & (beat[1:] > beat[:-1]) & (places[1:] - beat[1:] < 0.06)
        )
        errors = np.array(
            [np.bincount(beat, each, size) for each in ((places - options) / slack) ** 2 / 2 + MERGE * merged]
        )
        costs[:, column] += errors.min(axis=0)
        candidates[:, column] = options[errors.argmin(axis=0)[beat], np.arange(len(beat))]
    taken = np.cumsum(np.eye(len(SIMPLE))[costs.argmin(axis=1)], axis=0)
    around = (
        taken[(np.arange(size) + NEARBY).clip(max=size - 1)] - taken[(np.arange(size) - NEARBY).clip(min=0)]
    )
    chosen = (costs - HABIT * around / (2 * NEARBY) * (choices > 2)).argmin(axis=1)
    return candidates[np.arange(len(beat)), chosen[beat]], choices[np.arange(size), chosen]


def _released(ends: np.ndarray, starts: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """A note lasts to the next point of the beat in which it is released."""
    ends = np.maximum(ends, starts + EPSILON)
    fine = parts[ends.astype(int).clip(max=len(parts) - 1)]
    return np.ceil(ends * fine - EPSILON / 2) / fine


def _measures(beats: Beats, lines: np.ndarray, end: float) -> np.ndarray:
    """The bars from time zero to `end`. `lines` holds the start of each beat, and the end of the last."""
    firsts = np.flatnonzero(np.diff(beats.places, prepend=beats.places[0]) <= 0)
    counts = np.diff(firsts, append=len(beats.places)) + beats.places[firsts]
    counts[-1] = max(counts[-1], beats.per_bar[-1])
    starts = lines[firsts] - beats.places[firsts] * beats.quarters[firsts]
    stops = np.append(lines[firsts[1:]], starts[-1] + counts[-1] * beats.quarters[-1])
    measures = np.zeros(len(firsts), MEASURE)
    measures["onset"], measures["offset"] = starts.clip(min=0).round(9), (-starts).clip(min=0).round(9)
    measures["duration"] = stops - measures["onset"]
    measures["numerator"] = counts * np.where(beats.compound[firsts], 3, 1)
    measures["denominator"] = beats.meters[firsts, 1]
    measures = measures[(stops > EPSILON) & (starts < end - EPSILON)]
    # An opening that lacks less than half of its bar is a first bar that starts with a rest.
    pickup = measures["offset"][0] >= measures["duration"][0] - EPSILON and len(measures) > 1
    measures["number"] = np.arange(len(measures)) + (not pickup)
    return measures
