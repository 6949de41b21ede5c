"""The sustain pedal as a listener hears it: it holds a broken chord together but blurs no scale."""

import numpy as np

from chordpath.music.piece import EPSILON

FADE = 6.0  # Quarter notes after its key is released by which a string has died away.
LATE_LIFT = 0.4  # A pianist changes the pedal up to this long after striking the new chord.
TOGETHER = 0.08  # Notes struck within this time are one chord.
STEP, REGISTER = 2, 5  # Semitones.


def sustained(notes: np.ndarray, presses: np.ndarray) -> np.ndarray:
    """The durations of one instrument's notes, given rows of the times at which its pedal goes down and up.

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
