"""Labelled corpora. A layout is a way to find the pieces in a folder, and a way to read one."""

from pathlib import Path

from chordpath.corpora import asap, dcml, dilemmadata, pairs, pop909
from chordpath.corpora.entry import Entry
from chordpath.files import InputError, reading
from chordpath.music.labelled import LabelledPiece

__all__ = [
    "LAYOUTS",
    "Entry",
    "alignment",
    "duplicates",
    "exercises",
    "find",
    "load",
    "music21_works",
    "splits",
    "store",
]

LAYOUTS = {
    "pairs": (pairs.find, pairs.read),
    "when_in_rome": (pairs.find_when_in_rome, pairs.read),
    "dcml": (dcml.find, dcml.read),
    "dilemmadata": (dilemmadata.find, dilemmadata.read),
    "pop909": (pop909.find, pop909.read),
    "asap": (asap.find, asap.read),
}


def find(layout: str, folder: str | Path) -> list[Entry]:
    """The pieces of a corpus in order of name. No piece is read.

    Parameters
    ----------
    layout
        One of `LAYOUTS`.
    folder
        The corpus's top folder.

    Examples
    --------
    >>> pieces = [load(entry) for entry in find("pairs", "my_pieces")]  # doctest: +SKIP
    """
    if layout not in LAYOUTS:
        raise InputError(f"{layout!r} is not a corpus layout: choose from {', '.join(LAYOUTS)}")
    with reading(folder):
        if not Path(folder).is_dir():
            raise InputError("is not a folder")
        entries = LAYOUTS[layout][0](Path(folder))
        if not entries:
            raise InputError(f"holds no piece in the {layout} layout")
    return sorted(entries, key=lambda entry: entry.name)


def load(entry: Entry) -> LabelledPiece:
    """Read the piece and the labels of an entry that `find` gave. Raises `InputError`."""
    piece, spans = LAYOUTS[entry.layout][1](entry)
    return LabelledPiece(entry.name, piece, spans, entry.collection, entry.split)
