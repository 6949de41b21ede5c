"""RomanText, as in Tymoczko, Gotham, Cuthbert and Ariza, "The RomanText Format" (ISMIR 2019)."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from chordpath.files import InputError
from chordpath.formats.labels.delimited import at_line, read_lines
from chordpath.formats.labels.statements import NO_CHORD, Bar, Statement, Timeline, exact_beat, parse_key
from chordpath.music.degrees import MINOR_RULES, ROMANTEXT, Dialect
from chordpath.music.numeral import parse_numeral
from chordpath.music.piece import MAX_MEASURES, Piece

MAX_WORDS = 2_000_000  # With repeated measures written out.

_RANGE = r"[mM]\.? ?(\d{1,6})([a-h]?)(?: ?[-\u2013] ?m?(\d{1,6})([a-h]?))?"
_REPEAT = re.compile(rf"{_RANGE}\s*=\s*{_RANGE}")
MEASURE_LINE = re.compile(r"[mM]\.? ?(\d{1,6})([a-h]?)(\s*var\w*)?(?=[\s:=\u2013-]|$)")
_WORD = re.compile(r"[^\s:|]+ ?:(?!\|)|[^\s:|]+")
_BEAT = re.compile(r"[bB](\d{1,3}(?:[.,]\d+)?)(\.\d+)?")
_METER = re.compile(r"(?:(slow|fast) )?([1-9]\d?) ?/ ?([1-9]\d?)")

Words = list[tuple[float, str]]  # Each key or numeral with its beat.


class Meter(NamedTuple):
    numerator: int
    denominator: int
    slow: bool = False  # A compound meter counted in its written unit, not in dotted beats.


class Line(NamedTuple):
    number: int
    bar: Bar
    words: Words
    meter: Meter | None
    dialect: Dialect


def read_statements(path: Path, piece: Piece) -> Iterator[Statement]:
    lines = _measure_lines(read_lines(path))
    timeline = Timeline(piece, ((line.bar, beat) for line in lines for beat, _ in line.words or [(1, "")]))
    places = []
    for line in lines:
        with at_line(line.number):
            places.append(timeline.place(line.bar))
    key = None
    for line, place, beat_length in zip(lines, places, _beat_lengths(lines, places, timeline), strict=True):
        with at_line(line.number):
            for beat, word in line.words:
                onset = timeline.time(place, beat, beat_length)
                if word.endswith(":"):
                    key = parse_key(word.rstrip(" ;:"))
                    yield Statement(onset, key)
                elif key is None:
                    raise InputError(f"{word[:40]!r} comes before any key: write one first, as in 'm1 C: I'")
                elif word.lower() in NO_CHORD:
                    yield Statement(onset, key, duration=0)
                else:
                    yield Statement(onset, key, parse_numeral(word, key, line.dialect))


def _beat_lengths(lines: list[Line], places: list[int], timeline: Timeline) -> list[float]:
    """Dotted in 3/8, 6/8 and the like, unless the analysis says `slow` or counts past the dotted beats."""
    played = [Meter(*timeline.meter(place)) for place in places]
    meters = [line.meter or meter for line, meter in zip(lines, played, strict=True)]
    clashes = [(a, b) for a, b in zip(meters, played, strict=True) if a[0] * b[1] != a[1] * b[0]]
    if 2 * len(clashes) > len(lines):
        (a, b, _), (c, d, _) = clashes[0]
        raise InputError(f"is in {a}/{b} where the piece is in {c}/{d}")
    slow = {
        meter
        for meter, line in zip(meters, lines, strict=True)
        if meter.slow or any(beat >= meter.numerator / 3 + 1 for beat, _ in line.words)
    }
    return [(12 if _compound(meter) and meter not in slow else 4) / meter.denominator for meter in meters]


def _compound(meter: Meter) -> bool:
    return meter.numerator % 3 == 0 and (meter.numerator > 3 or meter.denominator >= 8)


class _Lines:
    """The lines of measures so far, and the key and numeral in force at the end of each."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._words: dict[Bar, Words] = {}
        self._in_force = [("", "")]
        self._size = 0

    def add(self, line: Line) -> None:
        key, chord = self._in_force[-1]
        for _, word in line.words:
            key, chord = (word, chord) if word.endswith(":") else (key, word)
        self.lines.append(line)
        self._words[line.bar] = line.words
        self._in_force.append((key, chord))
        self._size += 1 + len(line.words)
        if self._size > MAX_WORDS:
            raise InputError(f"has more than {MAX_WORDS:,} labels")

    def repeat(self, line: Line, targets: list[Bar], sources: list[Bar]) -> None:
        if len(targets) != len(sources):
            raise InputError("the two ranges of measures differ in length")
        if sources[0].number >= targets[0].number and sources[0] not in self._words:
            raise InputError(f"repeats measure {sources[0]}, which has not been analysed yet")
        for target, source in zip(targets, sources, strict=True):
            words = self._words.get(source) or self._words.get(Bar(source.number, "a"), [])
            if target == targets[0] and not (words and words[0][0] == 1):
                # The repeat opens with a chord held from before it.
                key, held = self._in_force[
                    bisect_left(self.lines, source.number, key=lambda old: old.bar.number)
                ]
                if key and held and held != self._in_force[-1][1]:
                    words = [(1, key), (1, held), *words]
            self.add(line._replace(bar=target, words=words))


def _measure_lines(texts: list[str]) -> list[Line]:
    """The lines of measures, with repeats written out and variant readings left out."""
    analysis, meter, dialect = _Lines(), None, ROMANTEXT
    for number, written in enumerate(texts, 1):
        text = " ".join(written.split())
        with at_line(number):
            if repeat := _REPEAT.fullmatch(text.rstrip(" |:")):
                targets, sources = _bars(*repeat.groups()[:4]), _bars(*repeat.groups()[4:])
                analysis.repeat(Line(number, targets[0], [], meter, dialect), targets, sources)
            elif measure := MEASURE_LINE.match(text):
                rest = text[measure.end() :]
                if not measure[3] and not re.match(r"[-\u2013]\d+var", rest):
                    analysis.add(Line(number, Bar(int(measure[1]), measure[2]), _words(rest), meter, dialect))
            else:
                meter, dialect = _header(text, meter, dialect, started=bool(analysis.lines))
    return [line for line in analysis.lines if line.words or line.bar.ending]


def _header(
    text: str, meter: Meter | None, dialect: Dialect, *, started: bool
) -> tuple[Meter | None, Dialect]:
    tag, colon, value = text.lower().partition(":")
    tag, value = tag.replace(" ", ""), value.strip(" ?")
    if tag == "timesignature":
        match = _METER.fullmatch({"c": "4/4", "common": "4/4", "cut": "2/2", "c|": "2/2"}.get(value, value))
        if not match:
            raise InputError(f"{value[:40]!r} is not a time signature such as 3/4")
        meter = Meter(int(match[2]), int(match[3]), match[1] == "slow")
    elif tag in ("sixthminor", "seventhminor"):
        rule = {"courtesy": "cautionary", "harmonic": "flat" if tag == "sixthminor" else "sharp"}.get(
            value, value
        )
        if rule not in MINOR_RULES:
            raise InputError(f"{value[:40]!r} is none of {', '.join(MINOR_RULES)}")
        dialect = dialect._replace(sixth=rule) if tag == "sixthminor" else dialect._replace(seventh=rule)
    elif tag.startswith(("note", "pedal", "form")):
        pass
    elif re.match(r"\W?m\d", tag) or (
        started and re.match(r"[\w.]", tag) and (not colon or tag[0].isdigit())
    ):
        raise InputError(
            f"{text[:40]!r} is neither a measure such as 'm1 C: I' nor a tag such as 'Note: ...'"
        )
    return meter, dialect


def _bars(first: str, first_ending: str, last: str | None, last_ending: str | None) -> list[Bar]:
    count = int(last or first) - int(first) + 1
    if not 0 < count <= MAX_MEASURES:
        raise InputError(f"m{first}-{last} is not a range of at most {MAX_MEASURES:,} measures")
    bars = [
        Bar(int(first) + step, first_ending if first_ending == last_ending else "") for step in range(count)
    ]
    bars[-1] = Bar(bars[-1].number, last_ending or "")
    bars[0] = Bar(int(first), first_ending)
    return bars


def _words(text: str) -> Words:
    words, beat = [], 1.0
    for word in _WORD.findall(text):
        if match := _BEAT.fullmatch(word):
            beat = exact_beat(float(match[1].replace(",", ".")))
            if match[2]:  # b1.66.5 is halfway through the third that starts at b1.66.
                beat += float(match[2]) / (3 if round(beat * 3, 6) % 1 == 0 else 2)
        elif not word.startswith("?") and word not in ("=", "(", ")"):  # `?(G:` only offers a key.
            words.append((beat, word))
    return words
