"""How well a piece's labels fit its notes, and where they stop fitting.

Ornamented music fits right labels no better than plain music fits wrong ones, so the score alone cannot tell
them apart. What can is that misplaced labels fit better somewhere else: a beat or some bars earlier or later.
"""

from typing import NamedTuple

import numpy as np

from chordpath.music.label import ADDED_TONES, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import Piece
from chordpath.music.pitch import pitch_class

POOR_FIT = 0.5  # Labels that have nothing to do with the notes score about this or less.
CLEAR_GAIN = 0.08  # What moving a stretch of labels must add to its score.
TOLERATED = 0.15  # The share of a piece that may be wrong.


class Alignment(NamedTuple):
    score: float  # The share of what sounds that is a tone of its label's chord.
    passed: bool
    measure: int | None = None  # The number of the bar where the worst stretch starts, even if tolerated.
    reason: str = ""


def check(labelled: LabelledPiece) -> Alignment:
    piece = labelled.piece
    beat = float(np.median(piece.beat_lengths))
    bar = float(np.median(4 * piece.measures["numerator"] / piece.measures["denominator"]))
    steps = np.unique(np.r_[beat * np.arange(1, min(bar / beat, 6)), bar * np.array([0.5, 1, 2, 3, 4])])
    shifts = np.r_[0, steps, -steps]
    fitting, sounding = _fit_by_measure(labelled, shifts)
    total = sounding.sum()
    if not total:
        return Alignment(0.0, False, int(piece.measures["number"][0]), "no label lies under the notes")
    score = float(fitting[0].sum() / total)

    # What each shift gains in each bar; in the first row, how far the bar falls short of a poor fit.
    # The worst stretch is the run of bars with the greatest sum in any row.
    gains = np.minimum(fitting, sounding) - fitting[0] - CLEAR_GAIN * sounding
    gains[0] = POOR_FIT * sounding - fitting[0]
    running = np.cumsum(np.pad(gains, ((0, 0), (1, 0))), axis=1)
    rise = running - np.minimum.accumulate(running, axis=1)
    row, stop = np.unravel_index(rise.argmax(), rise.shape)
    start = stop - running[row, stop::-1].argmin()
    share = sounding[start:stop].sum() / total
    if rise.max() < min(bar, TOLERATED * total):
        return Alignment(
            score, score >= POOR_FIT, reason="" if score >= POOR_FIT else "the labels fit poorly"
        )
    first, last = piece.measures["number"][[start, stop - 1]].tolist()
    direction = "later" if shifts[row] > 0 else "earlier"
    fault = f"fit better {abs(shifts[row]):g} quarter notes {direction}" if row else "do not fit the notes"
    passed = score >= POOR_FIT and share <= TOLERATED
    return Alignment(score, bool(passed), first, f"the labels of bars {first} to {last} {fault}")


def _fit_by_measure(labelled: LabelledPiece, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quarter notes of chord tones under the shifted labels [shifts, measures], and of any sound."""
    piece, spans = labelled.piece, labelled.spans
    barlines = piece.measures["onset"]
    allowed = list(map(_allowed, spans))
    chords = {each: index for index, each in enumerate(set(allowed))}
    tones = np.zeros((len(chords), 12))
    for each, index in chords.items():
        tones[index, pitch_class(np.array(each))] = 1
    onsets, ends = np.array([(span.onset, span.end) for span in spans]).reshape(-1, 2).T
    cuts = np.unique(np.r_[onsets, ends, barlines])
    span = np.searchsorted(onsets, cuts[:-1], side="right") - 1
    known = np.array([chords[each] for each in allowed], int)
    # A chord of no known quality says too little to be checked.
    inside = np.flatnonzero((span >= 0) & (cuts[:-1] < np.r_[ends, 0][span]))
    inside = inside[tones[known[span[inside]]].sum(axis=1) > 1]
    wanted = tones[known[span[inside]]]
    measure = np.maximum(np.searchsorted(barlines, cuts[inside], side="right") - 1, 0)

    times, heard = _time_heard(piece)
    moved = cuts + shifts[:, None]
    fitting, sounding = np.zeros((len(shifts), len(inside))), np.zeros(len(inside))
    for pitch in range(12):
        amounts = np.diff(np.interp(moved, times, heard[:, pitch]))[:, inside]
        fitting += amounts * wanted[:, pitch]
        sounding += amounts[0]
    by_measure = np.array([np.bincount(measure, row, len(barlines)) for row in (sounding, *fitting)])
    return by_measure[1:], by_measure[0]


def _allowed(span: Span) -> tuple[int, ...]:
    """The tones of a span's chord, or of its scale where it gives only a key."""
    label, key = span.label, span.label.key
    if span.given == "key":
        return (*range(key.signature - 1, key.signature + 6), key.tonic + 5)
    return (*label.tones, *(label.root + ADDED_TONES[name] for name in span.added))


def _time_heard(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """Moments, and how long each pitch class has sounded by then. Notes of a chord share its time."""
    notes = piece.notes
    times, index = np.unique(
        np.r_[notes["onset"], notes["onset"] + notes["duration"]].round(6), return_inverse=True
    )
    cells = index * 12 + np.tile(notes["pitch"] % 12, 2)
    changes = np.bincount(cells, np.repeat([1, -1], len(notes)), 12 * len(times))
    held = changes.reshape(-1, 12).cumsum(axis=0)[:-1]
    shares = held * (np.diff(times) / np.maximum(held.sum(axis=1), 1))[:, None]
    return times, np.vstack([np.zeros(12), shares.cumsum(axis=0)])
