"""MusicXML's `harmony` element: the chord symbol or Roman numeral in one, and the one for a chord."""

import re

from lxml import etree
from lxml.etree import _Element as Element

from chordpath.formats.score import whole_alter
from chordpath.music.degrees import ROMAN, accidentals, interval
from chordpath.music.label import Chord
from chordpath.music.pitch import letter_and_alter, pitch_name, spelling_of
from chordpath.music.symbols import chord_of, parse_symbol, suffix

# The degrees of each kind of chord above its root, in the order of its inversions.
DEGREES = {
    "major": "3 5", "minor": "b3 5", "augmented": "3 #5", "diminished": "b3 b5",
    "dominant": "3 5 b7", "major-seventh": "3 5 7", "minor-seventh": "b3 5 b7", "major-minor": "b3 5 7",
    "diminished-seventh": "b3 b5 bb7", "augmented-seventh": "3 #5 b7", "half-diminished": "b3 b5 b7",
    "major-sixth": "3 5 6", "minor-sixth": "b3 5 6", "suspended-second": "2 5", "suspended-fourth": "4 5",
    "dominant-ninth": "3 5 b7 9", "major-ninth": "3 5 7 9", "minor-ninth": "b3 5 b7 9",
    "dominant-11th": "3 5 b7 9 11", "major-11th": "3 5 7 9 11", "minor-11th": "b3 5 b7 9 11",
    "dominant-13th": "3 5 b7 9 13", "major-13th": "3 5 7 9 13", "minor-13th": "b3 5 b7 9 13",
    "Neapolitan": "3 5", "Italian": "3 b7", "French": "3 b5 b7", "German": "3 5 b7", "Tristan": "b3 b5 b7",
    "power": "5", "pedal": "",
    # These are not in the standard, but music21 and others write them.
    "dominant-seventh": "3 5 b7", "half-diminished-seventh": "b3 b5 b7", "minor-major-seventh": "b3 5 7",
    "suspended-fourth-seventh": "4 5 b7",
}  # fmt: skip
KINDS = {
    "maj": "major", "min": "minor", "dim": "diminished", "aug": "augmented", "dom7": "dominant",
    "min7": "minor-seventh", "hdim7": "half-diminished", "dim7": "diminished-seventh",
    "maj7": "major-seventh", "ger6": "German", "it6": "Italian", "fr6": "French", "other": "power",
    "sus2": "suspended-second", "sus4": "suspended-fourth", "dom7sus4": "suspended-fourth",
    "maj6": "major-sixth", "min6": "minor-sixth", "minmaj7": "major-minor", "aug7": "augmented-seventh",
}  # fmt: skip
NINTHS = {"dom7": "dominant-ninth", "maj7": "major-ninth", "min7": "minor-ninth"}


def harmony_of(chord: Chord | None) -> Element:
    """The element of a chord symbol, or of N.C."""

    def pitch(tag: str, spelling: int) -> str:
        step, alter = letter_and_alter(spelling)
        return f"<{tag}><{tag}-step>{step}</{tag}-step><{tag}-alter>{alter}</{tag}-alter></{tag}>"

    if chord is None:
        return etree.fromstring(f'<harmony>{pitch("root", 0)}<kind text="N.C.">none</kind></harmony>')
    is_ninth = "9" in chord.added and chord.quality in NINTHS
    kind, shown = (NINTHS if is_ninth else KINDS)[chord.quality], ""
    degrees = [(n, "alter" if n[-1] == "5" else "add") for n in chord.added if n != "9" or not is_ninth]
    if chord.quality == "other":
        kind, degrees = kind if "5" in chord.added else "pedal", []
    if chord.quality == "dom7sus4":  # Programs disagree on the size of an added seventh.
        kind, degrees = "dominant", [("3", "subtract"), ("4", "add"), *degrees]
        shown = f' text="{suffix(chord.quality, chord.added)}"'
    text = pitch("root", chord.root) + f"<kind{shown}>{kind}</kind>"
    text += pitch("bass", chord.bass) * (chord.bass != chord.root)
    for name, change in degrees:
        step, alter = name.lstrip("b#"), name.count("#") - name.count("b")
        text += f'<degree print-object="{"no" if shown else "yes"}"><degree-value>{step}</degree-value>'
        text += f"<degree-alter>{alter}</degree-alter><degree-type>{change}</degree-type></degree>"
    return etree.fromstring(f'<harmony placement="above">{text}</harmony>')


def chord_in(harmony: Element) -> Chord | None:
    """The chord of a harmony with a root, or None for N.C. Of a polychord, the upper one."""
    kind = harmony.findtext("kind", "").strip()
    shown = harmony.xpath("string(kind/@text)")
    if kind == "none":
        return None
    root = _pitch(harmony, "root")
    bass = None if harmony.find("bass") is None else _pitch(harmony, "bass")
    if kind not in DEGREES:
        chord = parse_symbol(pitch_name(root) + (shown or kind.removeprefix("other")))
        return chord and chord._replace(bass=chord.bass if bass is None else bass)
    tones = _degrees(kind)
    if bass is None and 0 < (inversion := int(harmony.findtext("inversion") or 0)) <= len(tones):
        bass = root + list(tones.values())[inversion - 1]
    added = []
    for degree in harmony.iterfind("degree"):
        number = int(degree.findtext("degree-value"))
        alter = whole_alter(float(degree.findtext("degree-alter") or 0))
        change = degree.findtext("degree-type", "add").strip()
        # An added degree is counted in a dominant chord, and an altered one from what the chord has.
        usual = interval("b" * (number == 7), number)
        if change == "add":
            added.append(max(usual + 7 * alter, -2) if number == 7 else usual + 7 * alter)
        elif change == "alter":
            tones[number] = tones.get(number, usual) + 7 * alter
        elif number != 3 or len(harmony.findall("degree")) > 1:
            tones.pop(number, None)
    return chord_of(root, [*tones.values(), *added], bass)


def chord_of_kind(root: int, kind: str, bass: int) -> Chord | None:
    return None if kind == "none" else chord_of(root, _degrees(kind).values(), bass)


def _degrees(kind: str) -> dict[int, int]:
    found = re.findall(r"([b#]*)(\d+)", DEGREES[kind])
    return {int(number): interval(signs, int(number)) for signs, number in found}


def numeral_in(harmony: Element) -> str:
    """What MuseScore shows for a `function` or a `numeral`: its text, and then that of its kind."""
    figures = harmony.xpath("string(kind[last()]/@text)")
    if (root := harmony.find("numeral/numeral-root")) is None:
        has_function = harmony.find("function") is not None
        return (harmony.xpath("string(function[last()])") + figures).strip() * has_function
    alter = whole_alter(float(harmony.findtext("numeral/numeral-alter") or 0))
    text = root.get("text") or ROMAN[(int(root.text) - 1) % 7]
    return accidentals(max(-1, min(alter, 1))) + text + figures


def _pitch(harmony: Element, name: str) -> int:
    step, alter = (harmony.findtext(f"{name}/{name}-{child}") for child in ("step", "alter"))
    return spelling_of(step.strip() or "?", max(-2, min(whole_alter(float(alter or 0)), 2)))
