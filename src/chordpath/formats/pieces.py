"""Read a piece of music from any supported file, or from a music21 stream."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from chordpath.files import InputError, reading
from chordpath.music.meter import Meter, parse_meter
from chordpath.music.piece import Piece

if TYPE_CHECKING:
    from music21.stream import Stream

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi")
MUSICXML_SUFFIXES = (".musicxml", ".xml", ".mxl")
MUSESCORE_SUFFIXES = (".mscz", ".mscx")
SUFFIXES = (*MIDI_SUFFIXES, *MUSICXML_SUFFIXES, *MUSESCORE_SUFFIXES, ".krn", ".mei", ".abc")


def read_piece(
    source: "str | Path | Piece | Stream",
    *,
    without_parts: Iterable[str | int] = (),
    tune: str | int | None = None,
    meter: str | Meter | None = None,
    pickup: float | None = None,
) -> Piece:
    """Read a file, chosen by its suffix in any letter case, or a music21 stream.

    `without_parts` leaves out parts by name or by number, counting from 1 in `Piece.parts`.
    `tune` chooses a tune of an ABC file by its X: number. A file of several tunes needs it.
    `meter`, such as `"6/8"`, and `pickup`, the beats from the first note to the first bar line, overrule the
    bars of a MIDI file. A score keeps its own.
    Raises `InputError`, which names the file and the cause.

    >>> piece = read_piece("quartet.mscz", without_parts=["Violin 1"])  # doctest: +SKIP
    >>> piece.notes[["onset", "duration", "pitch"]][:2].tolist()  # doctest: +SKIP
    [(0.0, 1.5, 41), (0.0, 1.5, 57)]
    """
    meter = None if meter is None else parse_meter(meter)
    if not isinstance(source, str | Path):
        if not isinstance(source, Piece):
            from chordpath.formats.streams import piece_of

            source = piece_of(source)
        return _without(_own_bars(source, meter, pickup), without_parts)
    with reading(source):
        if Path(source).suffix.lower() in MIDI_SUFFIXES and tune is None:
            from chordpath.formats.midi import reader as midi

            return _without(midi.read(Path(source), meter=meter, pickup=pickup), without_parts)
        piece = _read(Path(source), None if tune is None else str(tune).strip())
        return _without(_own_bars(piece, meter, pickup), without_parts)


def _own_bars(piece: Piece, meter: Meter | None, pickup: float | None) -> Piece:
    if meter is None and pickup is None:
        return piece
    return replace(
        piece, notices=(*piece.notices, "kept its own bars: --meter and --pickup are for MIDI files")
    )


def tune_names(path: str | Path) -> list[str]:
    """The X: numbers of an ABC file with several tunes, and nothing for any other file.

    A number that is used again gets a count, as in `["1", "2", "2-2"]`.
    """
    if Path(path).suffix.lower() != ".abc":
        return []
    from chordpath.formats import abc_notation

    with reading(path):
        names = abc_notation.tune_names(Path(path))
    return names if len(names) > 1 else []


def read_tunes(
    path: str | Path, *, without_parts: Iterable[str | int] = ()
) -> Iterator[tuple[str, Piece | InputError]]:
    """Each of `tune_names` with its piece, or with the error that says why it has none.

    A file that holds one piece gives that, under an empty name.

    >>> {name: len(piece.notes) for name, piece in read_tunes("reels.abc")}  # doctest: +SKIP
    {'1': 128, '2': 131}
    """
    unwanted = [without_parts] if isinstance(without_parts, str) else list(without_parts)
    for name in tune_names(path) or [""]:
        try:
            yield name, read_piece(path, without_parts=unwanted, tune=name or None)
        except InputError as error:
            yield name, error


def _read(path: Path, tune: str | None) -> Piece:
    """Each reader is imported on demand, so that a short command starts fast."""
    suffix = path.suffix.lower()
    if suffix == ".abc":
        from chordpath.formats import abc_notation

        return abc_notation.read(path, tune)
    if tune is not None:
        raise InputError(f"has no tune {tune!r}: only ABC files hold tunes")
    if suffix in MUSICXML_SUFFIXES:
        from chordpath.formats.musicxml.reader import read
    elif suffix == ".krn":
        from chordpath.formats.kern import read
    elif suffix == ".mei":
        from chordpath.formats.mei.reader import read
    elif suffix in MUSESCORE_SUFFIXES:
        from chordpath.formats.musescore.reader import read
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
