"""The contents of a MuseScore staff, placed in time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from chordpath.formats.limits import MAX_QUARTERS
from chordpath.formats.score import NOTE_VALUES, Place, dotted, meter_of, written_meter
from chordpath.formats.xml_files import Element, refusing
from chordpath.music.meter import Meter, bar_length
from chordpath.music.piece import EPSILON

OCTAVE_LINES = {"8va": 12, "8vb": -12, "15ma": 24, "15mb": -24, "22ma": 36, "22mb": -36}
_GRACE = re.compile(r"acciaccatura|appoggiatura|grace\d+(after)?")


@dataclass
class Item:
    """A chord, a rest, or a sign that takes no time."""

    element: Element
    onset: float
    length: float = 0.0  # Negative if the file's is impossible.
    fields: dict[str, str] = field(default_factory=dict)  # The text of each child of a chord or rest.
    grace: str = ""
    tuplets: tuple[Element, ...] = ()


@dataclass
class StaffBar:
    element: Element
    length: float
    meter: Meter
    voices: list[list[Item]]


def measures_of(staff: Element) -> list[Element]:
    """Without the multi-measure rests, which are stored beside the measures that they cover."""
    return [measure for measure in staff.iterfind("Measure") if measure.find("multiMeasureRest") is None]


def bars_of(staff: Element) -> list[StaffBar]:
    """A bar under a repeat sign gets the chords that the sign stands for."""
    bars: list[StaffBar] = []
    repeats: dict[int, int] = {}  # The bar that each repeats.
    meter, stretch = (4, 4), 1.0
    for index, measure in enumerate(measures_of(staff)):
        with refusing(measure):
            # A signature at a bar's end only announces the next. One of this staff alone stretches its notes.
            for time in measure.xpath(
                "voice[1]/TimeSig[not(preceding-sibling::Chord | preceding-sibling::Rest)]"
            ):
                stretch = abs(int(time.findtext("stretchN", "1")) / int(time.findtext("stretchD", "1")))
                meter = written_meter([(time.findtext("sigN", ""), time.findtext("sigD", ""))]) or meter
                meter = meter if stretch == 1 else meter_of(bar_length(meter) / stretch)
            length = quarters(measure.get("len")) or bar_length(meter)
            if not 0 < length <= MAX_QUARTERS:
                raise ValueError
            voices = [list(_items(voice, stretch, length)) for voice in measure.findall("voice")[:4]]
            bars.append(StaffBar(measure, length, meter, voices or [[]]))
            for sign in measure.xpath("voice/RepeatMeasure | voice/MeasureRepeat"):
                # The sign for several bars stands in one of them, and each says which of them it is.
                count = min(int(sign.findtext("subtype") or 1), 64)
                first = index + 1 - int(measure.findtext("measureRepeatCount") or 1)
                repeats |= {each: each - count for each in range(max(first, count), first + count)}
    for index, source in sorted(repeats.items()):
        if source < index < len(bars):
            _repeat(bars[source], bars[index])
    return bars


def _repeat(source: StaffBar, bar: StaffBar) -> None:
    signs = [item for voice in bar.voices for item in voice if not item.fields]
    has_symbols = any(item.element.tag == "Harmony" for item in signs)
    kept = ("Chord", "Rest") if has_symbols else ("Chord", "Rest", "Harmony")
    bar.voices = [[item for item in voice if item.element.tag in kept] for voice in source.voices]
    bar.voices[0] = sorted([*signs, *bar.voices[0]], key=lambda item: item.onset)


def _items(voice: Element, stretch: float, bar: float) -> Iterator[Item]:
    cursor, scales = 0.0, [1 / stretch]
    tuplets: list[Element] = []
    after: list[Item] = []  # Grace notes that follow a chord are stored before it.
    for element in voice.iterchildren("*"):
        tag = element.tag
        if tag == "Chord" or tag == "Rest":
            fields = {child.tag: child.text for child in element.iterchildren("*")} or {"": ""}
            grace = next(filter(_GRACE.fullmatch, fields), "")
            longest = bar if tag == "Rest" else MAX_QUARTERS
            length = 0.0 if grace else min(_length(fields) * scales[-1], longest)
            item = Item(element, cursor, length, fields, grace, tuple(tuplets))
            if grace.endswith("after"):
                after.append(item)
                continue
            yield item
            cursor += max(length, 0)
            while after and not grace:
                after[-1].onset = cursor
                yield after.pop()
        elif tag == "location":
            cursor = min(max(cursor + quarters(element.findtext("fractions")), 0.0), bar)
        elif tag == "Tuplet":
            ratio = abs(int(element.findtext("normalNotes")) / int(element.findtext("actualNotes")))
            tuplets, scales = [*tuplets[:15], element], [*scales[:16], scales[-1] * ratio]
        elif tag == "endTuplet":
            tuplets, scales = tuplets[:-1], scales[:-1] or scales
        elif tag == "FretDiagram":
            yield from (Item(harmony, cursor) for harmony in element.iterfind("Harmony"))
        else:
            yield Item(element, cursor)


def _length(fields: dict[str, str]) -> float:
    try:
        if "duration" in fields:  # Of a bar's rest, or of one half of a tremolo.
            return quarters(fields["duration"])
        return dotted(NOTE_VALUES[fields["durationType"]], abs(int(fields.get("dots", 0))))
    except ValueError, TypeError, ArithmeticError, KeyError:
        return -1.0


def quarters(fraction: str | None) -> float:
    above, _, below = (fraction or "0").partition("/")
    return 4 * int(above) / int(below or 1)


def span(spanner: Element, bar: int, onset: float) -> tuple[Place, Place]:
    """Where a line starts and ends. Each of its two ends says how far away the other is."""
    bars, later = (spanner.findtext(f"*/location/{name}") for name in ("measures", "fractions"))
    here, other = (bar, round(onset, 4)), (bar + int(bars or 0), round(onset + quarters(later), 4))
    return (other, here) if spanner.find("next") is None else (here, other)


def lines_of(bars: list[StaffBar], kind: str) -> list[tuple[Place, Place, Element]]:
    """The start, end and description of each octave line (`Ottava`) or ending (`Volta`), in order."""
    found = []
    for index, bar in enumerate(bars):
        for item in (item for voice in bar.voices for item in voice if item.element.tag == "Spanner"):
            if (line := item.element.find(kind)) is not None:
                with refusing(line):
                    start, (last, end) = span(item.element, index, item.onset)
                found.append(((start[0], start[1] - 2 * EPSILON), (last, end - 2 * EPSILON), line))
    return sorted(found, key=lambda line: line[0])
