"""Lines of piano roll. As in a score, time stretches where the labels need room."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from chordpath.formats.labels.analysis_table import clock
from chordpath.music.label import Span
from chordpath.music.piece import Piece
from chordpath.music.pitch import pitch_class
from chordpath.viewer.line import WIDTH, Line, room_for

LEFT, RIGHT, TOP = 28, WIDTH - 6, 16
SEMITONE = 2.8


def roll_lines(piece: Piece, spans: list[Span]) -> Iterator[Line]:
    barlines = piece.measures["onset"][piece.measures["onset"] < piece.end]
    onsets = np.array([span.onset for span in spans])
    times = np.unique(np.concatenate([barlines, onsets, [0, piece.end, spans[-1].end]]))
    natural = times * np.clip(3 * len(piece.notes) / piece.end, 24, 70)
    span_widths = np.diff(np.interp([*onsets, times[-1]], times, natural))
    stretches = np.maximum(1, np.array([room_for(span) for span in spans]) / np.maximum(span_widths, 1e-9))
    span_at = np.maximum(np.searchsorted(onsets, times[:-1], side="right") - 1, 0)
    xs = np.concatenate([[0], np.cumsum(np.diff(natural) * stretches[span_at])])

    breaks = _breaks(xs, np.isin(times, onsets if piece.live else barlines))
    chord_tones = np.array([sum({1 << pitch_class(tone) for tone in span.label.tones}) for span in spans])
    notes = piece.notes[piece.notes["duration"] > 0]
    # A note played a little early belongs to the chord that it leads into.
    heard = notes["onset"] + np.minimum(notes["duration"] / 2, 0.2)
    in_chord = chord_tones[np.maximum(np.searchsorted(onsets, heard) - 1, 0)] >> notes["pitch"] % 12 & 1
    ends = notes["onset"] + notes["duration"]
    for first, last in pairwise(breaks):
        width = xs[last] - xs[first]
        scale = (RIGHT - LEFT) / width if last < breaks[-1] or width > RIGHT - LEFT else 1
        here = slice(first, last + 1)
        line = Line("", times[here].tolist(), (LEFT + (xs[here] - xs[first]) * scale).tolist())
        shown = (notes["onset"] < times[last]) & (ends > times[first])
        yield line._replace(svg=_drawing(line, piece, notes[shown], in_chord[shown]))


def _breaks(xs: np.ndarray, preferred: np.ndarray) -> list[int]:
    """Indices at which to cut, so that each line holds as much as fits."""
    breaks, last = [0], len(xs) - 1
    while (start := breaks[-1]) < last:
        fits = max(int(np.searchsorted(xs, xs[start] + RIGHT - LEFT, side="right")) - 1, start + 1)
        choices = start + 1 + np.flatnonzero(preferred[start + 1 : fits + 1])
        breaks.append(int(choices[-1]) if len(choices) and fits < last else fits)
    return breaks


def _drawing(line: Line, piece: Piece, notes: np.ndarray, in_chord: np.ndarray) -> str:
    low, high = int(notes["pitch"].min(initial=48)) - 1, int(notes["pitch"].max(initial=72)) + 1
    bottom, right = TOP + (high - low + 1) * SEMITONE, line.xs[-1]
    shapes = []
    for pitch in range(low + -low % 12, high + 1, 12):
        y = TOP + (high - pitch + 0.5) * SEMITONE
        shapes.append(
            f'<path d="M{LEFT} {y:.1f}H{right:.1f}"/><text x="6" y="{y + 3:.1f}">C{pitch // 12 - 1}</text>'
        )
    measures = piece.measures[
        slice(*np.searchsorted(piece.measures["onset"], [line.times[0], line.times[-1]]))
    ]
    free = 0.0
    for measure, seconds in zip(measures, piece.seconds(measures["onset"]), strict=True):
        x, name = line.x(measure["onset"]), clock(seconds) if piece.live else measure["number"]
        shapes.append(f'<path class="bar" d="M{x} 4V{TOP if piece.live else bottom:.1f}"/>')
        if x >= free:
            shapes.append(f'<text x="{x + 3:.1f}" y="12">{name}</text>')
            free = x + 7 * len(str(name))
    lefts, rights = np.interp([notes["onset"], notes["onset"] + notes["duration"]], line.times, line.xs)
    for left, width, pitch, belongs in zip(lefts, rights - lefts, notes["pitch"], in_chord, strict=True):
        y = TOP + (high - pitch) * SEMITONE
        shapes.append(
            f'<rect class="{"tone" if belongs else "stray"}" x="{left:.1f}" y="{y:.1f}"'
            f' width="{max(width - 0.8, 1.5):.1f}" height="{SEMITONE + 0.4:.1f}" rx="1"/>'
        )
    return f'<svg class="roll" viewBox="0 0 {WIDTH} {bottom + 4:.0f}">{"".join(shapes)}</svg>'
