"""The readers of music: agreement with the dilemmadata tables, and speed beside music21 and mido."""

import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import mido
import numpy as np
import pandas as pd
from music21 import converter

from benchmarks import data
from benchmarks.figures import Figure, cpu_seconds
from chordpath.formats.midi.writer import write_piece
from chordpath.formats.pieces import read_piece
from chordpath.music.meter import pickup_length
from chordpath.music.piece import Piece


def run() -> Iterator[Figure]:
    warnings.filterwarnings("ignore", module="music21")
    an = data.folder("corpora/dilemmadata/pitch_arrays/AN")
    scores = sorted([*an.glob("*/*.mxl"), *an.glob("*/*.musicxml")])
    pieces = {path: read_piece(path) for path in scores}
    yield from _agreement(pieces)
    test = [path for path in scores if path.parent.name == "test"]
    yield _pickups([pieces[path] for path in test])
    yield _speed(f"{len(test)} test scores", test, "music21", at_least=10)
    yield _speed("kern scores", sorted(an.glob("test/*.krn")), "music21")
    real = sorted(data.folder("files").glob("midi*/*.mid"))
    yield _speed(f"{len(real)} real MIDI files", real, "mido")
    short = [min(real, key=lambda path: path.stat().st_size)]
    yield _speed("one short MIDI file", short, "music21")
    yield _speed("one short MIDI file", short, "mido", at_least=None)  # mido stops at the messages.
    yield _growth(pieces[test[0]])


def _agreement(pieces: dict[Path, Piece]) -> Iterator[Figure]:
    found = {
        path.stem: _found(piece, path.with_name(f"{path.stem}_joint.tsv.gz"))
        for path, piece in pieces.items()
    }
    share = 100 * np.concatenate(list(found.values())).mean()
    poor = ", ".join(f"{name} {hits.mean():.0%}" for name, hits in found.items() if hits.mean() < 0.9)
    name = f"Onset and pitch pairs of {len(pieces)} tables found in the scores, %"
    yield Figure(name, share, at_least=97, beside=f"{share:.2f}; under 90%: {poor}")


def _found(piece: Piece, table: Path) -> np.ndarray:
    """Whether each note that the table strikes is in the piece, within a hundredth of a quarter."""
    rows = pd.read_csv(table, sep="\t", usecols=["j_offset", "s_midi", "s_isOnset"]).query("s_isOnset")
    ours = np.sort(1e6 * piece.notes["pitch"] + piece.notes["onset"])
    theirs = (1e6 * rows["s_midi"] + rows["j_offset"]).to_numpy()
    return np.searchsorted(ours, theirs + 0.01) > np.searchsorted(ours, theirs - 0.01)


def _pickups(pieces: list[Piece]) -> Figure:
    right: dict[bool, list[bool]] = {True: [], False: []}
    for piece in pieces:
        meters = set(piece.measures[["numerator", "denominator"]].tolist())
        if len(meters) == 1:
            true = piece.measures["duration"][0] if piece.measures["offset"][0] else 0.0
            right[bool(true)].append(abs(pickup_length(piece.notes, meters.pop()) - true) < 0.01)
    counts = {has_pickup: f"{sum(hits)} of {len(hits)}" for has_pickup, hits in right.items()}
    return Figure(
        "First bar line found from the notes, test scores in one meter, %",
        100 * float(np.mean(right[True] + right[False])),
        beside=f"{counts[True]} with a pickup, {counts[False]} without",
    )


def _speed(what: str, paths: list[Path], peer: str, at_least: float | None = 2) -> Figure:
    parse = mido.MidiFile if peer == "mido" else lambda path: converter.parse(path, forceSource=True)

    def seconds(reader, repeats: int) -> float:
        return sum(cpu_seconds(lambda path=path: reader(path), repeats) for path in paths)

    ours, theirs = seconds(read_piece, 3), seconds(parse, 3 if peer == "mido" else 1)
    beside = f"{ours:.3g} s, {peer} {theirs:.3g} s"
    return Figure(f"Reading {what}, times as fast as {peer}", theirs / ours, at_least=at_least, beside=beside)


def _growth(piece: Piece) -> Figure:
    length = piece.measures["duration"].sum()

    def seconds(copies: int) -> float:
        notes, measures = np.tile(piece.notes, copies), np.tile(piece.measures, copies)
        for rows in (notes, measures):
            rows["onset"] += np.repeat(length * np.arange(copies), len(rows) // copies)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "long.mid"
            write_piece(replace(piece, notes=notes, measures=measures), path)
            return cpu_seconds(lambda: read_piece(path), 3)

    short, long = seconds(3), seconds(30)
    beside = f"{short:.3g} s, then {long:.3g} s for {30 * len(piece.notes):,} notes"
    return Figure("Time to read ten times as much MIDI, times", long / short, at_most=15, beside=beside)
