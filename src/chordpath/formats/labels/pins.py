"""The pins file: a table of labels, under lines that give its version, its piece and the settings."""

import csv
import io
import re
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.formats.labels.label_table import NO_KEY
from chordpath.formats.labels.tables import Table
from chordpath.formats.pieces import MIDI_SUFFIXES
from chordpath.music.label import Mark
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import Piece

VERSION = 2  # Version 1 had no such lines, and no spans.
COLUMNS = "movement measure beat onset duration seconds length key numeral symbol cadence"


class Settings(NamedTuple):
    """How the piece was read and analysed when the pins were set. What is empty was left to chordpath."""

    piece: str = ""  # The name of its file.
    style: str = ""
    meter: str = ""
    pickup: float | None = None  # In beats.
    without_parts: tuple[str, ...] = ()

    @property
    def for_reading(self) -> dict[str, Any]:
        """Those that are set and that `read_piece` takes."""
        given = {"meter": self.meter or None, "pickup": self.pickup, "without_parts": self.without_parts}
        return {name: value for name, value in given.items() if value is not None}


def as_pins(piece: Piece, marks: Iterable[Mark], settings: Settings | None = None, pop: bool = False) -> str:
    """The text of a pins file, with a line for each mark. With `pop`, numerals are written in that style."""
    settings = settings or Settings()
    titles = [
        *((name, value) for name, value in settings._asdict().items() if name != "without_parts"),
        *(("without", part) for part in settings.without_parts),
        ("notes", _checksum(piece)),
    ]
    marks = sorted(marks, key=lambda mark: mark.onset)
    onsets = np.array([mark.onset for mark in marks], float)
    ends = np.array([np.nan if mark.end is None else mark.end for mark in marks], float)
    (index, beats), seconds = piece.locate(onsets), piece.seconds(onsets)
    bars = np.searchsorted(piece.movements, index, "right"), piece.measures["number"][index], beats.round(4)
    lengths = (piece.seconds(ends) - seconds).round(4)
    places = np.column_stack([*bars, onsets, ends - onsets, seconds.round(4), lengths])
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow([f"# chordpath pins: {VERSION}"])
    writer.writerows([f"# {name}: {value}"] for name, value in titles if value not in ("", None))
    writer.writerow(COLUMNS.split())
    for place, mark in zip(places.tolist(), marks, strict=True):
        numbers = ("" if np.isnan(number) else f"{number:.6f}".rstrip("0").rstrip(".") for number in place)
        key = mark.key or (mark.label.key if mark.label else NO_KEY)
        chord = mark.label and numeral(mark.label, pop), mark.chord and symbol(mark.chord)
        writer.writerow([*numbers, key, *chord, "none" if mark.cadence == "" else mark.cadence])
    return text.getvalue()


def pins_name(stem: str) -> str:
    """The name of the file that holds a piece's pins."""
    return f"{stem}.pins.tsv"


def is_pins(titles: list[str]) -> bool:
    return bool(_named(titles))


def settings_of(titles: list[str]) -> Settings:
    """The settings in the lines above a table's header."""
    found = _named(titles)
    version, pickup = found.get("chordpath pins", ["1"])[0], found.get("pickup", [""])[0].replace(",", ".")
    if version not in map(str, range(1, VERSION + 1)):
        raise InputError(f"has version {version[:20]}, and this chordpath reads {VERSION}: upgrade it")
    if pickup and not re.fullmatch(r"\d{1,3}(\.\d*)?", pickup):
        raise InputError(f"the pickup {pickup[:40]!r} is not a number of beats such as 1 or 0.5")
    piece, style, meter = (found.get(name, [""])[0] for name in ("piece", "style", "meter"))
    return Settings(piece, style, meter, float(pickup) if pickup else None, tuple(found.get("without", ())))


def check_piece(titles: list[str], piece: Piece, name: str) -> list[str]:
    """Refuse the pins of another piece. A piece that was only renamed, or only edited, is the same piece."""
    own, notes = settings_of(titles).piece, _named(titles).get("notes", [""])[0]
    if notes == _checksum(piece):
        return []
    if own and name and PurePath(own).stem.casefold() != PurePath(name).stem.casefold():
        raise InputError(f"belongs to {own[:100]}, not to {name}: delete its line '# piece' to use it here")
    return ["was made for other notes than this piece has: check that its labels still fit"] * bool(notes)


def migrated(table: Table, source: str | Path) -> Table:
    """Pins of version 1 count in a MIDI file's own beats. Their seconds stay true if others are found."""
    is_midi = isinstance(source, Path) and source.suffix.lower() in MIDI_SUFFIXES
    if not is_midi or table.columns != ["onset", "measure", "beat", "key", "numeral"]:
        return table
    from chordpath.formats.midi.reader import read

    clock, rows = read(Path(source), guess=False), []
    for place, row in table.rows:
        is_timed = re.fullmatch(r"\d{1,9}(\.\d*)?", row["onset"])
        seconds = f"{clock.seconds(np.array(float(row['onset']))):f}" if is_timed else ""
        rows.append((place, row | {"seconds": seconds}))
    return Table([*table.columns, "seconds"], rows, table.titles)


def _named(titles: list[str]) -> dict[str, list[str]]:
    """Only a pins file has settings: in another table, a line such as `# style: late` is just a comment."""
    found: dict[str, list[str]] = {}
    for title in titles:
        if match := re.fullmatch(r"# ?([a-z ]+): ?(.*)", title.strip(), re.IGNORECASE | re.DOTALL):
            found.setdefault(match[1].lower().strip(), []).append(match[2].strip())
    return found if "chordpath pins" in found else {}


def _checksum(piece: Piece) -> str:
    """Of how often each pitch occurs, which no change of meter or tempo alters."""
    counts = np.bincount(piece.notes["pitch"] % 128, minlength=128).astype("<u4")
    return f"{zlib.crc32(counts.tobytes()):08x}"
