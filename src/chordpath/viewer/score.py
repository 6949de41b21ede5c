"""Lines of engraved music, by verovio."""

import re
from importlib.resources import files
from math import ceil

import numpy as np
import verovio
from lxml import etree

from chordpath.formats.musicxml.harmonies import add_harmonies, harmony, timed_notes
from chordpath.music.piece import EPSILON, Piece
from chordpath.viewer.line import WIDTH, Line
from chordpath.viewer.long_bars import cut_long_bars

SVG = "{http://www.w3.org/2000/svg}"
PAGE, MARGIN = 2700, 60  # In verovio's units. Its drawing has ten points to each.
SCALE = WIDTH / (10 * PAGE)
LETTER = 202 * SCALE  # The width of an "n" in a chord symbol.
SIGNS = etree.XPath("//s:g[@class='clef' or @class='keySig']//s:use", namespaces={"s": SVG[1:-1]})
OPTIONS = {
    "pageWidth": PAGE,
    "pageHeight": 60000,
    "pageMarginLeft": MARGIN,
    "pageMarginRight": 50,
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


def score_lines(
    score: etree._Element, piece: Piece, rooms: list[tuple[float, float]]
) -> tuple[list[Line], str]:
    """The lines, none if verovio cannot load the score, and the glyphs that they share. Changes `score`.

    `rooms` holds the onset of each label and the width to leave for it.
    """
    etree.strip_elements(score, "harmony", "print", "multiple-rest", with_tail=False)
    etree.strip_attributes(score, "color")  # Black would stay black on a dark page.
    piece = cut_long_bars(score, piece)
    onsets = {}
    for number, (note, onset) in enumerate(timed_notes(score, piece)):
        note.set("id", f"note{number}")
        onsets[f"note{number}"] = onset
    for index, measure in enumerate(score.findall("part")[0].iterfind("measure")):
        measure.set("id", f"measure{index}")
        if index and index in piece.movements:
            measure.insert(0, etree.Element("print", {"new-system": "yes"}))
    # Hidden chord symbols of the labels' widths make verovio spread the notes far enough apart.
    add_harmonies(
        score, piece, [(onset, harmony(text="n" * ceil(room / LETTER - 0.5))) for onset, room in rooms]
    )

    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit(False)
    toolkit.setResourcePath(str(files("verovio") / "data"))  # Its default is set for one thread only.
    toolkit.setOptions(OPTIONS | ({"breaks": "smart", "breaksSmartSb": 0} if piece.movements[1:] else {}))
    toolkit.setInputFrom("musicxml")
    loaded = toolkit.loadData(etree.tostring(score, encoding="unicode"))
    lines: list[Line] = []
    shared: dict[str, str] = {}
    for page in range(1, toolkit.getPageCount() + 1 if loaded else 0):
        svg = etree.fromstring(toolkit.renderToSVG(page).encode())
        if line := _line(svg, piece, onsets):
            lines.append(line._replace(svg=_stripped(svg, shared)))
    return lines, "".join(shared.values())


def _line(svg: etree._Element, piece: Piece, onsets: dict[str, float]) -> Line | None:
    """Where each time is drawn: at its measure's edges, and at its notes, which overrule the edges."""
    places: dict[float, float] = {}
    barlines = []
    for measure in svg.iterfind(f".//{SVG}g[@class='measure']"):
        name, staff_line = measure.get("id"), measure.find(f"{SVG}g[@class='staff']/{SVG}path")
        if staff_line is None or not name.startswith("measure") or int(name[7:]) >= len(piece.measures):
            continue
        start, length = piece.measures[["onset", "duration"]][int(name[7:])].tolist()
        left, _, right, _ = map(_scaled, _numbers(staff_line.get("d")))
        barlines.append((round(start, 4), left))
        places |= {round(start, 4): left + 4, round(start + length, 4): right}
        notes = [
            (round(onsets[note.get("id")], 4), _left(glyph))
            for note in measure.iterfind(f".//{SVG}g[@class]")
            if note.get("id") in onsets and note.get("class") in ("note", "rest")
            if (glyph := note.find(f".//{SVG}use")) is not None
        ]
        places.update(sorted((note for note in notes if note[0] < start + length - EPSILON), reverse=True))
    if not places:
        return None
    times = sorted(places)
    xs = np.maximum.accumulate([places[time] for time in times]).tolist()
    signs = [(_left(glyph), 20 if glyph.getparent().get("class") == "clef" else 8) for glyph in SIGNS(svg)]
    opening = max((x + width for x, width in signs if x < xs[0]), default=barlines[0][1])
    clefs = barlines[0][1] + 1, opening, min((x for x, _ in signs if x > xs[0]), default=WIDTH)
    height = round(_numbers(svg.get("viewBox"))[3] * WIDTH / PAGE, 1)
    return Line("", height, times, xs, barlines[1:], clefs)


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?[\d.]+", text)]


def _scaled(x: float) -> float:
    return round((x + 10 * MARGIN) * SCALE, 1)


def _left(glyph: etree._Element) -> float:
    return _scaled(_numbers(glyph.get("transform") or glyph.get("x"))[0])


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
    etree.strip_attributes(svg, "id", "color")
    svg.set("class", "score")
    return etree.tostring(svg, encoding="unicode")
