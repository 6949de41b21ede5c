"""A piece as it might reach the analyser: as a score, as MIDI, with wrong bar lines, or played live."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from chordpath.harmony.frames import frame_bounds
from chordpath.music.labelled import LabelledPiece
from chordpath.music.performance import as_if_played
from chordpath.music.piece import EPSILON, UNSPELLED, Piece
from chordpath.music.pitch import nearest_spelling

FORMS = {"score": 0.44, "midi": 0.38, "wrong bars": 0.11, "live": 0.07}
PEDALLED = 0.1  # The share of the MIDI forms whose notes are held to the end of the beat.
ARTICULATED = 0.1  # And of those whose notes are shortened or lengthened as by a player.
NOTE_VALUES = {1.0: 0.76, 0.5: 0.12, 2.0: 0.12}  # Written as it is, in halved values, in doubled ones.
VARIED = 0.25  # At most this share of the upper notes is dropped or moved.
UNCHANGED = 0.6  # The share of the time in which a piece from MIDI is left as the analyser would get it.
FEWEST_NOTES = 100  # In a shorter piece each note is needed to tell its chord.


def augmented(labelled: LabelledPiece, times: np.ndarray, random: Generator) -> tuple[Piece, np.ndarray]:
    """The piece in a form drawn at random, and what then becomes of the `times` of its labels, [2, spans]."""
    piece, form = labelled.piece, random.choice(list(FORMS), p=list(FORMS.values()))
    if not piece.spelled and random.random() < UNCHANGED:
        return piece, times
    notes, measures = piece.notes.copy(), piece.measures.copy()
    if len(notes) >= FEWEST_NOTES and labelled.collection != "exercises":
        notes = _varied(notes, random)
    if form != "score":
        notes["spelling"] = UNSPELLED
        if (touch := random.random()) < PEDALLED:
            beats = frame_bounds(piece, "beat")
            lifts = beats[np.searchsorted(beats, notes["onset"] + EPSILON).clip(max=len(beats) - 1)]
            notes["duration"] = np.maximum(notes["duration"], lifts - notes["onset"])
        elif touch < PEDALLED + ARTICULATED:
            notes["duration"] *= random.uniform(0.5, 1.05, len(notes)).clip(max=1)
    elif not piece.spelled and random.random() < 0.5:
        # Or the network would take all spelled music for that of the corpora of scores.
        keys = np.array([span.label.key.signature + 2 + span.label.key.minor for span in labelled.spans])
        span = np.maximum(np.searchsorted(times[0], notes["onset"] + EPSILON) - 1, 0)
        notes["spelling"] = nearest_spelling(notes["pitch"], keys[span])
    if form == "live":
        played, warp = as_if_played(replace(piece, notes=notes), int(random.integers(2**31)))
        return played, np.array([warp(each) for each in times])
    if form == "wrong bars":
        measures["offset"] += random.choice([0, 0.5, 1, 1, 1.5, 2, 2, 3])
        if random.random() < 0.6:
            measures["numerator"], measures["denominator"] = random.choice([2, 3, 4, 4]), 4
    scale = random.choice(list(NOTE_VALUES), p=list(NOTE_VALUES.values()))
    scale = min(scale, measures["denominator"].min())
    for column in notes["onset"], notes["duration"], *(measures[n] for n in ("onset", "duration", "offset")):
        column *= scale
    measures["denominator"] = measures["denominator"] / scale
    return replace(piece, notes=notes, measures=measures), times * scale


def _varied(notes: np.ndarray, random: Generator) -> np.ndarray:
    """The notes with a few left out or moved by an octave, so that no piece is learned by heart."""
    upper = np.diff(notes["onset"], prepend=-1) == 0  # The lowest note struck at each onset stays as it is.
    upper[1:] &= notes["duration"][:-1] > 0
    chosen = upper & (random.random(len(notes)) < random.uniform(0, VARIED))
    # With few notes to a chord, as in four parts, a missing one would change the label.
    is_sparse = len(notes) < 6 * notes["onset"][-1] and upper.mean() > 0.5
    dropped = chosen & (random.random(len(notes)) < (0.15 if is_sparse else 0.4))
    notes["pitch"][chosen & (notes["pitch"] < 116)] += 12
    return notes[~dropped]
