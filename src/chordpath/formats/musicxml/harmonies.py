"""Add an analysis to a MusicXML score: numerals under its lowest staff, cadences, and chord symbols on top.

No one spelling of a numeral reaches every program, so its `harmony` has two chords. music21 takes the first:
a `function`, without the key, which it would refuse. MuseScore takes the last, and up to 3.2 only the text of
its `kind`: that holds the numeral with its key, since MuseScore 4 may drop a second harmony on one beat.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import lcm

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from chordpath.formats.labels.analysis_table import by_movement, ending_text
from chordpath.formats.musicxml.document import walk
from chordpath.formats.musicxml.symbols import KINDS, harmony_of
from chordpath.music.label import Span
from chordpath.music.numeral import numeral, symbol
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.symbols import parse_symbol

SIGNATURE = "<!--Numerals by chordpath-->"
OURS = "chordpath"  # A comment that marks an element, for `id` came only with MusicXML 3.1.
LIVE_SLACK = 0.2  # Quarter notes by which a played note may have moved when it was written down.
MAX_REFINEMENT = 5040


def as_musicxml(score: Element, piece: Piece, spans: list[Span], style: str, *, symbols: bool) -> bytes:
    """Label `score` in place, in exchange for any labels that an earlier run gave it, and return its file.

    With `symbols` it gets chord symbols too, unless it has its own.
    """
    for earlier in score.xpath(f"part/measure/*[comment() = '{OURS}' or starts-with(@id, '{OURS}-')]"):
        earlier.getparent().remove(earlier)
    for blank in score.xpath("credit[not(credit-words | credit-image | credit-symbol)]"):
        score.remove(blank)  # MuseScore has exported these, which the schema forbids.
    if SIGNATURE not in map(str, score.iterchildren(etree.Comment)):
        _insert_before(score[0], etree.Comment(SIGNATURE[4:-3]))
    labels = [pair for each in by_movement(piece, spans).values() for pair in _labels(each, style == "pop")]
    for _, element in labels:
        element.insert(0, etree.Comment(OURS))
    add_harmonies(score, piece, labels)
    if symbols and score.find("part/measure/harmony/root") is None:
        add_harmonies(score, piece, list(_symbols(spans)), above=True)
    return etree.tostring(score.getroottree(), encoding="UTF-8", xml_declaration=True)


def harmony(function: str = "", *, text: str = "", kind: str = "none") -> Element:
    element = etree.Element("harmony", placement="below")
    etree.SubElement(element, "function").text = function
    etree.SubElement(element, "kind", text=text).text = kind
    return element


def _labels(spans: list[Span], pop: bool) -> Iterator[tuple[float, Element]]:
    key = None
    for span in spans:
        label = span.label
        name = "b♭" if str(label.key) == "bb" else label.key  # MuseScore's font takes the first b for a flat.
        element = harmony(numeral(label), kind=KINDS[label.quality])
        element.extend(harmony(text=f"{name}: " * (label.key != key) + numeral(label, pop), kind="other"))
        yield span.onset, element
        if text := ending_text(span):
            direction = etree.Element("direction", placement="below")
            etree.SubElement(etree.SubElement(direction, "direction-type"), "words").text = text
            yield span.onset, direction
        key = label.key


def _symbols(spans: list[Span]) -> Iterator[tuple[float, Element]]:
    before = None
    for span in spans:
        if (chord := parse_symbol(symbol(span.label, span.added))) and chord != before:
            yield span.onset, harmony_of(chord)
        before = chord


def timed_notes(score: Element, piece: Piece) -> Iterator[tuple[Element, float]]:
    """Every note and rest but the grace notes, with its onset in the piece."""
    for part in score.iterfind("part"):
        for start, (_, events, _) in zip(piece.measures["onset"].tolist(), walk(part), strict=False):
            yield from ((note, start + at) for tag, note, at, length, _ in events if tag == "note" and length)


def add_harmonies(
    score: Element, piece: Piece, harmonies: list[tuple[float, Element]], *, above: bool = False
) -> None:
    """Put each harmony or direction under the lowest pitched staff, or `above` the highest.

    It stands at a note if one starts then, and is else offset from one.
    """
    part = max(
        score.findall("part")[:: 1 if above else -1],
        key=lambda part: (len(part.findall("measure")), part.find("measure/note/pitch") is not None),
    )
    staff = "1" if above else part.findtext("measure/attributes/staves", "1").strip()
    indices, _ = piece.locate(np.array([onset for onset, _ in harmonies]))
    by_measure: dict[int, list[tuple[float, Element]]] = {}
    for index, (onset, element) in zip(indices.tolist(), harmonies, strict=True):
        by_measure.setdefault(index, []).append((onset - piece.measures["onset"][index], element))

    slack = LIVE_SLACK if piece.live else EPSILON
    offsets = []
    for index, (measure, events, divisions) in enumerate(walk(part)):
        notes = [(at, note) for tag, note, at, _, fields in events if tag == "note" and "chord" not in fields]
        for time, element in by_measure.get(index, ()):
            at, anchor = min(notes, key=lambda note: abs(note[0] - time), default=(np.inf, None))
            if abs(at - time) > slack:
                before = (note for note in notes if note[0] < time)
                at, anchor = max(before, key=lambda note: note[0], default=(0.0, None))
                offsets.append((etree.SubElement(element, "offset"), (time - at) * divisions))
            if staff != "1":
                etree.SubElement(element, "staff").text = staff
            if anchor is None:
                anchor = next(measure.iterchildren("note", "forward"), None)
            measure.append(element) if anchor is None else _insert_before(anchor, element)

    factor = 1 if piece.live else _refine(part, [offset for _, offset in offsets])
    for element, offset in offsets:
        element.text = str(round(offset * factor))


def _insert_before(sibling: Element, element: Element) -> None:
    previous = sibling.getprevious()
    element.tail = sibling.getparent().text if previous is None else previous.tail  # Keep the indentation.
    sibling.addprevious(element)


def _refine(part: Element, offsets: list[float]) -> int:
    """Multiply the part's divisions until the offsets are whole numbers, which is all that editors read."""
    factor = min(
        lcm(*(Fraction(offset).limit_denominator(1024).denominator for offset in offsets)), MAX_REFINEMENT
    )
    for element in part.iter("divisions", "duration", "offset") if factor > 1 else ():
        if element.text:
            element.text = f"{float(element.text) * factor:.12g}"
    return factor
