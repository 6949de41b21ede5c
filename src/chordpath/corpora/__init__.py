"""Labelled corpora. Each layout is a module with `find(folder)` and `read(entry)`."""

from importlib import import_module
from pathlib import Path

from chordpath.corpora.entry import Entry
from chordpath.files import InputError, reading
from chordpath.music.labelled import LabelledPiece

__all__ = ["LAYOUTS", "Entry", "find", "load"]

LAYOUTS = ("pairs", "when_in_rome", "dcml", "dilemmadata")


def find(layout: str, folder: str | Path) -> list[Entry]:
    """The pieces of a corpus in order of name. No piece is read."""
    if layout not in LAYOUTS:
        raise InputError(f"{layout!r} is not a corpus layout: choose from {', '.join(LAYOUTS)}")
    with reading(folder):
        if not Path(folder).is_dir():
            raise InputError("is not a folder")
        entries = import_module(f"{__name__}.{layout}").find(Path(folder))
        if not entries:
            raise InputError(f"holds no piece in the {layout} layout")
    return sorted(entries, key=lambda entry: entry.name)


def load(entry: Entry) -> LabelledPiece:
    """Read a piece and its labels."""
    piece, spans = import_module(f"{__name__}.{entry.layout}").read(entry)
    return LabelledPiece(entry.name, piece, spans, entry.collection, entry.split)
