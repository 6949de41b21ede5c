"""The analysed works that music21 ships, as pairs of MIDI and RomanText: a corpus with no download.

Each analysis of Bach's chorales and Monteverdi's madrigals names its analysts and proofreaders.
"""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from chordpath.files import replacing
from chordpath.formats.midi.writer import write_piece
from chordpath.formats.pieces import read_piece
from chordpath.music.piece import Piece

# The scores of chorales 1 to 20 in Riemenschneider's numbering.
CHORALES = (
    "269.mxl 347.mxl 153.1.mxl 86.6.mxl 267.mxl 281.mxl 17.7.mxl 40.8.mxl 248.12-2.mxl 38.6.mxl "
    "41.6.mxl 65.2.mxl 33.6.mxl 184.5.mxl 277.krn 311.mxl 145.5.mxl 318.mxl 351.mxl 302.mxl"
)
# The madrigals whose analyses can be read, score at least 0.85 and fit in every stretch.
MADRIGALS = (
    "3-1 3-2 3-5 3-6 3-7 3-9 3-10 3-11 3-12 3-13 3-14 3-15 3-16 3-17 3-19 3-20 "
    "4-4 4-5 4-7 4-10 4-11 4-12 4-13 4-14 4-15 4-19 5-4 5-5 5-8"
)
# Where the analysed edition differs from the score: its key, and the times of interludes that it lacks.
SEMITONES = {"bach/014": 5, "bach/017": -2}
INTERLUDES = {"bach/011": (36.0, 16.0)}


def works() -> dict[str, tuple[Path, Path]]:
    """The score and the analysis of each work, by name. Importing music21 would take a second."""
    corpus = Path(str(distribution("music21").locate_file("music21/corpus")))
    found = {}
    for number, score in enumerate(CHORALES.split(), 1):
        analysis = corpus / f"bach/choraleAnalyses/riemenschneider{number:03}.rntxt"
        found[f"bach/{number:03}"] = corpus / f"bach/bwv{score}", analysis
    for madrigal in MADRIGALS.split():
        stem = f"monteverdi/madrigal.{madrigal.replace('-', '.')}"
        found[f"monteverdi/{madrigal}"] = corpus / f"{stem}.mxl", corpus / f"{stem}.rntxt"
    return found


def write_pairs(names: Iterable[str], folder: str | Path) -> None:
    """Write `NAME.mid` and `NAME.rntxt` for each named work, in the `pairs` layout."""
    sources = works()
    for name in names:
        score, analysis = sources[name]
        piece = read_piece(score).transposed(SEMITONES.get(name, 0))
        for start in INTERLUDES.get(name, ()):
            piece = _without_bar(piece, start)
        write_piece(piece, Path(folder, f"{name}.mid"))
        with replacing(Path(folder, f"{name}.rntxt")) as draft:
            shutil.copyfile(analysis, draft)


def _without_bar(piece: Piece, start: float) -> Piece:
    """Cut out one bar's length of music from `start` on."""
    (index,), _ = piece.locate(np.array([start]))
    length = piece.measures["duration"][index]
    measures = np.delete(piece.measures, index)
    measures["onset"][index:] -= length
    measures["number"][index:] -= 1
    notes = piece.notes.copy()
    times = np.array([notes["onset"], notes["onset"] + notes["duration"]])
    onsets, ends = times - np.clip(times - start, 0, length)
    notes["onset"], notes["duration"] = onsets, ends - onsets
    return replace(piece, notes=notes[ends > onsets], measures=measures)
