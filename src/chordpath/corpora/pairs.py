"""Layouts in which each piece is a file of music with a file of labels beside it, or with its labels inside.

In a folder of pairs, `NAME.mid` or a score goes with `NAME.rntxt`, `NAME.csv` and the like. Subfolders are
collections, but those named `training`, `validation` and `test` give the split.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from chordpath.corpora.entry import Entry
from chordpath.corpora.splits import SPLITS
from chordpath.files import InputError, files_below, reading
from chordpath.formats import pieces
from chordpath.formats.chord_symbols import CHORDS_TRACK, SYMBOLS_PART
from chordpath.formats.labels import reader
from chordpath.formats.labels.pins import Settings
from chordpath.music.label import Span
from chordpath.music.piece import Piece


def find(folder: Path) -> list[Entry]:
    """Music without labels is an entry too, so that loading it says what is missing."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for path in files_below(folder):
        by_name[path.relative_to(folder).with_suffix("").as_posix().removesuffix(".harmonies")].append(path)
    entries = []
    for stem, paths in by_name.items():
        # A score knows its measures and spelling better than a MIDI file of it does.
        music = sorted(
            (path for path in paths if path.suffix.lower() in pieces.SUFFIXES),
            key=lambda path: path.suffix.lower() in pieces.MIDI_SUFFIXES,
        )
        if music:
            folders = stem.split("/")[:-1]
            split = next((part.lower() for part in folders if part.lower() in SPLITS), "")
            collection = next((part for part in folders if part.lower() not in SPLITS), "")
            for name in [f"{stem}.{tune}" for tune in _tunes(music[0])] or [stem]:
                labels = reader.label_files(by_name.get(name, ()))
                entries.append(Entry("pairs", name, (music[0], *labels), collection, split))
    return entries


def find_when_in_rome(folder: Path) -> list[Entry]:
    """`Corpus/GENRE/COMPOSER/SET/PIECE/`, with `score.mxl` and `analysis.txt`.

    Pieces whose score is kept in another repository are left out, as are second and automatic analyses.
    """
    entries = []
    for analysis in files_below(folder):
        score = analysis.with_name("score.mxl")
        if analysis.name == "analysis.txt" and score.exists():
            parts = analysis.parent.relative_to(folder).parts or (folder.resolve().name,)
            name = "/".join(parts).removeprefix("Corpus/")
            entries.append(Entry("when_in_rome", name, (score, analysis), parts[max(len(parts) - 3, 0)]))
    return entries


def read(entry: Entry) -> tuple[Piece, list[Span]]:
    """The piece holds no answer: no symbols, no numerals, and no chords that an analysis added."""
    music, *labels = entry.files
    piece = _music(entry)
    if labels[1:] and not _say_the_same(labels, piece):
        raise InputError(f"{music}: both {labels[0].name} and {labels[1].name} could be its labels: keep one")
    if labels:
        file = reader.read_label_file(labels[0], piece, music)
    elif piece.numerals or piece.symbols:
        with reading(music):
            file = reader.labels_inside(piece)
    else:
        stem = entry.name.rpartition("/")[2]
        raise InputError(f"{music}: has no labels beside it, such as {stem}.rntxt or {stem}.csv")
    if SYMBOLS_PART in piece.parts:
        raise InputError(f"{music}: has only chord symbols, and no notes to learn from or to analyse")
    piece = replace(piece, symbols=(), numerals=(), notices=(*piece.notices, *file.notices))
    return piece, reader.spans_of(file, entry.files[-1])


def _music(entry: Entry) -> Piece:
    """The music of an entry, read with the settings that its labels were made with."""
    music, *labels = entry.files
    settings = reader.read_settings(labels[0]) if labels else Settings()
    tune = entry.name.rpartition("/")[2].removeprefix(music.stem)[1:] if _tunes(music) else None
    piece = pieces.read_piece(music, tune=tune, **settings.for_reading)
    if CHORDS_TRACK in piece.parts:
        settings = settings._replace(without_parts=(*settings.without_parts, CHORDS_TRACK))
        piece = pieces.read_piece(music, **settings.for_reading)
    return piece


def _say_the_same(labels: list[Path], piece: Piece) -> bool:
    """As a workbook and its own export do."""
    with suppress(InputError):
        return len({tuple(reader.read_label_file(path, piece).spans) for path in labels}) == 1
    return False


def _tunes(music: Path) -> list[str]:
    with suppress(InputError):  # Loading it will say why.
        return pieces.tune_names(music)
    return []
