"""The POP909-CL layout: a MIDI file a song. Its last track holds the chords, and its key signatures the keys.

Both are answers, so the piece has neither. Folders named `training`, `validation` and `test` give the split.
"""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from chordpath.corpora.entry import Entry
from chordpath.corpora.splits import SPLITS
from chordpath.files import InputError, files_below, reading
from chordpath.formats.midi import reader
from chordpath.formats.midi.smf import KEY_SIGNATURE, open_midi
from chordpath.music.label import AUGMENTED_SIXTHS, CHORD_TONES, Chord, Key, Label, Span
from chordpath.music.labelled import merged
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import nearest_spelling, pitch_class
from chordpath.music.symbols import applied


def find(folder: Path) -> list[Entry]:
    songs = (path for path in files_below(folder) if path.suffix.lower() == ".mid")
    return [
        Entry("pop909", path.relative_to(folder).with_suffix("").as_posix(), (path,), "pop", split)
        for path in songs
        for split in [path.parent.name if path.parent.name in SPLITS else ""]
    ]


def read(entry: Entry) -> tuple[Piece, list[Span]]:
    (path,) = entry.files
    with reading(path):
        whole = reader.read(path, guess=False)
        midi = open_midi(path)
        signatures = [(tick, data) for tick, data in midi.metas(KEY_SIGNATURE) if len(data) == 2]
        if len(whole.parts) < 2 or not signatures:
            raise InputError("needs a key signature, and a last track that holds the chords")
    keys = [Key(int.from_bytes(d[:1], signed=True) + 3 * bool(d[1]), bool(d[1])) for _, d in signatures]
    changes = midi.quarters(np.array([tick for tick, _ in signatures]))
    is_chord = whole.notes["part"] == len(whole.parts) - 1
    measures = whole.measures.copy()
    measures["signature"] = 0
    piece = replace(whole, notes=whole.notes[~is_chord], measures=measures, parts=whole.parts[:-1])
    return piece, _spans(whole.notes[is_chord], changes, keys)


def _spans(notes: np.ndarray, changes: np.ndarray, keys: list[Key]) -> list[Span]:
    onsets, ends = notes["onset"], notes["onset"] + notes["duration"]
    spans = []
    for onset, end in pairwise(np.unique(np.concatenate([onsets, ends, changes])).tolist()):
        pitches = notes["pitch"][(onsets < onset + EPSILON) & (ends > onset + EPSILON)]
        key = keys[max(int(np.searchsorted(changes, onset + EPSILON)) - 1, 0)]
        if len(pitches) and (chord := _chord(frozenset((pitches % 12).tolist()), pitches.min() % 12, key)):
            spans.append(Span(onset, end - onset, Label(key, key, *chord[:3])))
    spans = merged(spans)
    for index in reversed(range(len(spans) - 1)):
        spans[index] = spans[index]._replace(label=applied(spans[index].label, spans[index + 1].label))
    return spans


@cache
def _chord(classes: frozenset[int], bass: int, key: Key) -> Chord | None:
    """The chord of just these pitch classes, in root position if it can be: C6 and not Am7/C."""
    for inversion in range(4):
        for quality, tones in CHORD_TONES.items():
            if quality not in AUGMENTED_SIXTHS and 2 < len(tones) > inversion:
                root = nearest_spelling(int(bass) - pitch_class(tones[inversion]), key.signature + 1)
                if {pitch_class(root + tone) for tone in tones} == classes:
                    return Chord(root, quality, root + tones[inversion])
    return None
