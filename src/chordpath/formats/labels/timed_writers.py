"""Chords and beats in seconds, as the tools for music information retrieval take them."""

from itertools import groupby

import numpy as np

from chordpath.music.label import Span
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.symbols import harte


def as_lab(piece: Piece, spans: list[Span]) -> str:
    """A line of start, end and Harte label for each chord. `N` fills the silences, from second zero."""
    times = piece.seconds(np.array([(span.onset, span.end) for span in spans])).round(6).tolist()
    intervals, reached = [], 0.0
    for span, (start, end) in zip(spans, times, strict=True):
        if start > reached + EPSILON:
            intervals.append((reached, start, "N"))
            reached = start
        if end > reached:
            intervals.append((reached, end, harte(span.label, span.added)))
            reached = end
    runs = (list(run) for _, run in groupby(intervals, lambda interval: interval[2]))
    return "".join(f"{run[0][0]:.6f}\t{run[-1][1]:.6f}\t{run[0][2]}\n" for run in runs)


def as_beats(piece: Piece) -> str:
    """A row for each beat until the last note ends: `db` on a downbeat, else `b`. A clock has no beats."""
    onsets, _, beats = piece.beats()
    kept = (onsets < piece.end - EPSILON) & (not piece.live)
    rows = zip(piece.seconds(onsets[kept]).tolist(), beats[kept].tolist(), strict=True)
    return "seconds\tmark\n" + "".join(f"{seconds:.3f}\t{'b' if beat else 'db'}\n" for seconds, beat in rows)
