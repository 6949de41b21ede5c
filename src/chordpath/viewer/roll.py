"""Lines of piano roll. As in a score, time stretches where the labels need room."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from chordpath.formats.labels.analysis_table import clock
from chordpath.music.piece import EPSILON, Piece
from chordpath.viewer.line import WIDTH, Line

LEFT, RIGHT, TOP = 28, WIDTH - 20, 18
SEMITONE = 2.8


def roll_lines(piece: Piece, rooms: list[tuple[float, float]]) -> Iterator[Line]:
    """`rooms` holds the onset of each label and the width to leave for it."""
    barlines = piece.measures["onset"][piece.measures["onset"] < piece.end]
    onsets, widths = np.array(rooms).T
    pace = np.clip(3 * len(piece.notes) / piece.end, 24, 70)
    notes = sounding_notes(piece)
    times = np.unique(np.concatenate([barlines, onsets, [0, piece.end]]))
    # A stretch with no bar line or label in it may be longer than a line: let it wrap at its notes.
    too_long = np.diff(times)[np.searchsorted(times, notes["onset"], side="right") - 1] * pace > WIDTH / 3
    times = np.union1d(times, notes["onset"][too_long])
    stretches = np.maximum(1, widths / np.maximum(np.diff([*onsets, times[-1]]) * pace, 1e-9))
    span_at = np.maximum(np.searchsorted(onsets, times[:-1], side="right") - 1, 0)
    xs = np.concatenate([[0], np.cumsum(np.diff(times) * pace * stretches[span_at])])

    preferred = np.isin(times, onsets if piece.live else barlines)
    movements = np.searchsorted(times, piece.measures["onset"][list(piece.movements)]).clip(max=len(xs) - 1)
    breaks = _breaks(xs, preferred, [*movements[1:].tolist(), len(xs) - 1])
    held, taken = notes[:0], 0
    for (first, last), begun in zip(
        pairwise(breaks), np.searchsorted(notes["onset"], times[breaks[1:]]), strict=True
    ):
        width = xs[last] - xs[first]
        scale = (RIGHT - LEFT) / width if width > 0.6 * (RIGHT - LEFT) else 1
        here, across = times[first : last + 1], (LEFT + (xs[first : last + 1] - xs[first]) * scale).round(1)
        shown = np.concatenate([held, notes[taken:begun]])
        held, taken = shown[shown["onset"] + shown["duration"] > here[-1] + EPSILON], begun
        wraps = [(here[at], across[at] - 1) for at in range(1, last - first) if preferred[first + at]]
        svg, height = _drawing(here, across, piece, shown)
        yield Line(svg, height, here.round(4).tolist(), across.tolist(), wraps, (0, LEFT - 2, WIDTH))


def sounding_notes(piece: Piece) -> np.ndarray:
    """The notes with no two of one pitch at a time: one that is struck again hands on the rest of it."""
    notes = piece.notes[piece.notes["duration"] > 0]
    notes = notes[np.argsort(notes["pitch"], kind="stable")]
    for string in np.split(notes, np.flatnonzero(np.diff(notes["pitch"])) + 1):
        ends = np.maximum.accumulate(string["onset"] + string["duration"])
        string["duration"] = np.minimum(ends, np.append(string["onset"][1:], np.inf)) - string["onset"]
    notes = notes[notes["duration"] > 0]
    return notes[np.argsort(notes["onset"], kind="stable")]


def _breaks(xs: np.ndarray, preferred: np.ndarray, forced: list[int]) -> list[int]:
    """Indices at which to cut, so that each line holds as much as fits."""
    breaks = [0]
    for last in forced:
        while (start := breaks[-1]) < last:
            fits = max(int(np.searchsorted(xs, xs[start] + RIGHT - LEFT, side="right")) - 1, start + 1)
            choices = start + 1 + np.flatnonzero(preferred[start + 1 : fits + 1])
            breaks.append(int(choices[-1]) if len(choices) and fits < last else min(fits, last))
    return breaks


def _drawing(times: np.ndarray, xs: np.ndarray, piece: Piece, notes: np.ndarray) -> tuple[str, float]:
    low, high = int(notes["pitch"].min(initial=48)) - 1, int(notes["pitch"].max(initial=72)) + 1
    bottom = TOP + (high - low + 1) * SEMITONE
    shapes = []
    for pitch in range(low + -low % 12, high + 1, 12):
        y = TOP + (high - pitch + 0.5) * SEMITONE
        shapes.append(
            f'<path d="M{LEFT} {y:.1f}H{xs[-1]}"/><text x="4" y="{y + 4:.1f}">C{pitch // 12 - 1}</text>'
        )
    bars = slice(*(bisect_left(piece.measures["onset"], time) for time in times[[0, -1]]))
    free = 0.0
    for measure, seconds in zip(
        piece.measures[bars], piece.seconds(piece.measures["onset"][bars]), strict=True
    ):
        x, name = np.interp(measure["onset"], times, xs), clock(seconds) if piece.live else measure["number"]
        shapes.append(f'<path class="bar" d="M{x:.1f} 4V{TOP if piece.live else bottom:.1f}"/>')
        if x >= free:
            shapes.append(f'<text x="{x + 3:.1f}" y="13">{name}</text>')
            free = x + 9 * len(str(name))
    lefts, rights = np.interp([notes["onset"], notes["onset"] + notes["duration"]], times, xs)
    # The page colours a note by the chord at this time. One played a little early belongs to the next chord.
    heard = np.maximum(notes["onset"] + np.minimum(notes["duration"] / 2, 0.2), times[0])
    for left, width, pitch, time in zip(lefts, rights - lefts, notes["pitch"], heard, strict=True):
        shapes.append(
            f'<rect data-note="{pitch} {time:.2f}" x="{left:.1f}" y="{TOP + (high - pitch) * SEMITONE:.1f}"'
            f' width="{max(width - 0.8, 1.5):.1f}" height="{SEMITONE + 0.4:.1f}" rx="1"/>'
        )
    height = round(bottom + 4)
    return f'<svg class="roll" viewBox="0 0 {WIDTH} {height}">{"".join(shapes)}</svg>', height
