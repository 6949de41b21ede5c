"""Open a MusicXML document, and walk its measures with the time cursor."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from chordpath.files import InputError
from chordpath.formats.limits import MAX_QUARTERS
from chordpath.formats.score import NOTE_VALUES, dotted
from chordpath.formats.xml_files import open_xml

_DRIFT = 0.04  # How far a run of rounded tuplets may leave the cursor from its true place.

# One pass over just these tags, filtered inside lxml, is several times faster than a search in each note.
_SIGNS = ("attributes", "harmony", "figured-bass", "sound", "metronome", "ending", "barline")
_EVENTS = frozenset(("note", "backup", "forward", *_SIGNS))
_OF_PITCH = ("step", "alter", "octave", "notehead", "harmonic", "cue")
_FIELDS = (*_OF_PITCH, "duration", "chord", "grace", "tie", "tied", "divisions", "actual-notes")

# Tag, element, onset in the measure and duration in quarter notes, and the text of the `_FIELDS` inside it.
# One whose duration is impossible takes no time, and has the field `impossible`.
type Event = tuple[str, Element, float, float, dict[str, str]]


class WalkedMeasure(NamedTuple):
    element: Element
    events: list[Event]  # In document order. The onset of a backup or forward is the cursor before it.
    divisions: float  # In force at the measure's end.


def open_score(path: Path, *, verbatim: bool = False) -> Element:
    """The `score-partwise` element of a plain or compressed file. A timewise score is turned partwise."""
    root = open_xml(path, ".xml", ".musicxml", verbatim=verbatim)
    if root.tag == "score-timewise":
        _turn_partwise(root)
    if root.tag != "score-partwise":
        raise InputError(f"is not a MusicXML score: its root element is <{etree.QName(root).localname}>")
    return root


def _turn_partwise(root: Element) -> None:
    root.tag = "score-partwise"
    parts: dict[str, Element] = {}
    for measure in root.findall("measure"):
        root.remove(measure)
        for share in measure.findall("part"):
            name = share.get("id", "")
            if name not in parts:
                parts[name] = etree.SubElement(root, "part", id=name)
            etree.SubElement(parts[name], "measure", measure.attrib).extend(share)


def walk(part: Element) -> Iterator[WalkedMeasure]:
    """The measures of a part. The n-th is `Piece.measures[n]`, whatever its printed number."""
    divisions = 1.0
    for measure, found in _grouped(part):
        events: list[Event] = []
        cursor = onset = 0.0
        rounded = False
        for tag, element, fields in found:
            if "divisions" in fields:
                divisions = _divisions(element, fields["divisions"])
            try:
                duration = float(fields.get("duration") or 0) / divisions
                if not 0 <= duration <= MAX_QUARTERS:
                    raise ValueError
                if "actual-notes" in fields:
                    notated = _tuplet_length(element, fields["actual-notes"])
                    if 1e-9 < abs(notated - duration) < min(1 / divisions, notated / 4):
                        duration, rounded = notated, True
            except ValueError, TypeError, ArithmeticError:
                duration, fields["impossible"] = 0.0, ""
            if tag == "note":
                if "grace" in fields:
                    duration = 0.0
                if "chord" not in fields:
                    onset = cursor
                    cursor += duration
                events.append((tag, element, onset, duration, fields))
            else:
                events.append((tag, element, cursor, duration, fields))
                if tag == "forward":
                    cursor += duration
                elif tag == "backup":
                    cursor = max(cursor - duration, 0.0)
                if rounded and tag in ("forward", "backup") and abs(cursor - round(cursor * 4) / 4) < _DRIFT:
                    cursor = round(cursor * 4) / 4
        yield WalkedMeasure(measure, events, divisions)


def _divisions(attributes: Element, text: str) -> float:
    with suppress(ValueError, TypeError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise InputError(f"line {attributes.sourceline}: <divisions> has an unusable value")


def _tuplet_length(note: Element, actual: str) -> float:
    """The notated length. Exporters round a tuplet to whole divisions, and the errors add up."""
    value, dots = 0.0, 0
    for child in note:
        tag = child.tag
        if tag == "type":
            value = NOTE_VALUES.get(child.text, 0.0)
        elif tag == "dot":
            dots += 1
        elif tag == "time-modification" and len(child) > 1:
            with suppress(ValueError, TypeError, ArithmeticError):
                return dotted(value, dots) * int(child[1].text) / int(actual)
    return 0.0


def _grouped(part: Element) -> Iterator[tuple[Element, list[tuple[str, Element, dict[str, str]]]]]:
    """Each measure with its events and their fields. `tie` starts a tie, and `tie-stop` ends one."""
    measure = None
    found: list[tuple[str, Element, dict[str, str]]] = []
    fields: dict[str, str] = {}
    for element in part.iter("measure", *_EVENTS, *_FIELDS):
        tag = element.tag
        if tag in _EVENTS:
            fields = {}
            found.append((tag, element, fields))
        elif tag == "measure":
            if measure is not None:
                yield measure, found
            measure, found = element, []
        elif tag != "tie" and tag != "tied":
            fields[tag] = element.text
        elif element.get("type") in ("start", "continue"):
            fields["tie"] = "start"
        else:
            fields["tie-stop"] = "stop"
    if measure is not None:
        yield measure, found
