"""The length of each note, chord, rest and repeat sign in an MEI layer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import groupby

from chordpath.formats.mei.document import ID, target
from chordpath.formats.score import dotted
from chordpath.formats.xml_files import Element
from chordpath.music.piece import EPSILON

SHORTEST = 0.125
_LONG_VALUES = {"maxima": 32.0, "long": 16.0, "breve": 8.0}


@dataclass
class Event:
    element: Element
    length: float  # In quarter notes. Negative if the file's is impossible.
    in_tuplet: bool = False
    is_guess: bool = False  # A space that has no value, and takes what the bar has left.


@dataclass
class Layer:
    """What carries on from bar to bar in one layer."""

    spans: dict[str, Element]  # The tupletSpan elements, by their start.
    defaults: dict[str, str]
    open_spans: list[Element] = field(default_factory=list)

    def events(self, layer: Element, bar: float, beat: float) -> list[Event]:
        """`bar` and `beat` are their lengths by the meter."""
        events, value = [], self.defaults.get("dur.default", "")
        for element, scale, in_tuplet in _walk(layer, 1.0, False):
            event = Event(element, 0.0, in_tuplet)
            timed = element if "dur" in element.attrib else next(element.iterfind("note[@dur]"), element)
            own = timed.get("dur")
            if element.tag == "halfmRpt":
                event.length = bar / 2
            elif element.tag == "beatRpt":
                event.length = beat * float(element.get("beatdef") or element.get("beatDef") or 1)
            elif element.tag == "space" and not own and "dur.default" not in self.defaults:
                # Under a beam it stands for a note like those beside it.
                like = element.xpath("parent::beam/*[@dur and not(@grace)][1]")
                event.is_guess = not like
                event.length = scale * _length(like[0], like[0].get("dur"), {}) if like else 0.0
            elif _takes_time(element, timed):
                value = own or value or "4"  # Without a value, it has that of the event before it.
                event.length = scale * _length(timed, value, self.defaults)
            events.append(event)
        self._apply_spans(events)
        _apply_marks(events)
        _find_triplets(events, bar)
        return events

    def _apply_spans(self, events: list[Event]) -> None:
        for event in events if self.spans else ():
            ids = [holder.get(ID) for holder in event.element.iter()]
            # A span may restate a tuplet element.
            self.open_spans += [
                self.spans[name] for name in ids if name in self.spans and not event.in_tuplet
            ]
            for span in self.open_spans:
                event.length, event.in_tuplet = event.length * _ratio(span), True
            self.open_spans = [span for span in self.open_spans if target(span, "endid") not in ids][:8]


def total(events: list[Event]) -> float:
    return sum(max(event.length, 0) for event in events)


def share_out(events: list[Event], bar: float) -> None:
    """Give the spaces that have no value what their layer lacks of the bar, in equal note values."""
    spaces = [event for event in events if event.is_guess]
    if spaces and (left := bar - total(events)) > EPSILON:
        for space in spaces:
            space.length = left / len(spaces) // SHORTEST * SHORTEST
        spaces[0].length += left - total(spaces)


def _takes_time(element: Element, timed: Element) -> bool:
    """Hidden notes without a value spell out an ornament."""
    is_hidden = element.get("visible") == "false" and "dur" not in timed.attrib
    return not (element.tag in ("keySig", "clef") or element.get("grace") or timed.get("grace") or is_hidden)


def _find_triplets(events: list[Event], bar: float) -> None:
    """After the first few, triplets go unmarked. Beams of three are such if the bar then adds up."""
    if (excess := total(events) - bar) > EPSILON:
        beams = groupby((each for each in events if each.length > 0), lambda each: each.element.getparent())
        groups = [list(group) for parent, group in beams if parent.tag == "beam"]
        triplets = [
            each
            for group in groups
            if len(group) % 3 == 0 and len({each.length for each in group}) == 1 and not group[0].in_tuplet
            for each in group
        ]
        for each in triplets if abs(total(triplets) / 3 - excess) < EPSILON else ():
            each.length *= 2 / 3


def _walk(parent: Element, scale: float, in_tuplet: bool) -> Iterator[tuple[Element, float, bool]]:
    """What is inside beams, tuplets and the like, with the factor that they put on its length."""
    for child in parent:
        if child.tag in ("note", "chord", "rest", "space", "halfmRpt", "beatRpt", "keySig", "clef"):
            yield child, scale, in_tuplet or "num" in child.attrib
        elif child.tag == "tuplet":
            yield from _walk(child, scale * _ratio(child), True)
        else:
            yield from _walk(child, scale * {"graceGrp": 0, "fTrem": 0.5}.get(child.tag, 1), in_tuplet)


def _length(timed: Element, value: str, defaults: dict[str, str]) -> float:
    try:
        dots = int(timed.get("dots") or len(timed.findall("dot")))
        length = sum(dotted(_LONG_VALUES.get(each) or 4 / int(each), dots) for each in value.split())
        count, base = (timed.get(name) or defaults.get(f"{name}.default") for name in ("num", "numbase"))
        return length * int(base) / int(count) if count and base else length
    except ValueError, ArithmeticError:
        return -1.0


def _ratio(tuplet: Element) -> float:
    count, base = int(tuplet.get("num", 3)), int(tuplet.get("numbase", 0))
    # Some converters write a note value for the base, as in 3 against 8.
    return abs((base if 0 < base <= 2 * count else _usual_base(count)) / count)


def _usual_base(count: int) -> int:
    """Three in the time of two, five to seven in that of four, and two or four in that of three."""
    return 1 << (count - 1).bit_length() - 1 if count & (count - 1) else 3 if count <= 4 else 3 * count // 4


def _apply_marks(events: list[Event]) -> None:
    """`tuplet="i1"`, `m1` and `t1` mark a tuplet without its ratio, which then follows from its length."""
    groups: list[list[Event]] = [[]]
    for event in (event for event in events if event.length > 0):
        marks = "".join(holder.get("tuplet", "") for holder in event.element.iter()) * (not event.in_tuplet)
        if groups[-1] and (not marks or "i1" in marks):
            groups.append([])
        groups[-1] += [event] * bool(marks)
        if "t1" in marks:
            groups.append([])
    for group in (group for group in groups if len(group) > 1):
        units = Fraction(total(group)).limit_denominator(1024).numerator or 1
        odd = units // (units & -units)
        count = 3 if odd % 3 == 0 and len(group) != 9 else odd if odd > 1 else len(group)
        for event in group:
            event.length, event.in_tuplet = event.length * _usual_base(count) / count, True
