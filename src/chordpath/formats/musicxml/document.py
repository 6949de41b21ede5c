"""Open a MusicXML document safely, and walk its measures with the time cursor."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from chordpath.files import InputError
from chordpath.formats.limits import bounded, read_bytes
from chordpath.formats.score import dotted

MAX_MEGABYTES = 200
MAX_TAGS = 10_000_000
_NOTE_NAMES = (
    "long",
    "breve",
    "whole",
    "half",
    "quarter",
    "eighth",
    "16th",
    "32nd",
    "64th",
    "128th",
    "256th",
)
NOTE_VALUES = {name: 16 / 2**halvings for halvings, name in enumerate(_NOTE_NAMES)}
_DRIFT = 0.04  # How far a run of rounded tuplets may leave the cursor from its true place.

# One pass over just these tags, filtered inside lxml, is several times faster than a search in each note.
_EVENTS = frozenset(
    ("note", "backup", "forward", "attributes", "harmony", "figured-bass", "sound", "metronome", "ending")
)
_FIELDS = (
    "step",
    "alter",
    "octave",
    "duration",
    "chord",
    "grace",
    "cue",
    "tie",
    "tied",
    "divisions",
    "actual-notes",
)

# Tag, element, onset in the measure and duration in quarter notes, and the text of the `_FIELDS` inside it.
Event = tuple[str, Element, float, float, dict[str, str]]


class WalkedMeasure(NamedTuple):
    element: Element
    events: list[Event]  # In document order. The onset of a backup or forward is the cursor before it.
    divisions: float  # In force at the measure's end.


def parse_xml(data: bytes, *, verbatim: bool = False) -> Element:
    """Parse without reading a DTD or expanding an entity. `verbatim` keeps white space and comments."""
    if len(data) > 3 * MAX_TAGS and data.count(b"<") > MAX_TAGS:
        raise InputError(f"has more than {MAX_TAGS:,} XML tags")
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_blank_text=not verbatim,
        remove_comments=not verbatim,
    )
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"is cut short or is not well-formed XML: {' '.join(error.msg.split())}") from error
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError("declares XML entities, which are never expanded")
    return root


def open_score(path: Path, *, verbatim: bool = False) -> Element:
    """The `score-partwise` element of a plain or compressed file. A timewise score is turned partwise."""
    data = read_bytes(path, MAX_MEGABYTES)
    root = parse_xml(_unpacked(data) if data.startswith(b"PK") else data, verbatim=verbatim)
    if root.tag == "score-timewise":
        _turn_partwise(root)
    if root.tag != "score-partwise":
        raise InputError(f"is not a MusicXML score: its root element is <{etree.QName(root).localname}>")
    return root


def _unpacked(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            listed = archive.namelist()
            names = [name for name in listed if name.lower().endswith((".xml", ".musicxml"))]
            if "META-INF/container.xml" in listed:
                container = parse_xml(bounded(archive.open("META-INF/container.xml"), 1))
                names = [entry.get("full-path") for entry in container.iter("{*}rootfile")] + names
            for name in names:
                if name in listed and not name.startswith(("META-INF/", "__MACOSX/")):
                    return bounded(archive.open(name), MAX_MEGABYTES)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"is cut short or is not a readable archive: {error}") from error
    raise InputError("is an archive with no MusicXML score in it")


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
            try:
                if "divisions" in fields:
                    divisions = float(fields["divisions"])
                duration = float(fields.get("duration") or 0) / divisions
                if not 0 <= duration < math.inf:
                    raise ValueError
                if "actual-notes" in fields:
                    notated = _tuplet_length(element, int(fields["actual-notes"]))
                    if 1e-9 < abs(notated - duration) < min(1 / divisions, notated / 4):
                        duration, rounded = notated, True
            except (ValueError, TypeError, ArithmeticError) as error:
                raise InputError(f"line {element.sourceline}: unusable duration or divisions") from error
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


def _tuplet_length(note: Element, actual: int) -> float:
    """The notated length. Exporters round a tuplet to whole divisions, and the errors add up."""
    value, dots = 0.0, 0
    for child in note:
        tag = child.tag
        if tag == "type":
            value = NOTE_VALUES.get(child.text, 0.0)
        elif tag == "dot":
            dots += 1
        elif tag == "time-modification" and len(child) > 1:
            return dotted(value, dots) * int(child[1].text) / actual
    return 0.0


def _grouped(part: Element) -> Iterator[tuple[Element, list[tuple[str, Element, dict[str, str]]]]]:
    """Each measure with its events and their fields. The field `tie` is there only if a tie starts."""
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
    if measure is not None:
        yield measure, found
