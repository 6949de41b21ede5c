"""Labels in a table: typed in a spreadsheet, saved as pins, or an analysis that may have been corrected."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from chordpath.files import InputError, reading
from chordpath.formats.labels.statements import LabelFile, Statement, parse_chord, parse_key
from chordpath.formats.labels.tables import Row, Table
from chordpath.formats.labels.timeline import (
    ANY_BEAT,
    ROUNDING,
    Bar,
    NeedsPieceError,
    Timeline,
    Unit,
    exact_beat,
)
from chordpath.music.label import CADENCES, QUALITIES, Chord, Key, Label
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import Piece
from chordpath.music.pitch import parse_pitch
from chordpath.music.symbols import parse_symbol, plain_signs

PLACES = ("measure", "onset", "seconds")
LOOSE = ("chord", "harmony", "label")  # A numeral or a symbol.
CHORDS = ("numeral", "symbol", "root", *LOOSE)
FIELDS = ("tonicized_key", "root", "quality", "bass")
OTHERS = ("movement", "beat", "duration", "length", "end", "end_measure", "end_beat", "cadence", "phrase_end")
SYNONYMS = {
    **dict.fromkeys(("bar", "bars", "m", "mm", "measures", "bar_number", "measure_number"), "measure"),
    **dict.fromkeys(("bar_no", "measure_no"), "measure"),
    **dict.fromkeys(("beats", "b", "beat_number"), "beat"),
    **dict.fromkeys(("time", "time_s", "sec", "secs", "start_time", "start_seconds"), "seconds"),
    **dict.fromkeys(("end_time", "end_seconds", "until"), "end"),
    **dict.fromkeys(("end_bar", "to_bar", "to_measure", "last_bar", "last_measure"), "end_measure"),
    **dict.fromkeys(("keys", "local_key", "tonality"), "key"),
    **dict.fromkeys(("numerals", "roman_numeral", "roman_numerals", "roman", "rn"), "numeral"),
    **dict.fromkeys(("symbols", "chord_symbol", "chord_symbols", "chord_name"), "symbol"),
    "chords": "chord", "mvt": "movement", "cadences": "cadence",
}  # fmt: skip
NO_KEY = "-"  # An empty cell means the key above.
CADENCE_WORDS = {name.lower(): name for name in CADENCES} | {
    "none": "", "half": "HC", "deceptive": "DC", "interrupted": "DC", "evaded": "EC", "plagal": "PC",
}  # fmt: skip

_NUMBER = re.compile(r"b?(?:(\d{1,4}):)?(\d{1,9}(?:[.,]\d*)?(?:[eE][+-]\d\d)?|[.,]\d+)(?: (\d)/([1-9]\d?))?")
_BAR = re.compile(r"(?:(?:mm?|bar)\.? ?)?(\d{1,6})(?:[.,]0+)?([a-h]?)")
type Times = Callable[[int], tuple[float, float | None]]  # The onset and the end of the row of this index.


def header(words: list[str]) -> list[str] | None:
    """The names of the columns, if they hold a place and something to say there."""
    # In a table with bars or plain seconds, a column named `time` is something else, such as the meter.
    plain = not {"seconds", "measure", "onset"}.isdisjoint(SYNONYMS.get(w, w) for w in words if w != "time")
    names = [word if word == "time" and plain else SYNONYMS.get(word, word) for word in words]
    return names if set(PLACES) & set(names) and {"key", "cadence", *CHORDS} & set(names) else None


def read(table: Table, piece: Piece | Unit) -> LabelFile:
    _check_columns(table.columns)
    notices: list[str] = []
    times = _in_piece(table, piece, notices) if isinstance(piece, Piece) else _in_unit(table, piece)
    names = tuple(
        name for name in table.columns if name in ("key", "cadence", "phrase_end", *CHORDS, *FIELDS)
    )
    is_rated = {"root", "confidence"} <= set(table.columns)
    key, statements, place = None, [], ""
    chords: dict[tuple[float, Key | None], tuple[str, Label | Chord]] = {}
    try:
        for index, (place, row) in enumerate(table.rows):
            onset, end = times(index)
            if end is not None and end < onset:
                raise InputError("ends before it starts")
            said, key, notice = _said(names, tuple(map(row.__getitem__, names)), key)
            # The same chord read in two keys is a pivot; two chords in one key are a slip.
            if (chord := said.label or said.chord) and end != onset:
                earlier, other = chords.setdefault((onset, key), (place, chord))
                if other != chord:
                    raise InputError(f"gives another chord for the time of {earlier}")
            confidence = _number(row, "confidence", math.nan) if is_rated else math.nan
            if confidence > 1:
                raise InputError(f"the confidence {row['confidence'][:40]!r} is not a number from 0 to 1")
            statements.append(Statement(onset, *said[1:4], end, *said[5:8], confidence))
            if notice:
                notices.append(f"{place}: {notice}")
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    if len(notices) > 3:
        notices[3:] = [f"{len(notices) - 3:,} more rows are like those"]
    file = LabelFile(statements, notices)
    if piece == "quarters" and "seconds" in table.columns:
        with suppress(InputError):
            file.seconds = [_number(row, "seconds") for _, row in table.rows if row["seconds"]]
    return file


def _check_columns(columns: list[str]) -> None:
    """A misspelt column must not pass for a table of keys alone, or of first beats alone."""
    unknown = [name for name in columns if name not in (*PLACES, "key", *CHORDS, *FIELDS, *OTHERS)]
    unknown = [name for name in unknown if not name.startswith(("note", "comment", "remark", "unnamed"))]
    for name, others in ("numeral", CHORDS), ("beat", ("beat", "onset", "seconds")):
        if unknown and not set(others) & set(columns):
            raise InputError(f"has a column {unknown[0]!r} but none named {name!r}: rename it, or add one")


def _in_unit(table: Table, unit: Unit) -> Times:
    start = "seconds" if unit == "seconds" else "onset"
    if not all(row.get(start) for _, row in table.rows) and {*PLACES} - {start} & {*table.columns}:
        raise NeedsPieceError("measure and beat" if "measure" in table.columns else "another unit of time")
    return lambda index: _stretch(table.rows[index][1], start)


def _stretch(row: Row, start: str) -> tuple[float, float | None]:
    """A row's start and end in the unit of the column `start`."""
    if not row[start]:
        raise InputError(f"has no {start}")
    onset, is_own = _number(row, start), start == "onset" or "onset" not in row
    if start == "seconds" and row.get("length"):
        return onset, onset + _number(row, "length")
    if is_own and row.get("duration"):
        return onset, onset + _number(row, "duration")
    return onset, _number(row, "end") if row.get("end") and is_own else None


def _in_piece(table: Table, piece: Piece, notices: list[str]) -> Times:
    rows = [row for _, row in table.rows]
    bars = _bars(table, piece)
    named = []
    for (place, row), (bar, last) in zip(table.rows, bars, strict=True):
        if bar and not row.get("onset"):
            with reading(place):
                named += [(bar, _number(row, "beat", ANY_BEAT)), (last or bar, ANY_BEAT)]
    timeline = Timeline(piece, named)
    notices += timeline.notices
    if by_seconds := _bars_have_moved(table, bars, timeline):
        notices.append("placed the labels by their seconds, since the piece's bars are not those of the file")

    def times(index: int) -> tuple[float, float | None]:
        row, (bar, last) = rows[index], bars[index]
        if row.get("seconds") and (by_seconds or not (row.get("onset") or bar)):
            start, stop = _stretch(row, "seconds")
            onset = timeline.at_seconds(start)
            return onset, None if stop is None else timeline.at_seconds(stop)
        if row.get("onset"):
            start, stop = _stretch(row, "onset")
            onset = timeline.snapped(start)
            if onset > timeline.end:
                raise InputError(f"onset {row['onset']} is after the piece ends")
            if clash := _clash(onset, bar, row, timeline):
                raise InputError(clash)
            return onset, None if stop is None else timeline.snapped(stop)
        if not bar:
            raise InputError(f"has no {next(name for name in PLACES if name in row)}")
        onset = timeline.time(timeline.place(bar), exact_beat(_number(row, "beat", 1)))
        if not last:
            return onset, onset + _number(row, "duration") if row.get("duration") else None
        place = timeline.place(last, advance=False)
        if row.get("end_beat"):
            return onset, timeline.time(place, exact_beat(_number(row, "end_beat")))
        return onset, place[-1].onset + place[-1].duration

    return times


def _bars(table: Table, piece: Piece) -> list[tuple[Bar | None, Bar | None]]:
    """The first and the last bar of each row. An empty measure or movement is the one above."""
    bars: list[tuple[Bar | None, Bar | None]] = []
    # A file of one movement may give its number in the whole work.
    has_movements = len(piece.movements) > 1 or len({row.get("movement") for _, row in table.rows} - {""}) > 1
    movement = 0
    for place, row in table.rows:
        with reading(place):
            movement = int(_number(row, "movement", movement)) if has_movements else 0
            first, *others = re.split(r" ?[-\u2013] ?(?=\d)", row.get("measure", ""), maxsplit=1)
            is_timed = row.get("onset") or (row.get("seconds") and not row.get("beat"))
            bar = _bar(first, movement) if first else bars[-1][0] if bars and not is_timed else None
            last = (
                "".join(others) or row.get("end_measure") or (row.get("end") if bar and not is_timed else "")
            )
            bars.append((bar, _bar(last, movement) if last else bar if row.get("end_beat") else None))
    return bars


def _bars_have_moved(table: Table, bars: list[tuple[Bar | None, Bar | None]], timeline: Timeline) -> bool:
    """Whether the beats of a MIDI file were found anew: then only the seconds still point at its notes."""
    if timeline.piece.spelled:
        return False
    by_onset = by_seconds = 0
    for (place, row), (bar, _) in zip(table.rows, bars, strict=True):
        if row.get("onset") and row.get("seconds"):
            with reading(place):
                onset = timeline.snapped(_number(row, "onset"))
                by_onset += timeline.is_moment(onset) and not _clash(onset, bar, row, timeline)
                by_seconds += timeline.is_moment(timeline.at_seconds(_number(row, "seconds")))
    return 2 * by_onset < by_seconds


def _clash(onset: float, bar: Bar | None, row: Row, timeline: Timeline) -> str:
    """A row that was moved in one of its two descriptions is ambiguous."""
    if bar is None or not row.get("beat"):
        return ""
    number, beat = timeline.locate(onset)
    if number == bar.number and abs(beat - _number(row, "beat")) <= 2 * ROUNDING:
        return ""
    return (
        f"onset {row['onset']} is measure {number} beat {beat:.3g}, "
        f"not measure {bar} beat {row['beat']}: clear the one that is wrong"
    )


def _bar(text: str, movement: int) -> Bar:
    if not (match := _BAR.fullmatch(text.lower())):
        raise InputError(f"{text[:40]!r} is not a measure such as 12, 8b or 5-8")
    return Bar(int(match[1]), match[2], movement)


def _number(row: Row, name: str, default: float = 0) -> float:
    """`2.5`, `2,5` or `2 1/2`. Seconds may have minutes before them: `1:02.5`."""
    if not (text := row.get(name)):
        return default
    if len(text) < 10 and text.replace(".", "", 1).isdecimal():
        return float(text)
    match = _NUMBER.fullmatch(text)
    if not match or (match[1] and name not in ("seconds", "end", "length")):
        raise InputError(f"the {name} {text[:40]!r} is not a number such as 2 or 2.5")
    return (
        60 * int(match[1] or 0) + float(match[2].replace(",", ".")) + int(match[3] or 0) / int(match[4] or 1)
    )


@lru_cache(maxsize=1 << 16)
def _said(
    names: tuple[str, ...], cells: tuple[str, ...], key: Key | None
) -> tuple[Statement, Key | None, str]:
    """What a row says apart from its time, the key from there on, and a notice if some was passed over."""
    row = dict(zip(names, cells, strict=True))
    if written := row.get("key"):
        key = None if written == NO_KEY else parse_key(written)
    statement, notice = harmony_of_row(row, key)
    cadence = CADENCE_WORDS.get(
        plain_signs(row.get("cadence", "")).lower().rstrip(".").removesuffix("cadence")
    )
    if cadence is None and row.get("cadence", "").strip("-"):
        notice = f"left out the cadence {row['cadence'][:40]!r}, which is none of {', '.join(CADENCES)}"
    phrase_end = row.get("phrase_end", "").lower() not in ("", "0", "0.0", "false", "no", "n", "-")
    if statement.is_key and not written:
        statement = Statement(0)
    if "root" in row and not (written or statement.is_chord or cadence or phrase_end):
        statement = Statement(0, no_chord=True)
    return statement._replace(cadence=cadence, phrase_end=phrase_end), key, notice


def harmony_of_row(row: Row, key: Key | None) -> tuple[Statement, str]:
    """The key and chord of a row, and a notice if its columns disagree."""
    loose = next((row[name] for name in LOOSE if name in row), None)
    written = row.get("numeral", loose)
    sign = row.get("symbol", loose if "numeral" in row else "") or ""
    # In an analysis of version 1, which has no cadences, the symbol was only for show.
    fields = tuple(row.get(name, "") for name in FIELDS)
    return _harmony(key, written and written.lstrip("'"), sign, fields, "cadence" in row)


@lru_cache(maxsize=1 << 16)
def _harmony(
    key: Key | None, written: str | None, sign: str, fields: tuple[str, ...], symbol_counts: bool
) -> tuple[Statement, str]:
    """An analysis gives each chord three times: by numeral, by symbol, and by root, quality and bass.

    Where one of the three differs from the other two, that one was corrected. Otherwise the numeral counts.
    """
    blank, spelled = Statement(0, key), _spelled(key, *fields)
    if not written:
        if sign and (not spelled or not _shows(sign, spelled)):
            return blank.with_chord(parse_chord(sign, key)), ""
        # With its numeral cleared, a row gives the key alone.
        return _with_symbol(blank, spelled, sign) if spelled and written is None else blank, ""
    named = spelled if _is_ours(written, spelled) else parse_chord(written, key)
    if not named or not sign:
        return blank.with_chord(named), ""
    if _shows(sign, named):
        if spelled and not _shows(sign, spelled) and _is_ours(written, named):
            doubt = (
                f"took root, quality and bass for a correction: if {written} is the right one, clear the root"
            )
            return blank.with_chord(spelled), doubt
        return _with_symbol(blank, named, sign, always=not spelled), ""
    if not spelled or symbol(named) == symbol(spelled):
        if spelled and symbol_counts:
            notice = f"took the symbol {sign[:40]} for a correction, since it is not the chord {written}"
            return blank.with_chord(parse_chord(sign, key)), notice
        return blank.with_chord(named), f"left out {sign[:40]!r}, which is not the chord {written}"
    return blank.with_chord(named), ""


def _is_ours(written: str, chord: Label | Chord | None) -> bool:
    """Whether an analysis would have written this numeral for the chord."""
    return isinstance(chord, Label) and written in (numeral(chord), numeral(chord, pop=True))


def _with_symbol(blank: Statement, chord: Label | Chord, sign: str, always: bool = False) -> Statement:
    """A chord with the tones that its symbol adds."""
    keeps = sign and (always or sign != symbol(chord))
    return blank.with_chord(chord)._replace(chord=parse_symbol(sign)) if keeps else blank.with_chord(chord)


def _shows(sign: str, chord: Label | Chord) -> bool:
    """Whether a symbol is this chord's, whatever tones it adds."""
    with suppress(InputError):
        if read := parse_symbol(sign):
            return bool({sign, symbol(read)} & {symbol(chord), symbol(chord, read.added)})
    return False


def _spelled(key: Key | None, tonicized: str, root: str, quality: str, bass: str) -> Label | Chord | None:
    if not root or not quality:
        return None
    if quality.lower() not in QUALITIES:
        raise InputError(f"the quality {quality[:40]!r} is none of {', '.join(QUALITIES)}")
    chord = Chord(parse_pitch(root), quality.lower(), parse_pitch(bass or root))
    return Label(key, parse_key(tonicized), *chord[:3]) if key and tonicized else chord
