"""Lines of engraved music, by verovio."""

import re
from collections.abc import Iterator
from math import ceil

import numpy as np
import verovio
from lxml import etree

from chordpath.formats.musicxml.harmonies import add_harmonies, harmony, timed_notes
from chordpath.music.label import Span
from chordpath.music.piece import EPSILON, Piece
from chordpath.viewer.line import WIDTH, Line, room_for

SVG = "{http://www.w3.org/2000/svg}"
PAGE, MARGIN = 2700, 60  # In verovio's units. Its drawing has ten points to each.
SCALE = WIDTH / (10 * PAGE)
LETTER = 202 * SCALE  # The width of an "n" in a chord symbol.
OPTIONS = {
    "pageWidth": PAGE,
    "pageHeight": 60000,
    "pageMarginLeft": MARGIN,
    "pageMarginRight": 20,
    "pageMarginTop": 10,
    "pageMarginBottom": 8,
    "systemMaxPerPage": 1,
    "adjustPageHeight": True,
    "header": "none",
    "footer": "none",
    "expandNever": True,
    "svgViewBox": True,
    "svgFormatRaw": True,
    "svgRemoveXlink": True,
    "minLastJustification": 0.6,
    "xmlIdSeed": 1,
}


def score_lines(score: etree._Element, piece: Piece, spans: list[Span]) -> tuple[list[Line], str]:
    """The lines, none if verovio cannot load the score, and the glyphs that they share. Changes `score`."""
    onsets = {}
    for number, (note, onset) in enumerate(timed_notes(score, piece)):
        note.set("id", f"note{number}")
        onsets[f"note{number}"] = onset
    for index, measure in enumerate(score.findall("part")[0].iterfind("measure")):
        measure.set("id", f"measure{index}")
    etree.strip_elements(score, "harmony", "print", "multiple-rest", with_tail=False)
    # Hidden chord symbols of the labels' widths make verovio spread the notes far enough apart.
    spacers = [(span.onset, harmony(text="n" * ceil(room_for(span) / LETTER - 0.5))) for span in spans]
    add_harmonies(score, piece, spacers)

    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.setOptions(OPTIONS)
    toolkit.setInputFrom("musicxml")
    loaded = toolkit.loadData(etree.tostring(score, encoding="unicode"))
    lines: list[Line] = []
    shared: dict[str, str] = {}
    for page in range(1, toolkit.getPageCount() + 1 if loaded else 0):
        svg = etree.fromstring(toolkit.renderToSVG(page).encode())
        if places := dict(_places(svg, piece, onsets)):
            times = sorted(places)
            xs = (np.maximum.accumulate([places[time] for time in times]) + 10 * MARGIN) * SCALE
            lines.append(Line(_stripped(svg, shared), times, xs.round(1).tolist()))
    return lines, "".join(shared.values())


def _places(svg: etree._Element, piece: Piece, onsets: dict[str, float]) -> Iterator[tuple[float, float]]:
    """Times with their x: each measure's edges, then its notes, which overrule the edges."""
    for measure in svg.iterfind(f".//{SVG}g[@class='measure']"):
        name, staff_line = measure.get("id"), measure.find(f"{SVG}g[@class='staff']/{SVG}path")
        if staff_line is None or not name.startswith("measure") or int(name[7:]) >= len(piece.measures):
            continue
        start, length = piece.measures[["onset", "duration"]][int(name[7:])].tolist()
        left, _, right, _ = _numbers(staff_line.get("d"))
        yield from [(round(start, 4), left + 100), (round(start + length, 4), right)]
        notes = [
            (round(onsets[note.get("id")], 4), _numbers(glyph.get("transform"))[0])
            for note in measure.iterfind(f".//{SVG}g[@class]")
            if note.get("id") in onsets and note.get("class") in ("note", "rest")
            if (glyph := note.find(f".//{SVG}use")) is not None
        ]
        yield from sorted((note for note in notes if note[0] < start + length - EPSILON), reverse=True)


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?[\d.]+", text)]


def _stripped(svg: etree._Element, shared: dict[str, str]) -> str:
    """A page without its spacers and ids. Its glyphs and fonts move to `shared`."""
    for glyph in svg.iterfind(f"{SVG}defs/*"):
        shared[glyph.get("id")] = etree.tostring(glyph, encoding="unicode")
    for style in svg.iterfind(f".//{SVG}style"):
        if "@font-face" in (style.text or ""):
            shared[style.text] = etree.tostring(style, encoding="unicode")
    etree.strip_elements(svg, f"{SVG}defs", f"{SVG}style", f"{SVG}desc")
    for spacer in svg.findall(f".//{SVG}g[@class='harm']"):
        spacer.getparent().remove(spacer)
    etree.strip_attributes(svg, "id")
    svg.set("class", "score")
    return etree.tostring(svg, encoding="unicode")
