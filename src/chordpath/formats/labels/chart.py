"""Read chord charts as people type them, such as `C | Am7 | Dm7 G7 | C`, and as chordpath writes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import NamedTuple

from chordpath.files import InputError, reading
from chordpath.formats.chord_symbols import voiced
from chordpath.formats.labels.printed_bars import PrintedBar, printed_bars
from chordpath.formats.labels.statements import LabelFile, Statement, parse_key
from chordpath.formats.limits import check_size
from chordpath.formats.score import Bar, lay_out, written_meter
from chordpath.music.label import CADENCES, Key, Mark
from chordpath.music.meter import bar_length, beat_length, beats_per_bar, parse_meter
from chordpath.music.numeral import parse_numeral, symbol
from chordpath.music.piece import Piece
from chordpath.music.symbols import parse_symbol

MAX_CHARACTERS = 5_000_000
HOLDS = ("/", ".", "-", "%", "\u2013")

_HEADER = re.compile(r"(title|style|note|movement|key|time|meter|pickup)\s*:(.*)", re.IGNORECASE)
_SECTIONS = r"(?i:intro|verse|(?:pre-?)?chorus|bridge|solo|outro|coda)(?: \d)?(?=\s|$)"
_SECTION = re.compile(rf"\[\w[\w -]*\]|\w[\w -]{{0,30}}:(?!\|)|{_SECTIONS}")
_NUMERALS = re.compile(r"([A-Ga-g][#b]*: +)?[#b-]*([IViv]+(?![a-z]{4})|N6|Ger|It|Fr\d|Cad64|subV)")
_BAR_LINE = re.compile(r":?\|+(?::|\]|\s\|:)?")
_SEPARATOR = re.compile(r"[;\u2192]|,(?![^( ]{0,20}\))|->|(?<=\s)[-\u2013](?=\s)|[-\u2013](?=[A-G])")
_REPEAT_MARK = re.compile(r"\(?(\d\.?|[xX\u00d7]\d+|\d+[xX\u00d7])\)?")  # Repeats are not unfolded.
_METER = re.compile(r"\(?(\d{1,4})/(\d{1,4})\)?")


class TypedBar(NamedTuple):
    movement: int
    meter: tuple[int, int]
    pickup: float  # Its length in beats, or zero for a full bar.
    words: list[list[Statement | None]]  # The parts of each word. None holds the chord before.


@dataclass
class Chart:
    meter: tuple[int, int] = (4, 4)
    pickup: float = 0.0  # Of the next bar.
    movement: int = 1
    key: Key | None = None
    title: str = ""
    bars: list[TypedBar] = field(default_factory=list)


def is_chart(lines: list[str]) -> bool:
    """Whether there are bar lines, and none of RomanText's measures."""
    return any("|" in line for line in lines) and not any(re.match(r"\s*[mM]\.? ?\d", line) for line in lines)


def piece_of_chart(text: str, meter: str = "", pickup: float | None = None) -> Piece:
    """A piece of block chords whose `symbols` are the chart's. The first bar has `pickup` beats, if given."""
    chart = _parsed(text, Chart(parse_meter(meter or "4/4"), pickup or 0))
    bars: list[PrintedBar] = []
    measures, onset = [], 0.0
    for _, of_movement in groupby(chart.bars, lambda bar: bar.movement):
        typed_bars = list(of_movement)
        for number, typed in enumerate(typed_bars, not typed_bars[0].pickup):
            full, beat = bar_length(typed.meter), beat_length(*typed.meter)
            length = typed.pickup * beat or full
            if not 0 < length <= full:
                raise InputError(f"a pickup of {typed.pickup:g} beats does not fit in a bar")
            times = onset, length, full - length
            bars.append(PrintedBar(number, "", typed.movement, *times, typed.meter, beat))
            measures.append(Bar(length, str(number), typed.meter, opens_movement=typed is typed_bars[0]))
            onset += length
    symbols = LabelFile(_placed(chart.bars, bars)).marks
    return Piece(
        voiced([*map(_sounding, symbols)]),
        lay_out(measures),
        parts=("Chords",),
        title=chart.title or "Chords",
        movements=tuple(index for index, bar in enumerate(measures) if bar.opens_movement),
        symbols=tuple(symbols),
    )


def _sounding(mark: Mark) -> Mark:
    return mark._replace(chord=mark.chord or (mark.label and parse_symbol(symbol(mark.label))))


def read(text: str, piece: Piece) -> LabelFile:
    """The chart's chords, laid bar by bar over a piece. They skip its pickup unless the chart has one."""
    if piece.live:
        raise InputError("the piece has no bars to lay the chords over")
    typed, bars = _parsed(text, Chart()).bars, []
    movements = {key: list(each) for key, each in groupby(printed_bars(piece), lambda bar: bar.movement)}
    for movement, group in groupby(typed, lambda bar: bar.movement):
        wanted, there = list(group), movements.get(movement, [])
        there = there[bool(there and there[0].offset and not wanted[0].pickup) :]
        if len(wanted) > len(there):
            raise InputError(f"the chords fill {len(wanted)} bars where the piece has {len(there)}")
        bars += there[: len(wanted)]
    return LabelFile(_placed(typed, bars))


def _placed(typed: list[TypedBar], bars: list[PrintedBar]) -> list[Statement]:
    """Each chord with its onset and end. A chord that is typed again in the next bar goes on."""
    marks: list[Statement] = []
    for words, bar in zip((each.words for each in typed), bars, strict=True):
        edges = [bar.onset + bar.length * share for share in _shares(len(words), bar.slashes)]
        for word, start, stop in zip(words, edges, edges[1:], strict=False):
            for index, mark in enumerate(word):
                onset, end = (start + (stop - start) * at / len(word) for at in (index, index + 1))
                is_event = mark and (mark.cadence or mark.phrase_end)
                if marks and (not mark or (mark[1:4] == marks[-1][1:4] and not is_event)):
                    marks[-1] = marks[-1]._replace(end=end)
                elif mark:
                    marks.append(mark._replace(onset=onset, end=end))
    return [mark for mark in marks if mark.is_chord]


def _shares(words: int, beats: int) -> list[float]:
    """Where a bar's words start and stop. If they cannot share its beats evenly, the first get more."""
    beats = max(beats, words)
    lengths = (beats // words + (index < beats % words) for index in range(words))
    return [edge / beats for edge in accumulate(lengths, initial=0)]


def _parsed(text: str, chart: Chart) -> Chart:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the chords have more than {MAX_CHARACTERS:,} characters")
    lines = [" ".join(line.split()) for line in text.lstrip("\ufeff").splitlines()]
    beneath = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if beneath:
            beneath = ""
        elif header := _HEADER.fullmatch(line):
            _set(chart, header[1].lower(), header[2].strip())
        else:
            has_numerals = "|" in line and "|" not in following and _NUMERALS.match(following)
            beneath = following if has_numerals else ""
            section = _SECTION.match(line)
            _add_line(chart, line[section.end() :] if section else line, beneath)
    if not any(mark and mark.is_chord for bar in chart.bars for word in bar.words for mark in word):
        raise InputError("there are no chords: type them as in 'C | Am7 | Dm7 G7 | C'")
    return chart


def _set(chart: Chart, name: str, value: str) -> None:
    if name == "title":
        chart.title = value
    elif name == "key":
        chart.key = parse_key(value)
    elif name in ("time", "meter"):
        chart.meter = parse_meter(value)
    elif name in ("pickup", "movement"):
        if not re.fullmatch(r"\d{1,4}(\.\d+)?", value):
            raise InputError(f"the {name} {value[:40]!r} is not a number")
        setattr(chart, name, float(value) if name == "pickup" else int(float(value)))


def _add_line(chart: Chart, line: str, beneath: str) -> None:
    first = len(chart.bars)
    for words in _bars_in(line, chart):
        check_size(measures=len(chart.bars) + 1)
        with reading(f"bar {len(chart.bars) + 1}"):
            marks = [[_mark(part, chart.key) for part in word.split("_")] for word in words]
        before = chart.bars[-1].words if chart.bars else [[None]]
        typed = before if words == ["%"] else marks or [[None]]
        chart.bars.append(TypedBar(chart.movement, chart.meter, chart.pickup, [*map(list, typed)]))
        chart.pickup = 0
    if beneath:
        _add_numerals(chart, [word for bar in chart.bars[first:] for word in bar.words], beneath)


def _bars_in(line: str, chart: Chart) -> Iterator[list[str]]:
    """The words of each bar. With no bar lines, commas or dashes part bars, or else each chord is one."""
    if "|" in line:
        cells = _BAR_LINE.sub("|", line).strip(" [").removeprefix("|").removesuffix("|").split("|")
    else:
        cells = [cell for cell in _SEPARATOR.split(line) if cell.strip()]
    for cell in cells:
        if meter := _METER.match(cell := cell.strip()):
            chart.meter = written_meter([(meter[1], meter[2])]) or parse_meter(meter[0])  # A cadenza's too.
        beats = beats_per_bar(chart.meter[0])
        words = _words(cell[meter.end() :] if meter else cell, beats)
        if "|" in line or cells[1:]:
            yield from [words] * bool(words or not cell)
        else:
            step = beats if {"/", "."} & {*words} else 1
            yield from (words[start : start + step] for start in range(0, len(words), step))


def _words(cell: str, beats: int) -> list[str]:
    """A dash holds a chord if that gives each beat a word. Otherwise it only parts two chords."""
    words = []
    for word in _SEPARATOR.sub(" ", cell.replace(" -", " /") if len(cell.split()) == beats else cell).split():
        chord = word if "_" in word else word.rstrip("/")  # As in C///.
        words += [chord] * bool(chord and not _REPEAT_MARK.fullmatch(chord)) + list(word[len(chord) :])
    return words


def _mark(word: str, key: Key | None) -> Statement | None:
    return None if word in HOLDS else Statement(0.0, key, chord=parse_symbol(word))


def _add_numerals(chart: Chart, words: list[list[Statement | None]], line: str) -> None:
    """Give the chords the keys and numerals beneath them. A chord that has been edited keeps only the key."""
    readings: list[Statement] = []
    for word in line.split():
        if word.endswith(":"):
            chart.key = parse_key(word)
        elif word in CADENCES and readings:
            readings[-1] = readings[-1]._replace(cadence=word)
        elif word == "//" and readings:
            readings[-1] = readings[-1]._replace(phrase_end=True)
        elif chart.key and not re.fullmatch(r"\d+%", word):
            readings.append(Statement(0.0, chart.key, parse_numeral(word.rstrip("?"), chart.key)))
    chords = [(word, at, mark.chord) for word in words for at, mark in enumerate(word) if mark and mark.chord]
    if len(chords) != len(readings):
        return
    for (parts, at, chord), stated in zip(chords, readings, strict=True):
        agrees = stated.label and parse_symbol(symbol(stated.label, chord.added)) == chord
        is_whole = stated.label and parse_symbol(symbol(stated.label)) == chord
        parts[at] = stated._replace(label=stated.label if agrees else None, chord=None if is_whole else chord)
