"""A MuseScore file (.mscx, or .mscz with one inside) to MusicXML, and so to a Piece.

Its excerpts and linked staves repeat the score, and are not read.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from html import escape
from math import lcm
from pathlib import Path

from lxml import etree

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.formats.musescore import signs
from chordpath.formats.musescore.staves import StaffBar, lines_of, measures_of
from chordpath.formats.musescore.voices import Lines, StaffWriter
from chordpath.formats.musicxml.reader import piece_of
from chordpath.formats.score import Score
from chordpath.formats.xml_files import Element, open_xml, refusing
from chordpath.music.piece import Piece

MAX_REFINEMENT = 3465  # Of a quarter's 64 divisions, for tuplets. Rarer ones are rounded.


def read(path: Path) -> Piece:
    score = Score()
    return piece_of(as_musicxml(path, score), score)


def as_musicxml(path: Path, score: Score | None = None) -> Element:
    """The `score-partwise` element, at concert pitch. `score` is told of the notes that are impossible."""
    music = _open(path)
    parts = music.findall("Part")
    definitions = [staff for part in parts for staff in part.iterfind("Staff")]
    check_size(parts=len(definitions), notes=int(music.xpath("count(Staff/Measure/voice/Chord/Note)")))
    check_size(measures=max((len(measures_of(staff)) for staff in music.iterfind("Staff")), default=0))
    contents = dict(zip(definitions, music.iterfind("Staff"), strict=False))
    copies = _linked_copies(definitions)
    tuplets = music.xpath("Staff/Measure/voice/Tuplet/actualNotes/text()")
    sizes = {int(size) for size in tuplets if re.fullmatch(r"[1-9]\d?", size)}
    divisions = 64 * min(lcm(*sizes), MAX_REFINEMENT)
    shown_at_pitch = cache(lambda: _shows_concert_pitch(music, path))
    listed: list[str] = []
    written: list[str] = []
    layout: list[_Layout] = []
    for part in parts:
        staves = {
            each: contents[each] for each in part.iterfind("Staff") if each in contents and each not in copies
        }
        if staves:
            writers = _writers(part, staves, divisions, shown_at_pitch, score or Score())
            layout = layout or _layout(next(iter(staves.values())), writers[0].bars)
            name = f"P{len(listed) + 1}"
            listed.append(
                f'<score-part id="{name}"><part-name>{escape(_name(part))}</part-name></score-part>'
            )
            measures = _measures(writers, layout, _first_header(part, list(staves), writers), top=not written)
            written.append(f'<part id="{name}">{"".join(measures)}</part>')
    text = f"{_credits(music)}<part-list>{''.join(listed)}</part-list>{''.join(written)}"
    return etree.fromstring(
        f'<score-partwise version="4.0">{text}</score-partwise>', etree.XMLParser(huge_tree=True)
    )


def _open(path: Path) -> Element:
    root = open_xml(path, ".mscx")
    version = root.get("version", "").partition(".")[0]
    if root.tag == "museScore" and version in ("1", "2"):
        raise InputError(f"was saved by MuseScore {version}; open it in MuseScore 3 or 4 and save it again")
    if root.tag != "museScore" or (music := root.find("Score")) is None:
        raise InputError(f"is not a MuseScore score: its root element is <{root.tag}>, with no <Score> in it")
    return music


def _credits(music: Element) -> str:
    tags = {tag.get("name"): (tag.text or "").strip() for tag in music.iterfind("metaTag")}
    printed = music.xpath("Staff[1]/VBox[1]/Text[style='title' or style='Title']/text")
    titles = [tags.get(name, "").removeprefix("Untitled score") for name in ("workTitle", "movementTitle")]
    work, movement = titles if any(titles) else (signs.text_in(next(iter(printed), None)), "")
    text = f"<work><work-title>{escape(work)}</work-title></work>" * bool(work)
    text += f"<movement-title>{escape(movement)}</movement-title>" * bool(movement)
    people = [
        f'<creator type="{role}">{escape(tags[role])}</creator>'
        for role in ("composer", "lyricist")
        if tags.get(role)
    ]
    rights = f"<rights>{escape(tags.get('copyright', ''))}</rights>"
    return f"{text}<identification>{''.join(people)}{rights}</identification>"


def _name(part: Element) -> str:
    names = map(part.find, ("Instrument/longName", "trackName", "Instrument/trackName"))
    return next(filter(None, map(signs.text_in, names)), "")


def _linked_copies(staves: list[Element]) -> set[Element]:
    """Staves that show another's notes, as a tablature may. Links give a staff's number, or lately its id."""
    ids = {staff.findtext("eid"): index for index, staff in enumerate(staves)}
    return {
        staff
        for index, staff in enumerate(staves)
        for link in staff.xpath("linkedTo/text()")
        if ids.get(link, index) != index or (link.isdecimal() and 0 < int(link[:9]) <= index)
    }


def _shows_concert_pitch(music: Element, path: Path) -> bool:
    """MuseScore 4 keeps the style in a file of its own, in the archive or beside the score."""
    if music.find("Style") is None:
        with suppress(InputError, OSError):
            music = open_xml(
                path if path.suffix.lower() == ".mscz" else path.with_name("score_style.mss"), ".mss"
            )
    return music.findtext("Style/concertPitch") == "1"


def _writers(
    part: Element,
    staves: dict[Element, Element],
    divisions: int,
    shown_at_pitch: Callable[[], bool],
    score: Score,
) -> list[StaffWriter]:
    lines: dict[str, Lines] = defaultdict(Lines)
    writers = []
    for number, (definition, staff) in enumerate(staves.items(), 1):
        writers.append(StaffWriter(staff, number, len(staves), divisions, lines, shown_at_pitch, score))
        with refusing(part):
            writers[-1].play(part.find("Instrument"))
        writers[-1].percussion |= definition.find("StaffType[@group='percussion']") is not None
    return writers


def _first_header(part: Element, staves: list[Element], writers: list[StaffWriter]) -> dict[str, str]:
    header = {
        "divisions": f"<divisions>{writers[0].divisions}</divisions>",
        "staves": f"<staves>{len(staves)}</staves>",
    }
    for number, (staff, writer) in enumerate(zip(staves, writers, strict=True), 1):
        own = "@staff=$number or (not(@staff) and $number=1)"
        clef = staff.xpath("string(defaultConcertClef | defaultClef)") or part.xpath(
            f"string(Instrument/*[self::concertClef or self::clef][{own}])", number=number
        )
        header[f"clef{number}"] = signs.clef("PERC" if writer.percussion else clef or "G", number)
        if staff.xpath("cutaway = 1 and (small = 1 or StaffType/small = 1)"):
            header[f"ossia{number}"] = (
                f'<staff-details number="{number}"><staff-type>ossia</staff-type></staff-details>'
            )
    return header


@dataclass
class _Layout:
    """What the first staff says of a bar for all."""

    bar: StaffBar
    number: int
    counted: bool
    opens_movement: bool
    style: str  # Of its bar line.
    ending_starts: str = ""
    ending_stops: str = ""


def _layout(staff: Element, bars: list[StaffBar]) -> list[_Layout]:
    layout: list[_Layout] = []
    by_element, number, opens = {bar.element: bar for bar in bars}, 0, False
    for element in staff:
        if bar := by_element.get(element):
            counted = element.findtext("irregular", "0") == "0"
            with refusing(element):
                number = number * (not opens) + counted + int(element.findtext("noOffset") or 0)
            style = {"end": "light-heavy", "double": "light-light"}.get(
                element.xpath("string(voice/BarLine[last()]/subtype)"), ""
            )
            layout.append(_Layout(bar, number, counted, opens, style))
            opens = False
        # A section break may be on a frame. The one before a coda goes on counting the bars.
        if layout and element.xpath("LayoutBreak[subtype='section' and not(startWithMeasureOne=0)]"):
            opens, layout[-1].style = True, "light-heavy"
    for (first, _), (last, end), volta in lines_of(bars, "Volta"):
        text = volta.findtext("endings") or volta.findtext("beginText") or ""
        last = min(max(last - (end < 0), first), len(bars) - 1)
        numbers = ", ".join(re.findall(r"[1-9]\d?", text)) or "1"
        layout[first].ending_starts = layout[last].ending_stops = numbers
    if layout:
        layout[-1].style = layout[-1].style or "light-heavy"
    return layout


def _measures(
    writers: list[StaffWriter], layout: list[_Layout], header: dict[str, str], *, top: bool
) -> Iterator[str]:
    meter = None
    for index, shared in enumerate(layout):
        measure, staves = shared.bar.element, list[str]()
        if shared.bar.meter != meter or shared.opens_movement or measure.find("voice/TimeSig") is not None:
            meter = shared.bar.meter
            header["time"] = f"<time><beats>{meter[0]}</beats><beat-type>{meter[1]}</beat-type></time>"
        for writer in (writer for writer in writers if index < len(writer.bars)):
            with refusing(writer.bars[index].element):
                staves += writer.bar(index, header)
            staves.append(f"<backup><duration>{writer.cursor}</duration></backup>")
        yield f'<measure number="{shared.number}"' + ' implicit="yes"' * (not shared.counted) + ">"
        yield '<print new-system="yes"/>' * shared.opens_movement
        repeat = '<repeat direction="forward"/>' * (measure.find("startRepeat") is not None)
        ending = shared.ending_starts and f'<ending number="{shared.ending_starts}" type="start"/>'
        yield (repeat or ending) and f'<barline location="left">{ending}{repeat}</barline>'
        if not index:
            header.setdefault("key", "<key><fifths>0</fifths></key>")
        order = "divisions", "key", "time", "staves", "clef", "ossia"
        attributes = "".join(text for name in order for key, text in header.items() if key.startswith(name))
        yield attributes and f"<attributes>{attributes}</attributes>"
        yield from staves[:-1]
        yield from (signs.text_direction(sign, "") for sign in measure.iterchildren("Marker", "Jump") if top)
        repeat = '<repeat direction="backward"/>' * (measure.find("endRepeat") is not None)
        way = "stop" if repeat else "discontinue"
        ending = shared.ending_stops and f'<ending number="{shared.ending_stops}" type="{way}"/>'
        style = "light-heavy" if repeat else shared.style
        style = style and f"<bar-style>{style}</bar-style>"
        yield (style or ending) and f'<barline location="right">{style}{ending}{repeat}</barline>'
        yield "</measure>"
        header = {}
