"""The readers of music: agreement with other readings, and speed beside music21, mido and ms3.

ms3 needs older libraries than chordpath, so install it apart and name its interpreter in `MS3_PYTHON`.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import mido
import numpy as np
import pandas as pd
from music21 import converter

from benchmarks import data
from benchmarks.figures import Figure, cpu_seconds, where_present
from chordpath.formats.midi import reader as midi
from chordpath.formats.midi.writer import write_piece
from chordpath.formats.pieces import read_piece
from chordpath.music.piece import Piece

MS3 = """
import sys, time, ms3
start = time.process_time()
for path in sys.argv[1:]:
    ms3.Score(path, read_only=True, level="c").mscx.notes()
print(time.process_time() - start)
"""


def run() -> Iterator[Figure]:
    warnings.filterwarnings("ignore", module="music21")
    an = data.folder("corpora/dilemmadata/pitch_arrays/AN")
    scores = sorted([*an.glob("*/*.mxl"), *an.glob("*/*.musicxml")])
    pieces = {path: read_piece(path) for path in scores}
    yield from _agreement(pieces)
    test = [path for path in scores if path.parent.name == "test"][::4]
    yield _speed(f"{len(test)} test scores", test, "music21", at_least=10)
    yield _speed("kern scores", sorted(an.glob("test/*.krn")), "music21")
    real = sorted(data.folder("files").glob("midi*/*.mid"))
    yield _speed(
        f"{len(real)} real MIDI files as they are barred", real, "mido", read=partial(midi.read, guess=False)
    )
    yield _speed("them and finding their beats", real, "mido", at_least=None)  # mido stops at the messages.
    short = [min(real, key=lambda path: path.stat().st_size)]
    yield _speed("one short MIDI file", short, "music21")
    yield _growth(pieces[test[0]])
    yield from where_present(_musescore())
    yield _mei()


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


def _speed(
    what: str, paths: list[Path], peer: str, at_least: float | None = 2, read: Callable = read_piece
) -> Figure:
    parse = mido.MidiFile if peer == "mido" else lambda path: converter.parse(path, forceSource=True)

    def seconds(reader, repeats: int) -> float:
        return sum(cpu_seconds(lambda path=path: reader(path), repeats) for path in paths)

    ours, theirs = seconds(read, 3), seconds(parse, 3 if peer == "mido" else 1)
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


def _musescore() -> Iterator[Figure]:
    def struck(path: Path) -> set[tuple[float, int]]:
        return {
            (round(onset, 2), pitch) for onset, pitch in read_piece(path).notes[["onset", "pitch"]].tolist()
        }

    def in_table(path: Path) -> set[tuple[float, int]]:
        rows = pd.read_csv(path.parent.parent / f"notes/{path.stem}.notes.tsv", sep="\t")
        rows = rows[~rows["tied"].isin([0, -1])]
        onsets = (round(float(Fraction(str(onset))), 2) for onset in rows["quarterbeats_all_endings"])
        return set(zip(onsets, rows["midi"], strict=True))

    songs = sorted(data.folder("corpora/musescore").glob("*.mscz"))
    scenes = sorted(data.folder("corpora/dcml-kinderszenen").glob("MS3/*.mscx"))
    for what, paths, other, at_least in (
        (
            "MuseScore 4 songs and their own MusicXML",
            songs,
            lambda path: struck(path.with_suffix(".mxl")),
            29,
        ),
        ("MuseScore 3 pieces and their DCML tables", scenes, in_table, len(scenes)),
    ):
        pairs = [(struck(path), other(path)) for path in paths]
        shares = np.array([len(ours & theirs) / len(ours | theirs) for ours, theirs in pairs])
        name = f"Of {len(paths)} {what}, pairs that share 99% of onsets and pitches"
        yield Figure(name, (shares >= 0.99).sum(), at_least=at_least, beside=f"the lowest {shares.min():.2%}")

    with tempfile.TemporaryDirectory() as folder:
        # ms3 opens an archive only through MuseScore, so both get the score that is inside.
        for path in songs[::5]:
            with ZipFile(path) as archive:
                scenes.append(
                    Path(archive.extract(next(n for n in archive.namelist() if ".mscx" in n), folder))
                )
        command = [os.environ.get("MS3_PYTHON", sys.executable), "-c", MS3, *scenes]
        if (peer := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise data.MissingDataError("The speed beside ms3: set MS3_PYTHON to an interpreter that has it.")
        ours, theirs = cpu_seconds(lambda: list(map(read_piece, scenes)), 3), float(peer.stdout.split()[-1])
    name = f"Reading {len(scenes)} MuseScore files, times as fast as ms3"
    yield Figure(name, theirs / ours, at_least=5, beside=f"{ours:.3g} s, ms3 {theirs:.3g} s")


def _mei() -> Figure:
    paths = sorted(data.folder("corpora/mei").glob("*.mei"))
    bars = np.concatenate([read_piece(path).measures for path in paths])
    long = bars["duration"] > 4 * bars["numerator"] / bars["denominator"] + 1e-3
    name = f"Bars of {len(paths)} MEI files that are longer than their meter, %"
    return Figure(name, 100 * long.mean(), at_most=1, beside=f"{long.sum()} of {len(bars):,}")
