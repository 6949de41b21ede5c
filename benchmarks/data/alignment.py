"""Carry the labels of a score over to a performance or another edition of it, by dynamic time warping."""

import numpy as np

from chordpath.music.label import Span
from chordpath.music.labelled import LabelledPiece, merged
from chordpath.music.piece import Piece
from chordpath.rhythm.beats import Beats

FRAME = 0.25  # Quarter notes.
# The beats fix the tempo, so a path that keeps step is free. Costs are in frames that fit perfectly.
WARP = 0.6  # For staying on a frame of the score, or skipping one.
JUMP = 8.0  # For going anywhere else, as a repeat that only one of the two has does.
GOOD_FIT = 0.65  # The least mean similarity. Right scores reach 0.77 or more, and wrong ones about 0.4.


def onto_performance(score: LabelledPiece, performance: Piece, beats: Beats) -> tuple[list[Span], float]:
    """The score's labels, timed in seconds from the first beat to the last, and the fit from 0 to 1."""
    notes, annotated = performance.notes.copy(), beats.seconds[[0, -1]]
    played = performance.seconds(np.stack([notes["onset"], notes["onset"] + notes["duration"]]))
    beats = beats.covering(played.min(), played.max())
    quarters = np.r_[0, np.cumsum(beats.quarters[:-1])]
    onsets, ends = np.interp(played, beats.seconds, quarters)
    notes["onset"], notes["duration"] = onsets, ends - onsets
    spans, fit = onto_notes(score, notes)
    times = np.interp([(span.onset, span.end) for span in spans], quarters, beats.seconds).clip(*annotated)
    return merged(Span(at, end - at, span.label) for (at, end), span in zip(times, spans, strict=True)), fit


def onto_notes(score: LabelledPiece, notes: np.ndarray) -> tuple[list[Span], float]:
    """The score's labels on other notes of the same music, and the fit from 0 to 1."""
    heard, written = _frames(notes), _frames(score.piece.notes)
    path = _warp(heard, written)
    middles = (path + 0.5) * FRAME
    index = np.searchsorted([span.onset for span in score.spans], middles, side="right") - 1
    spans = merged(
        Span(frame * FRAME, FRAME, score.spans[each].label)
        for frame, each in enumerate(index)
        if each >= 0 and middles[frame] < score.spans[each].end
    )
    return spans, float((heard * written[path]).sum(axis=1)[heard.any(axis=1)].mean())


def _frames(notes: np.ndarray) -> np.ndarray:
    """Unit vectors [frames, 12] of the pitch classes that sound. A note counts double where it is struck."""
    first = np.rint(notes["onset"] / FRAME).astype(int)
    stop = np.maximum(np.rint((notes["onset"] + notes["duration"]) / FRAME).astype(int), first + 1)
    changes = np.zeros((stop.max() + 1, 12), np.float32)
    for frame, change in ((first, 2), (first + 1, -1), (stop, -1)):
        np.add.at(changes, (frame, notes["pitch"] % 12), change)
    frames = changes.cumsum(axis=0)[:-1]
    return frames / np.linalg.norm(frames, axis=1, keepdims=True).clip(min=1)


def _warp(heard: np.ndarray, written: np.ndarray) -> np.ndarray:
    """The frame of the score for each frame of the performance."""
    totals = np.zeros((len(heard), len(written)), np.float32)
    best = totals[0].copy()
    for total, frame in zip(totals, heard, strict=True):
        total[:] = np.maximum(best - WARP, best.max() - JUMP)
        total[1:] = np.maximum(total[1:], best[:-1])
        total[2:] = np.maximum(total[2:], best[:-2] - WARP)
        total += written @ frame
        best = total
    path = [int(best.argmax())]
    for total in totals[-2::-1]:
        here = path[-1]
        ways = [(here - 1, 0), (here, WARP), (here - 2, WARP), (int(total.argmax()), JUMP)]
        path.append(max((way for way in ways if way[0] >= 0), key=lambda way: total[way[0]] - way[1])[0])
    return np.array(path[::-1])
