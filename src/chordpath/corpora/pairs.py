"""A folder of pairs: `NAME.mid`, or a score, beside `NAME.rntxt`, `.txt`, `.tsv` or `.csv`.

Subfolders are collections, but those named `training`, `validation` and `test` give the split.
"""

from collections import defaultdict
from pathlib import Path

from chordpath.corpora.entry import Entry, files_below
from chordpath.corpora.splits import SPLITS
from chordpath.files import InputError
from chordpath.formats import pieces
from chordpath.formats.labels import reader as labels
from chordpath.music.label import Span
from chordpath.music.piece import Piece


def find(folder: Path) -> list[Entry]:
    """Music without labels is an entry too, so that loading it says what is missing."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for path in files_below(folder):
        by_name[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    entries = []
    for name, paths in by_name.items():
        # A score knows its measures and spelling better than a MIDI file of it does.
        music = sorted(
            (path for path in paths if path.suffix.lower() in pieces.SUFFIXES),
            key=lambda path: path.suffix.lower() in pieces.MIDI_SUFFIXES,
        )
        analyses = [path for path in paths if path.suffix.lower() in labels.SUFFIXES]
        if music:
            folders = name.split("/")[:-1]
            split = next((part.lower() for part in folders if part.lower() in SPLITS), "")
            collection = next((part for part in folders if part.lower() not in SPLITS), "")
            entries.append(Entry("pairs", name, (music[0], *analyses), collection, split))
    return entries


def read(entry: Entry) -> tuple[Piece, list[Span]]:
    music, *analyses = entry.files
    if not analyses:
        raise InputError(f"{music}: has no labels beside it, such as {music.stem}.rntxt or {music.stem}.csv")
    if len(analyses) > 1:
        raise InputError(
            f"{music}: both {analyses[0].name} and {analyses[1].name} could be its labels: keep one"
        )
    piece = pieces.read_piece(music)
    return piece, labels.read_labels(analyses[0], piece)
