"""Add an analysis to a MusicXML score as harmony elements.

A numeral is a `function`, which MuseScore has shown since 3.3; it reads the newer `numeral` only from 4.5.
A key change is a harmony of its own, with the key as the text of its `kind`: music21 refuses a whole score in
which a `function` starts with a key.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from math import lcm

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from chordpath.formats.musicxml.document import walk
from chordpath.music.label import Span
from chordpath.music.numeral import numeral
from chordpath.music.piece import EPSILON, Piece

SIGNATURE = "<!--Numerals by chordpath-->"
LIVE_SLACK = 0.2  # Quarter notes by which a played note may have moved when it was written down.
MAX_REFINEMENT = 5040


def as_musicxml(score: Element, piece: Piece, spans: list[Span]) -> bytes:
    """Label `score` in place, in exchange for any labels that an earlier run gave it, and return its file."""
    for earlier in score.xpath("part/measure/harmony[starts-with(@id, 'chordpath-')]"):
        earlier.getparent().remove(earlier)
    if SIGNATURE not in map(str, score.iterchildren(etree.Comment)):
        _insert_before(score[0], etree.Comment(SIGNATURE[4:-3]))
    harmonies = []
    for key, group in groupby(spans, lambda span: span.label.key):
        in_key = [(span.onset, harmony(numeral(span.label))) for span in group]
        name = "b♭" if str(key) == "bb" else key  # MuseScore's font would take the first b for the flat.
        harmonies += [(in_key[0][0], harmony(text=f"{name}:")), *in_key]
    for number, (_, element) in enumerate(harmonies, 1):
        element.set("id", f"chordpath-{number}")
    add_harmonies(score, piece, harmonies)
    return etree.tostring(score.getroottree(), encoding="UTF-8", xml_declaration=True)


def harmony(function: str = "", *, text: str = "") -> Element:
    element = etree.Element("harmony", placement="below")
    etree.SubElement(element, "function").text = function
    etree.SubElement(element, "kind", text=text).text = "none"
    return element


def timed_notes(score: Element, piece: Piece) -> Iterator[tuple[Element, float]]:
    """Every note and rest but the grace notes, with its onset in the piece."""
    for part in score.iterfind("part"):
        for start, (_, events, _) in zip(piece.measures["onset"].tolist(), walk(part), strict=False):
            yield from ((note, start + at) for tag, note, at, length, _ in events if tag == "note" and length)


def add_harmonies(score: Element, piece: Piece, harmonies: list[tuple[float, Element]]) -> None:
    """Put each harmony under the lowest pitched staff: at a note if one starts then, else offset from one."""
    part = max(
        reversed(score.findall("part")),
        key=lambda part: (len(part.findall("measure")), part.find("measure/note/pitch") is not None),
    )
    staves = part.findtext("measure/attributes/staves", "1").strip()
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
            if staves != "1":
                etree.SubElement(element, "staff").text = staves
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
