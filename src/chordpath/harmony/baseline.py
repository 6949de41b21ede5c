"""What a careful user of music21 gets with no training: its key finder and its chord names.

The key of a measure is music21's choice for the measures around it. The chord of a beat is the longest
sonority in it that music21 names as a triad or a seventh chord; failing that, all the beat's notes together.
"""

from collections import Counter, defaultdict
from functools import cache

import music21
import numpy as np

from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.overlap import overlaps
from chordpath.music.label import Key, Label, Span
from chordpath.music.piece import EPSILON, UNSPELLED, Piece
from chordpath.music.pitch import nearest_spelling, parse_pitch, pitch_name

KEY_REACH = 4  # Measures on each side.
NAMED_QUALITIES = {
    "major triad": "maj",
    "minor triad": "min",
    "diminished triad": "dim",
    "augmented triad": "aug",
    "dominant seventh chord": "dom7",
    "incomplete dominant-seventh chord": "dom7",
    "minor seventh chord": "min7",
    "half-diminished seventh chord": "hdim7",
    "diminished seventh chord": "dim7",
    "major seventh chord": "maj7",
}
TRIAD_QUALITIES = {"major": "maj", "minor": "min", "diminished": "dim", "augmented": "aug"}

type Sonority = tuple[int, ...]  # Spellings, the bass first.


def music21_analysis(piece: Piece) -> list[Span]:
    """A span for each run of beats with one label. It names no applied chords."""
    beats, keys = frame_bounds(piece, "beat"), _keys(piece)
    key_of_beat = [keys[measure] for measure in np.minimum(piece.locate(beats[:-1])[0], len(keys) - 1)]
    spans: list[Span] = []
    for start, end, key, sonorities in zip(
        beats.tolist(), beats[1:].tolist(), key_of_beat, _sonorities(piece, beats, key_of_beat), strict=False
    ):
        held = spans[-1].label[2:5] if spans else (key.tonic, "min" if key.minor else "maj", key.tonic)
        label = Label(key, key, *(_chord(sonorities) or held))
        if spans and spans[-1].label == label:
            start = spans.pop().onset
        spans.append(Span(start, end - start, label, np.nan))
    return spans


def _keys(piece: Piece) -> list[Key]:
    bounds, notes = frame_bounds(piece, "measure"), piece.notes
    note, measure, length = overlaps(
        notes["onset"], notes["onset"] + notes["duration"], bounds[:-1], bounds[1:]
    )
    durations = np.zeros((len(bounds) - 1, 12))
    np.add.at(durations, (measure, notes["pitch"][note] % 12), length)

    finder, keys = music21.analysis.discrete.BellmanBudge(), []
    for middle in range(len(durations)):
        window = durations[max(middle - KEY_REACH, 0) : middle + KEY_REACH + 1].sum(axis=0)
        window = window if window.any() else durations.sum(axis=0)
        stream = music21.stream.Part()
        for pitch, duration in enumerate(window, 60):
            stream.append(music21.note.Note(pitch, quarterLength=round(100 * duration / window.sum())))
        found = finder.getSolution(stream)
        keys.append(Key(parse_pitch(found.tonic.name), found.mode == "minor"))
    return keys


def _sonorities(piece: Piece, beats: np.ndarray, keys: list[Key]) -> list[Counter[Sonority]]:
    """How long each sonority lasts in each beat. A note with no spelling gets the one nearest its key."""
    notes = np.sort(piece.notes, order="pitch")
    cuts = np.union1d(beats, frame_bounds(piece, "onset"))
    beat_of_slice = np.searchsorted(beats, cuts[:-1], side="right") - 1
    note, part, _ = overlaps(
        notes["onset"], notes["onset"] + notes["duration"] - EPSILON, cuts[:-1], cuts[1:]
    )
    centres = np.array([key.tonic + (0 if key.minor else 2) for key in keys])[beat_of_slice[part]]
    written = notes["spelling"][note]
    spellings = np.where(written == UNSPELLED, nearest_spelling(notes["pitch"][note], centres), written)

    sounding = defaultdict(list)
    for index, spelling in zip(part.tolist(), spellings.tolist(), strict=True):
        sounding[index].append(spelling)
    lengths: list[Counter[Sonority]] = [Counter() for _ in keys]
    for index, tones in sorted(sounding.items()):
        lengths[beat_of_slice[index]][tuple(dict.fromkeys(tones))] += cuts[index + 1] - cuts[index]
    return lengths


def _chord(sonorities: Counter[Sonority]) -> tuple[int, str, int] | None:
    """The root, quality and bass of a beat, or None if its notes make no chord."""
    together = tuple(dict.fromkeys(tone for tones in sonorities for tone in tones))
    for tones in [*(tones for tones, _ in sonorities.most_common()), together]:
        if len(tones) > 2 and (found := _recognised(frozenset(tones)))[2]:
            return found[0], found[1], tones[0]
    if len(together) > 1 and (found := _recognised(frozenset(together)))[1]:
        return found[0], found[1], together[0]
    return None


@cache
def _recognised(tones: frozenset[int]) -> tuple[int, str, bool]:
    """music21's root and quality, which may be empty, and whether it knows the chord by name."""
    chord = music21.chord.Chord([pitch_name(tone).replace("b", "-") for tone in sorted(tones)])
    named = NAMED_QUALITIES.get(chord.commonName, "")
    return parse_pitch(chord.root().name), named or TRIAD_QUALITIES.get(chord.quality, ""), bool(named)
