"""Performances with beats, as in the ASAP dataset: `NAME.mid` beside `NAME.beats`, and for some `NAME.tsv`.

Both tables give their times in seconds. Folders named `training`, `validation` and `test` give the split.
"""

import re
from pathlib import Path

import numpy as np

from chordpath.corpora.entry import Entry
from chordpath.corpora.note_tables import Columns
from chordpath.corpora.splits import SPLITS
from chordpath.files import InputError, files_below, reading
from chordpath.formats.midi import reader as midi
from chordpath.music.label import Key, Label, Span
from chordpath.music.labelled import merged
from chordpath.music.piece import Piece
from chordpath.music.pitch import parse_pitch
from chordpath.rhythm.beats import Beats, on_beats


def performances(folder: Path) -> list[Entry]:
    """Every performance with beats. Its files are the MIDI, the beats and, if it has them, the labels."""
    entries = []
    for beats in (path for path in files_below(folder) if path.suffix == ".beats"):
        name = beats.relative_to(folder).with_suffix("").as_posix()
        labels = [path for path in [beats.with_suffix(".tsv")] if path.exists()]
        split = next((part for part in name.split("/")[:-1] if part in SPLITS), "")
        files = (beats.with_suffix(".mid"), beats, *labels)
        entries.append(Entry("asap", name, files, beats.stem.split("-")[0], split))
    return entries


def find(folder: Path) -> list[Entry]:
    return [entry for entry in performances(folder) if len(entry.files) == 3]


def read(entry: Entry) -> tuple[Piece, list[Span]]:
    """Each label starts and ends with the nearest chord or silent beat."""
    piece, spans = on_own_beats(entry), read_labels(entry.files[2])
    changes = piece.tempos["onset"][1:]
    moments = np.append(changes[changes < piece.end], piece.end)
    heard = piece.seconds(moments)
    times = moments[np.searchsorted((heard[1:] + heard[:-1]) / 2, [(span.onset, span.end) for span in spans])]
    placed = zip(times.tolist(), spans, strict=True)
    return piece, merged(Span(onset, end - onset, span.label) for (onset, end), span in placed)


def on_own_beats(entry: Entry) -> Piece:
    """The performance on its annotated beats, as the tracker would give it if it made no mistake."""
    beats = read_beats(entry.files[1])
    with reading(entry.files[0]):
        return on_beats(midi.read(entry.files[0], guess=False), beats)


def read_beats(path: Path) -> Beats:
    """A table of `seconds` and `mark`, which is `db` on a downbeat and may give a meter: `db,6/8`."""
    with reading(path):
        table = Columns(path, "seconds mark")
        seconds, marks = table("seconds", float), table("mark")
        rising = np.diff(np.maximum.accumulate(seconds), prepend=-1) > 0
        seconds, marks = seconds[rising], marks[rising]
        downbeats = np.flatnonzero(np.char.startswith(marks, "db"))
        if len(downbeats) < 2:
            raise InputError("has fewer than two downbeats")
    usual = int(np.median(np.diff(downbeats)))
    stated = {
        index: (int(match[1]), int(match[2]))
        for index, mark in enumerate(marks)
        if (match := re.search(r"(\d+)/(\d+)", mark))
    } or {0: (usual, 4)}
    index = np.arange(len(seconds))
    meters = np.array([*stated.values()])[(np.searchsorted([*stated], index, side="right") - 1).clip(min=0)]
    bar = np.searchsorted(downbeats, index, side="right") - 1
    pickup = max(downbeats[1] - downbeats[0], downbeats[0]) - downbeats[0]
    return Beats(seconds, np.where(bar < 0, index + pickup, index - downbeats[bar]), meters)


def read_labels(path: Path) -> list[Span]:
    """The labels of a performance, timed in seconds."""
    with reading(path):
        table = Columns(path, "seconds length key tonicized_key root quality bass")
        keys = (map(Key.parse, table(name).tolist()) for name in ("key", "tonicized_key"))
        roots, basses = (table(name, parse_pitch).tolist() for name in ("root", "bass"))
        labels = map(Label, *keys, roots, table("quality").tolist(), basses, strict=True)
        return [
            *map(Span, table("seconds", float).tolist(), table("length", float).tolist(), labels, strict=True)
        ]
