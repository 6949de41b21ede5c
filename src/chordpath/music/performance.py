"""What playing does to notes: the sustain pedal as a listener hears it, and a score as if played live."""

from collections.abc import Callable

import numpy as np

from chordpath.music.piece import EPSILON, MEASURE, UNSPELLED, Piece

FADE = 6.0  # Quarter notes after its key is released by which a string has died away.
LATE_LIFT = 0.4  # A pianist changes the pedal up to this long after striking the new chord.
TOGETHER = 0.08  # Notes struck within this time are one chord.
STEP, REGISTER = 2, 5  # Semitones.
JITTER = 0.030  # Seconds, as a standard deviation.
CLOCK = 0.5  # Seconds a quarter of the recording, whatever the tempo of the playing.


def sustained(notes: np.ndarray, presses: np.ndarray) -> np.ndarray:
    """The durations of one instrument's notes, given rows of the times at which its pedal goes down and up.

    The pedal holds a broken chord together but blurs no scale.
    A note released under the pedal lasts until the pedal lifts, the note fades, a note a step away takes its
    place, or a chord is struck in or below its register.
    """
    if not len(notes):
        return notes["duration"]
    onsets, pitches, ends = notes["onset"], notes["pitch"], notes["onset"] + notes["duration"]
    order = np.argsort(onsets, kind="stable")
    firsts = np.flatnonzero(np.diff(onsets[order], prepend=-np.inf) > TOGETHER)
    strokes, lowest = onsets[order][firsts], np.minimum.reduceat(pitches[order], firsts)
    is_chord = np.diff(firsts, append=len(notes)) >= 3

    downs, lifts = presses.T
    last_stroke = strokes[(np.searchsorted(strokes, lifts, side="right") - 1).clip(min=0)]
    lifts = np.where((lifts - last_stroke < LATE_LIFT) & (last_stroke > downs), last_stroke, lifts)
    press = np.searchsorted(downs, ends - EPSILON) - 1
    until = np.minimum(np.where(press >= 0, lifts[press], 0), ends + FADE)
    for pitch in np.unique(pitches[until > ends]).tolist():
        neighbours = onsets[abs(pitches - pitch) <= STEP]
        rivals = np.sort(
            np.concatenate([neighbours, strokes[is_chord & (lowest <= pitch + REGISTER)], [np.inf]])
        )
        here = pitches == pitch
        until[here] = np.minimum(until[here], rivals[np.searchsorted(rivals, onsets[here] + TOGETHER)])
    return np.where(until > ends, until - onsets, notes["duration"])


def as_if_played(piece: Piece, seed: int = 0) -> tuple[Piece, Callable[[np.ndarray], np.ndarray]]:
    """A performance with drifting tempo, jitter and varied articulation, and without meter or spelling.

    Also returns the warp, which maps score times to the performance's times, both in quarter notes.
    """
    random = np.random.default_rng(seed)
    beats = np.arange(np.ceil(piece.end) + 2)
    phases, periods = random.uniform(0, 2 * np.pi, (4, 1)), random.uniform(6, 80, (4, 1))
    drift = 0.08 * np.sin(phases + 2 * np.pi * beats[1:] / periods).sum(axis=0)
    # Seconds a quarter: slower where there are more notes to play, as a written tempo is often missing.
    pace = np.clip(0.42 * (len(np.unique(piece.notes["onset"])) / piece.end) ** 0.5, 0.25, 1.2)
    lengths = pace * np.exp(random.normal(0, 0.2) + drift + random.normal(0, 0.03, len(drift)))
    played_beats = (random.uniform(0.2, 1.0) + np.concatenate([[0.0], np.cumsum(lengths)])) / CLOCK

    def warp(times: np.ndarray) -> np.ndarray:
        return np.interp(times, beats, played_beats)

    notes = piece.notes.copy()
    onsets, ends = warp(notes["onset"]), warp(notes["onset"] + notes["duration"])
    touch = np.clip(random.normal(random.uniform(0.75, 1.0), 0.12, len(notes)), 0.3, 1.1)
    graces = notes["duration"] == 0
    notes["duration"] = np.maximum((ends - onsets) * touch, 0.05 / CLOCK)
    notes["onset"] = (onsets + (random.normal(0, JITTER, len(notes)) - 0.07 * graces) / CLOCK).clip(min=0)
    notes["spelling"] = UNSPELLED
    bars = int((notes["onset"] + notes["duration"]).max() // 4) + 1
    measures = np.array([(4 * index, 4, index + 1, 0, 4, 4, 0, 0) for index in range(bars)], MEASURE)
    return Piece(notes, measures, parts=piece.parts, live=True, title=piece.title), warp
