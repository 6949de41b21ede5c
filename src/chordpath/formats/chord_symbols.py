"""The chord symbols of a score: how long each holds, and the notes that stand for it where there are none."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from chordpath.music.label import ADDED_TONES, CHORD_TONES, Chord, Mark, Span
from chordpath.music.piece import EPSILON, NOTE
from chordpath.music.pitch import pitch_class

SYMBOLS_PART = "Chord symbols"  # The name of the part that `voiced` makes.
CHORDS_TRACK = "Chords by chordpath"  # The name of the track that the MIDI format adds to the music.
LOWEST_BASS, LOWEST_TONE = 40, 55
# A symbol holds into a later bar if its tones make up this share of the sound there.
FIT_OF_CHORDS, FIT_OF_MELODY = 0.8, 0.5
PATIENCE = 4  # Bars for which a melody may stray from a symbol, if another symbol follows.


def held(
    starts: dict[float, Chord | None], notes: np.ndarray, measures: np.ndarray, stops: np.ndarray
) -> list[Mark]:
    """Each chord up to the next, an N.C. (None), one of `stops`, or a later bar whose notes contradict it.

    So a score with symbols over some passages only is analysed from its notes in the others.
    """
    lines = measures["onset"]
    sound = np.zeros((len(lines), 12))
    bars = np.searchsorted(lines, notes["onset"] + EPSILON) - 1
    np.add.at(sound, (bars, notes["pitch"] % 12), np.minimum(notes["duration"], measures["duration"][bars]))
    totals = sound.sum(axis=1)
    is_melody = totals < 1.5 * measures["duration"]
    onsets = np.array(sorted(onset for onset in starts if onset < stops[-1] - EPSILON))
    limits = stops[np.searchsorted(stops, onsets + EPSILON)]
    ends = np.minimum(np.append(onsets[1:], np.inf), limits)
    firsts, lasts = np.searchsorted(lines, onsets + EPSILON), np.searchsorted(lines, ends - EPSILON)
    marks = []
    for onset, end, limit, first, last in zip(
        *(row.tolist() for row in (onsets, ends, limits, firsts, lasts)), strict=True
    ):
        if (chord := starts[onset]) is None:
            continue
        # The bar in which the next symbol stands needs no test.
        later = np.arange(first, last - (end < limit and (last == len(lines) or lines[last] > end + EPSILON)))
        if len(later):
            classes = list({pitch_class(tone) for tone in (*_tones(chord), chord.bass)})
            fits = sound[later][:, classes].sum(axis=1)
            patient = (later - first < PATIENCE - 1) & (end < limit)
            needed = np.where(is_melody[later], FIT_OF_MELODY * ~patient, FIT_OF_CHORDS) * totals[later]
            end = float(min([end, *lines[later[fits < needed - EPSILON]][:1]]))
        marks.append(Mark(onset, None, chord=chord, end=end))
    return marks


def voiced(symbols: Sequence[Mark], part: int = 0) -> np.ndarray:
    """The notes of a block chord for each symbol: its bass, and its tones in close position above."""
    rows = [
        (onset, end - onset, lowest + (pitch_class(tone) - lowest) % 12, tone, part)
        for onset, _, _, chord, end, _ in symbols
        if chord and end
        for lowest, tone in [(LOWEST_BASS, chord.bass), *((LOWEST_TONE, tone) for tone in _tones(chord))]
    ]
    return np.array(rows, NOTE)


def giving_way(symbols: Sequence[Mark], pins: Sequence[Mark]) -> list[Mark]:
    """The symbols, less the time in which a pin names the chord. A pin with no end cuts a symbol off."""
    claims = sorted((pin.onset, pin.end or np.inf) for pin in pins if pin.label or pin.chord)
    kept = []
    for mark in symbols:
        onset, end = mark.onset, mark.end or mark.onset
        first, last = (bisect_left(claims, (time - EPSILON,)) for time in (onset, end))
        first -= first > 0 and onset < claims[first - 1][1] < np.inf
        for start, stop in [*claims[first:last], (end, end)]:
            if start > onset + EPSILON:
                kept.append(mark._replace(onset=onset, end=start))
            onset = max(onset, stop)
    return kept


def under_symbols(spans: list[Span], symbols: Sequence[Mark]) -> list[Span]:
    """The labels, less the time that no symbol covers."""
    edges = [time for mark in symbols for time in (mark.onset, mark.end or mark.onset)]
    silences = zip([0, *edges[1::2]], [*edges[::2], np.inf], strict=True)
    bounds = [time for start, stop in silences if stop > start + EPSILON for time in (start, stop)]
    kept = []
    for span in spans:
        first, last = bisect_left(bounds, span.onset + EPSILON), bisect_left(bounds, span.end - EPSILON)
        stretches = list(pairwise([span.onset, *bounds[first:last], span.end]))[first % 2 :: 2]
        kept += [span._replace(onset=start, duration=stop - start) for start, stop in stretches]
    return kept


def _tones(chord: Chord) -> list[int]:
    tones = *CHORD_TONES[chord.quality], *(ADDED_TONES[name] for name in chord.added)
    return [chord.root + tone for tone in tones]
