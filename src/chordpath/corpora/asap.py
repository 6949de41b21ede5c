"""Performances with beats, as in the ASAP dataset: `NAME.mid` beside `NAME.beats`, and for some `NAME.tsv`.

Both tables give their times in seconds. Folders named `training`, `validation` and `test` give the split.
"""

import re
from pathlib import Path

import numpy as np

from chordpath.corpora.entry import Entry, files_below
from chordpath.corpora.note_tables import Columns
from chordpath.corpora.splits import SPLITS
from chordpath.files import InputError, reading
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
    """The performance on its annotated beats, as the tracker would give it if it made no mistake."""
    music, beats, labels = entry.files
    with reading(music):
        piece = on_beats(midi.read(music), read_beats(beats))
    with reading(labels):
        return piece, _spans(labels, piece)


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


def _spans(path: Path, piece: Piece) -> list[Span]:
    table = Columns(path, "seconds length key tonicized_key root quality bass")
    starts = table("seconds", float)
    times = np.stack([starts, starts + table("length", float)])
    changes = piece.tempos["onset"][1:]
    moments = np.append(changes[changes < piece.end], piece.end)
    heard = piece.seconds(moments)
    # Labels change with the nearest chord or silent beat.
    onsets, ends = moments[np.searchsorted((heard[1:] + heard[:-1]) / 2, times)].tolist()
    rows = zip(
        *(table(name).tolist() for name in ["key", "tonicized_key", "root", "quality", "bass"]), strict=True
    )
    labels = (
        Label(Key.parse(key), Key.parse(tonicized), parse_pitch(root), quality, parse_pitch(bass))
        for key, tonicized, root, quality, bass in rows
    )
    return merged(
        Span(onset, end - onset, label) for onset, end, label in zip(onsets, ends, labels, strict=True)
    )
