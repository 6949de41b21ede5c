"""MuseScore's clefs, words, chord symbols and other signs, as the text of MusicXML elements."""

import re
from collections.abc import Iterator
from html import escape

from lxml import etree

from chordpath.files import InputError
from chordpath.formats.musicxml.symbols import harmony_of
from chordpath.formats.score import is_meant_as_symbol
from chordpath.formats.xml_files import Element
from chordpath.music.pitch import pitch_name
from chordpath.music.symbols import parse_symbol

TPC_OF_C = 14  # MuseScore's tonal pitch classes are spellings counted from F double flat, which is -1.
WORDS = ("StaffText", "SystemText", "Expression", "PlayTechAnnotation", "Tempo", "Marker", "Jump")
_SYMBOLS = {"accidentalFlat": "♭", "accidentalSharp": "♯", "metNoteQuarterUp": "♩", "metNote8thUp": "♪"} | {
    "metNoteHalfUp": "𝅗𝅥", "metAugmentationDot": ".", "segno": "𝄋", "coda": "𝄌",
}  # fmt: skip
_ARTICULATIONS = {"Staccatissimo": "staccatissimo", "Staccato": "staccato", "Accent": "accent"} | {
    "Tenuto": "tenuto", "Marcato": "strong-accent",
}  # fmt: skip
_ORNAMENTS = {"Trill": "trill-mark", "Turn": "turn", "Mordent": "mordent", "ShortTrill": "inverted-mordent"}


def text_in(element: Element | None) -> str:
    """Without its formatting, and with characters for its musical symbols."""
    pieces = [] if element is None else element.xpath(".//text()")
    return "".join(
        _SYMBOLS.get(text, "") if text.is_text and text.getparent().tag == "sym" else text for text in pieces
    )


def clef(name: str, staff: int) -> str:
    """Of `G`, `F8vb`, `C3` or `PERC`. A tablature becomes a guitar's staff."""
    if name.startswith("PERC"):
        return f'<clef number="{staff}"><sign>percussion</sign></clef>'
    parts = re.match(r"([GFC])([1-5](?!5))?(?:(8v|15m)([ab]))?", name) or re.match("(G)()(8v)(b)", "G8vb")
    sign, line, size, way = parts.groups("") if parts else ()
    octaves = {"8v": 1, "15m": 2, "": 0}[size] * (-1 if way == "b" else 1)
    change = f"<clef-octave-change>{octaves}</clef-octave-change>" * bool(octaves)
    line = line or {"G": "2", "F": "4", "C": "3"}[sign]
    return f'<clef number="{staff}"><sign>{sign}</sign><line>{line}</line>{change}</clef>'


def direction(content: str, place: str, *, below: bool = False) -> str:
    """`place` is its offset and staff."""
    side = "below" if below else "above"
    return f'<direction placement="{side}"><direction-type>{content}</direction-type>{place}</direction>'


def text_direction(element: Element, place: str, *, sung: bool = False) -> str:
    """Words, a tempo, a rehearsal mark or a dynamic; nothing for any other sign."""
    tag = element.tag
    tempo = abs(60 * float(element.findtext("tempo") or 0)) if tag == "Tempo" else 0
    sound = f'<sound tempo="{tempo:.2f}"/>' * (tag == "Tempo")
    if tag not in (*WORDS, "RehearsalMark", "Dynamic") or element.findtext("visible") == "0":
        return sound
    if tag == "Dynamic":
        name = element.findtext("subtype", "")
        is_usual = re.fullmatch("p{1,6}|f{1,6}|m[pf]|s?fp|sfz?|rfz?|fz", name)
        return direction(f"<dynamics><{name}/></dynamics>", place, below=not sung) if is_usual else ""
    kind = "rehearsal" if tag == "RehearsalMark" else "words"
    text = escape(text_in(element.find("text")).strip())
    below = (tag == "Expression" and not sung) or element.findtext("placement") == "below"
    return direction(f"<{kind}>{text}</{kind}>", place, below=below) * bool(text) + sound


def harmony(element: Element, fifths: int, place: str) -> str:
    """A symbol is stored as shown: a root, the rest of its name, and a bass. A numeral is a name alone."""
    inside = next(element.iterchildren("harmonyInfo"), element)
    tpcs = inside.findtext("root"), inside.findtext("bass") or inside.findtext("base")
    name = (inside.findtext("name") or "").strip().removeprefix("=")
    kind = element.findtext("harmonyType", "0")

    def spelled(shift: int) -> str:
        root, bass = (pitch_name(int(tpc[:3]) - TPC_OF_C + shift) if tpc else "" for tpc in tpcs)
        return root + name + f"/{bass}" * bool(bass)

    if kind == "0":
        try:
            symbol = harmony_of(parse_symbol(spelled(fifths)))
            return etree.tostring(symbol, encoding="unicode").replace("</harmony>", f"{place}</harmony>")
        except InputError:
            if is_meant_as_symbol(text := spelled(fifths)):
                root = f"<root><root-step>{text[0]}</root-step></root>"
                return f'<harmony>{root}<kind text="{escape(text[1:])}">other</kind>{place}</harmony>'
    text = spelled(0)
    # Older DCML corpora hold their labels as symbols, where the b of bVII or of b.i became a root.
    if tpcs[0] and (element.findtext("rootCase") == "1" or re.match("B[IViv]", text)):
        text = text[0].lower() + text[1:]
    is_numeral = bool(text) and kind != "2"  # 2 is a Nashville number.
    return f'<harmony><function/><kind text="{escape(text)}">other</kind>{place}</harmony>' * is_numeral


def notations(chord: Element) -> Iterator[str]:
    for mark in chord.iterchildren("Articulation", "Ornament", "Arpeggio", "Tremolo", "TremoloSingleChord"):
        name = mark.findtext("subtype", "")
        if mark.findtext("visible") == "0":
            continue
        if mark.tag == "Arpeggio":
            yield "<arpeggiate/>"
        elif name in ("r8", "r16", "r32", "r64"):
            yield f'<ornaments><tremolo type="single">{int(name[1:]).bit_length() - 3}</tremolo></ornaments>'
        elif ornament := _ORNAMENTS.get(name.removeprefix("ornament")):
            yield f"<ornaments><{ornament}/></ornaments>"
        elif found := "".join(f"<{tag}/>" for word, tag in _ARTICULATIONS.items() if word in name):
            yield f"<articulations>{found}</articulations>"


def lyrics(chord: Element) -> Iterator[str]:
    for lyric in chord.iterchildren("Lyrics"):
        syllabic = lyric.findtext("syllabic")
        syllabic = syllabic if syllabic in ("begin", "middle", "end") else "single"
        text = f"<syllabic>{syllabic}</syllabic><text>{escape(text_in(lyric.find('text')))}</text>"
        yield f'<lyric number="{int(lyric.findtext("no") or 0) + 1}">{text}</lyric>'
