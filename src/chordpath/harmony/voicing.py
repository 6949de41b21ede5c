"""Between chord symbols and notes: the tones that a voicing adds to its chord, and chords for a bare tune."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chordpath.formats.chord_symbols import voiced
from chordpath.harmony.lattice import Lattice
from chordpath.harmony.pitch_sets import chord_bits, members
from chordpath.harmony.states import states_of
from chordpath.music.label import ADDED_TONES, Mark, Span
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import nearest_spelling, pitch_class

HELD = 0.85  # A tone that sounds for this share of a chord's time is no passing note.
SHORTEST = 1.0  # Quarter notes. In a shorter chord a held note may well be passing.
TEXTURE = 2.0  # With fewer notes at a time than this, on average, the notes do not show the chords.
# The tones that each quality may add.
EXTENSIONS = {
    "maj": "9 11 #11", "min": "9 11", "maj6": "9 #11", "min6": "9 11", "maj7": "9 #11 13", "min7": "9 11 13",
    "minmaj7": "9 11", "hdim7": "9 11 b13", "dom7": "b9 9 #9 11 #11 b13 13", "dom7sus4": "b9 9 13",
    "aug7": "b9 9 #9", "sus4": "9",
}  # fmt: skip


def with_added_tones(spans: list[Span], lattice: Lattice) -> list[Span]:
    """The spans with the tones that are held beside their chords. In pop, such a tone may be the bass."""
    if lattice.sounding is None:
        return spans
    firsts = np.searchsorted(lattice.bounds, [span.onset - EPSILON for span in spans])
    sounding, in_bass = np.add.reduceat(lattice.sounding, firsts).transpose(2, 0, 1)
    heard = in_bass.sum(axis=1, keepdims=True) + EPSILON
    is_extra = (sounding > HELD * heard) & ~members(chord_bits(states_of(span.label for span in spans)))
    for at in np.flatnonzero(is_extra.any(axis=1)).tolist():
        span, label = spans[at], spans[at].label
        # A tone that stands in for one of the chord's own is a suspension. The fifth and the root may lack.
        needed = [pitch_class(tone) for tone in label.tones[1:] if tone != label.root + 1]
        if span.duration < SHORTEST - EPSILON or (sounding[at, needed] < heard[at] / 2).any():
            continue
        bass = int(in_bass[at].argmax())
        if is_extra[at, bass] and in_bass[at, bass] > HELD * heard[at]:
            is_extra[at, bass] = False  # Elsewhere it is a pedal point, which numerals pass over.
            if lattice.style == "pop":
                span = span._replace(label=label._replace(bass=nearest_spelling(bass, label.root)))
        names = EXTENSIONS.get(label.quality, "").split() if not label.cadential else []
        added = tuple(name for name in names if is_extra[at, pitch_class(label.root + ADDED_TONES[name])])
        spans[at] = span._replace(added=added)
    return spans


def accompanied(piece: Piece, pins: Sequence[Mark]) -> Piece:
    """The piece with the pinned chord symbols played, where its own notes are too few to show them."""
    if not (symbols := [pin for pin in pins if pin.chord and pin.end]):
        return piece
    onsets = piece.notes["onset"]
    times = np.concatenate([onsets, onsets + piece.notes["duration"]])
    order = np.argsort(times)
    at_once = np.cumsum(np.where(order < len(onsets), 1, -1))[:-1]
    sounded = np.append(0, np.cumsum(at_once * np.diff(times[order])))
    starts, ends = np.array([(pin.onset, pin.end) for pin in symbols]).T
    texture = np.interp(ends, times[order], sounded) - np.interp(starts, times[order], sounded)
    bare = [pin for pin, is_bare in zip(symbols, texture < TEXTURE * (ends - starts), strict=True) if is_bare]
    return replace(piece, notes=np.concatenate([piece.notes, voiced(bare)])) if bare else piece
