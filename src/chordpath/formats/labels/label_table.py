"""Labels in a table: typed in a spreadsheet (measure, beat, key, numeral), or a corrected analysis."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from chordpath.files import InputError
from chordpath.formats.labels.delimited import Row, at_line, read_rows
from chordpath.formats.labels.statements import NO_CHORD, Bar, Statement, Timeline, exact_beat, parse_key
from chordpath.music.label import QUALITIES, Key, Label
from chordpath.music.numeral import parse_numeral, symbol
from chordpath.music.piece import Piece
from chordpath.music.pitch import parse_pitch

HEADERS = ({"measure", "key", "numeral"}, {"measure", "key"}, {"onset", "key"})
SYNONYMS = {
    **dict.fromkeys(("bar", "bars", "m", "mm", "measures", "bar_number", "measure_number"), "measure"),
    **dict.fromkeys(("beats", "b", "beat_number"), "beat"),
    **dict.fromkeys(("keys", "local_key", "tonality"), "key"),
    **dict.fromkeys(("numerals", "roman_numeral", "roman_numerals", "roman", "rn"), "numeral"),
}
LOOSE_NUMERALS = ("chord", "harmony", "label")  # The numeral, where no column has a plainer name for it.
ROUNDING = 0.011  # How far a printed time or beat may be from the true one.


def read_statements(path: Path, piece: Piece) -> Iterator[Statement]:
    rows = read_rows(path, HEADERS, SYNONYMS)
    if rows:
        _check_header(rows[0][1])
    bars: list[Bar | None] = []
    for line, row in rows:
        with at_line(line):
            above = bars[-1] if bars and not row.get("onset") else None
            bars.append(_bar(row["measure"]) if row.get("measure") else above)
    timeline = Timeline(piece, ((bar, 1) for bar in bars if bar))
    moments = np.unique(np.concatenate([piece.notes["onset"], piece.measures["onset"]]))
    key = None
    chords: dict[tuple[float, Key], tuple[int, Label]] = {}
    for (line, row), bar in zip(rows, bars, strict=True):
        with at_line(line):
            if row.get("onset"):
                onset = _snapped(_number(row, "onset"), moments)
                _check_place(onset, bar, row, piece)
            elif bar:
                onset = timeline.time(timeline.place(bar), exact_beat(_number(row, "beat", 1)))
            else:
                raise InputError("has no measure")
            key = parse_key(row["key"]) if row["key"] else key
            if key is None:
                raise InputError("has no key, and no row above gives one")
            written = next((row[name] for name in ("numeral", *LOOSE_NUMERALS) if name in row), "").lstrip(
                "'"
            )
            if written.lower() in NO_CHORD:
                yield Statement(onset, key, duration=0)
            elif label := _label(written, row, key):
                # The same chord read in two keys is a pivot; two chords in one key are a slip.
                earlier, other = chords.setdefault((onset, key), (line, label))
                if other != label:
                    raise InputError(f"gives another chord for the measure and beat of line {earlier}")
                yield Statement(
                    onset, key, label, _number(row, "duration", math.inf) if "onset" in row else math.inf
                )
            elif row["key"]:
                yield Statement(onset, key)


def _check_header(row: Row) -> None:
    """A misspelt column must not pass for a table of keys alone, or of first beats alone."""
    unknown = [
        name
        for name in row
        if name not in ("", "measure", "beat", "onset", "key", "numeral", *LOOSE_NUMERALS)
    ]
    has_chords = not {"numeral", "root", *LOOSE_NUMERALS}.isdisjoint(row)
    for name, present in ("numeral", has_chords), ("beat", "beat" in row or "onset" in row):
        if unknown and not present:
            raise InputError(f"has a column {unknown[0]!r} but none named {name!r}: rename it, or add one")


def _bar(text: str) -> Bar:
    match = re.fullmatch(r"(?:m\.? ?)?(\d{1,6})(?:[.,]0+)?([a-h]?)", text.lower())
    if not match:
        raise InputError(f"{text[:40]!r} is not a measure such as 12 or 8b")
    return Bar(int(match[1]), match[2])


def _number(row: Row, name: str, default: float = 0) -> float:
    """`2.5`, `2,5` or `2 1/2`."""
    if not (text := row.get(name)):
        return default
    match = re.fullmatch(r"b?(\d{1,9}(?:[.,]\d*)?(?:[eE][+-]0\d)?)(?: (\d)/([1-9]\d?))?", text)
    if not match:
        raise InputError(f"the {name} {text[:40]!r} is not a number such as 2 or 2.5")
    return float(match[1].replace(",", ".")) + int(match[2] or 0) / int(match[3] or 1)


def _snapped(time: float, moments: np.ndarray) -> float:
    after = np.searchsorted(moments, time)
    nearest = min(moments[max(after - 1, 0) : after + 1].tolist(), key=lambda moment: abs(moment - time))
    return nearest if abs(nearest - time) < ROUNDING else time


def _check_place(onset: float, bar: Bar | None, row: Row, piece: Piece) -> None:
    """A row that was moved in one of its two descriptions is ambiguous."""
    if onset > max(piece.end, piece.measures["onset"][-1] + piece.measures["duration"][-1]):
        raise InputError(f"onset {row['onset']} is after the piece ends")
    if bar is None or not row.get("beat"):
        return
    (index,), (beat,) = piece.locate(np.array([onset]))
    number = piece.measures["number"][index]
    if number != bar.number or abs(beat - _number(row, "beat")) > 2 * ROUNDING:
        raise InputError(
            f"onset {row['onset']} is measure {number} beat {beat:.3g}, "
            f"not measure {bar} beat {row['beat']}: clear the one that is wrong"
        )


def _label(written: str, row: Row, key: Key) -> Label | None:
    """Of a row's two forms of its chord, the corrected one is the one that no longer fits its symbol."""
    named = parse_numeral(written, key) if written else None
    if not row.get("root") or not row.get("quality") or (not named and "numeral" in row):
        return named
    if row["quality"].lower() not in QUALITIES:
        raise InputError(f"the quality {row['quality'][:40]!r} is none of {', '.join(QUALITIES)}")
    tonicized = parse_key(row["tonicized_key"]) if row.get("tonicized_key") else key
    root = parse_pitch(row["root"])
    spelled = Label(key, tonicized, root, row["quality"].lower(), parse_pitch(row.get("bass") or row["root"]))
    if not named or (named[:5] != spelled[:5] and symbol(named) == row.get("symbol") != symbol(spelled)):
        return spelled
    return named
