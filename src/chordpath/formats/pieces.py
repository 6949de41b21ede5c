"""Read a piece of music from any supported file, or from a music21 stream."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from chordpath.files import InputError, reading
from chordpath.music.piece import Piece

if TYPE_CHECKING:
    from music21.stream import Stream

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi")
MUSICXML_SUFFIXES = (".musicxml", ".xml", ".mxl")
SUFFIXES = (*MIDI_SUFFIXES, *MUSICXML_SUFFIXES, ".krn", ".mei", ".abc")


def read_piece(source: "str | Path | Piece | Stream", *, without_parts: Iterable[str | int] = ()) -> Piece:
    """Read a file, chosen by its suffix in any letter case, or a music21 stream.

    `without_parts` leaves out parts by name or by number, counting from 1 in `Piece.parts`.
    Raises `InputError`, which names the file and the cause.
    """
    if isinstance(source, Piece):
        return _without(source, without_parts)
    if not isinstance(source, str | Path):
        from chordpath.formats.streams import piece_of

        return _without(piece_of(source), without_parts)
    with reading(source):
        return _without(_read(Path(source)), without_parts)


def _read(path: Path) -> Piece:
    """Each reader is imported on demand, so that a short command starts fast."""
    suffix = path.suffix.lower()
    if suffix in MIDI_SUFFIXES:
        from chordpath.formats.midi.reader import read
    elif suffix in MUSICXML_SUFFIXES:
        from chordpath.formats.musicxml.reader import read
    elif suffix == ".krn":
        from chordpath.formats.kern import read
    elif suffix == ".mei":
        from chordpath.formats.mei import read
    elif suffix == ".abc":
        from chordpath.formats.abc_notation import read
    else:
        raise InputError(f"is not a kind of file that can be read ({', '.join(SUFFIXES)})")
    return read(path)


def _without(piece: Piece, unwanted: Iterable[str | int]) -> Piece:
    left_out = []
    for wanted in [unwanted] if isinstance(unwanted, str) else unwanted:
        text = str(wanted).strip().casefold()
        by_number = [index for index in range(len(piece.parts)) if text == str(index + 1)]
        by_name = [index for index, name in enumerate(piece.parts) if text == name.casefold()]
        if not by_number and not by_name:
            choices = ", ".join(f"{number} {name!r}" for number, name in enumerate(piece.parts, 1))
            raise InputError(f"has no part {wanted!r}; its parts are {choices}")
        left_out += by_number or by_name
    if not left_out:
        return piece
    notes = piece.notes[~np.isin(piece.notes["part"], left_out)]
    if not len(notes):
        raise InputError("has no pitched notes besides those of the parts left out")
    return replace(piece, notes=notes)
