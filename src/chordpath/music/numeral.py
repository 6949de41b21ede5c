"""Labels as text: Roman numerals in RomanText's notation, and chord symbols."""

import re
import unicodedata
from functools import lru_cache

from chordpath.files import InputError
from chordpath.music.degrees import (
    ROMANTEXT,
    Dialect,
    accidentals,
    alteration,
    degree_name,
    degree_root,
    in_scale,
)
from chordpath.music.label import AUGMENTED_SIXTHS, CHORD_TONES, Key, Label
from chordpath.music.pitch import pitch_name

# Intervals on the line of fifths.
MAJOR_THIRD, MINOR_THIRD, FIFTH, MAJOR_SEVENTH, MINOR_SEVENTH, SEMITONE = 4, -3, 1, 5, -2, 7
TRIAD_FIGURES, SEVENTH_FIGURES = ("", "6", "64"), ("7", "65", "43", "42")
SIGNS = {"dim": "o", "dim7": "o", "hdim7": "ø", "aug": "+", "maj7": "M"}
# An augmented sixth's name, its root above the tonic it belongs to, and its usual inversion.
SIXTHS = {"ger6": ("Ger", 6, 1), "it6": ("It", 6, 1), "fr6": ("Fr", 2, 2)}
SYMBOLS = {
    "maj": "",
    "min": "m",
    "dim": "dim",
    "aug": "aug",
    "dom7": "7",
    "min7": "m7",
    "hdim7": "m7b5",
    "dim7": "dim7",
    "maj7": "maj7",
    "ger6": "7",
    "it6": "7(no5)",
    "fr6": "7b5",
    "other": "(?)",
}
QUALITY_OF_TONES = {tones: quality for quality, tones in CHORD_TONES.items()}
# Figures to (inversion, whether there is a seventh). A suspension is read as the chord it resolves to.
FIGURES = {
    **dict.fromkeys(("", "3", "5", "53", "4", "54", "52", "542", "532"), (0, False)),
    **dict.fromkeys(("6", "63"), (1, False)),
    "64": (2, False),
    **dict.fromkeys(("7", "73", "75", "753", "74", "754", "742", "752", "72", "76", "764"), (0, True)),
    **dict.fromkeys(("65", "653"), (1, True)),
    **dict.fromkeys(("43", "643"), (2, True)),
    **dict.fromkeys(("2", "42", "642"), (3, True)),
}
MAX_LENGTH = 100

_DEGREE = r"(?P<signs>#{0,4}|[b-]{0,4})(?P<roman>VII|VI|V|IV|III|II|I|vii|vi|v|iv|iii|ii|i)"
_CHORD = re.compile(
    rf"(?:(?P<name>(?i:Cad|Ger|It|Fr)|N)\+?|{_DEGREE})(?P<sign>/o|dim|aug|[oø+])?(?P<seventh>maj|M|d)?"
    r"(?P<figures>(?:/?[#b]{0,2}\d)*)(?P<plus>\+)?(?P<brackets>(?:\[(?:(?:no|add|maj)?[#b-]*\d++)+\])*)"
    r"(?:\((?P<changes>[-+^v#b\d]+)\))?"
)
_TYPOGRAPHY = str.maketrans({"♭": "b", "♯": "#", "°": "o", "%": "ø", "Ø": "ø", "∅": "ø", " ": None})
_APPLIED_TO = re.compile(r"/(?=[#b-]*[IViv]|N)")
_CADENTIAL_CHANGES = re.compile(r"(?:[#b]?9)?[#b]?6[#b]?4")


@lru_cache(maxsize=1 << 16)
def numeral(label: Label) -> str:
    """`V65/V`, `viio7`, `N6`, `Ger65`, `Cad64`. music21 and `parse_numeral` read it back."""
    key, inversion = label.tonicized, label.inversion
    if label.quality in AUGMENTED_SIXTHS:
        name, degree, _ = SIXTHS[label.quality]
        tonic = label.root - degree
        figures = (("53", "6", "64") if label.quality == "it6" else SEVENTH_FIGURES)[inversion]
        minor = (
            in_scale(tonic + MAJOR_THIRD, label.key) == tonic + MINOR_THIRD and tonic != label.key.tonic + 1
        )
        return (
            name + figures + _applied(label.key if tonic == label.key.tonic else Key(tonic, minor), label.key)
        )
    if label == cadential_six_four(label.key, key):
        figure = "Cad64"
    elif (label.root - key.tonic, label.quality, inversion) == (-5, "maj", 1):
        figure = "N6"
    else:
        figure = _figure(label)
    return figure + _applied(key, label.key)


@lru_cache(maxsize=1 << 16)
def symbol(label: Label) -> str:
    """`G7/B`. An augmented sixth is the dominant seventh that it sounds like, on its lowered sixth degree."""
    root = label.tones[SIXTHS[label.quality][2]] if label.quality in AUGMENTED_SIXTHS else label.root
    return pitch_name(root) + SYMBOLS[label.quality] + f"/{pitch_name(label.bass)}" * (label.bass != root)


def cadential_six_four(key: Key, tonicized: Key) -> Label:
    tonic = tonicized.tonic
    return Label(key, tonicized, tonic, "min" if tonicized.minor else "maj", tonic + FIFTH, cadential=True)


def is_cadential(changes: str) -> bool:
    """Whether DCML's `V(changes)` is a cadential six-four. `V(+64)` is not: it keeps the dominant's fifth."""
    return bool(_CADENTIAL_CHANGES.fullmatch(changes))


@lru_cache(maxsize=1 << 16)
def parse_numeral(text: str, key: Key, dialect: Dialect = ROMANTEXT) -> Label:
    """The chord that a numeral names in a key.

    Ninths, suspensions, added and omitted tones are read as the triad or seventh chord beneath them.
    """
    chord, *targets = _APPLIED_TO.split(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY))
    try:
        if len(text) > MAX_LENGTH:
            raise InputError
        return _chord(chord, key, tonicized_key(targets, key, dialect), dialect)
    except InputError:
        raise InputError(
            f"{text[:MAX_LENGTH]!r} is not a Roman numeral such as ii6, V65/V or Ger65"
        ) from None


def tonicized_key(degrees: list[str], key: Key, dialect: Dialect = ROMANTEXT) -> Key:
    """The key that `["V", "ii"]`, the dominant of the supertonic, names from within `key`."""
    for degree in reversed(degrees):
        triad = _chord(degree, key, key, dialect)
        key = Key(triad.root, triad.root + MINOR_THIRD in triad.tones)
    return key


def _applied(tonicized: Key, key: Key) -> str:
    return "" if tonicized == key else "/" + degree_name(tonicized.tonic, key, lower_case=tonicized.minor)


def _figure(label: Label) -> str:
    tones = CHORD_TONES[label.quality]
    lower_case = MINOR_THIRD in tones
    figure = degree_name(label.root, label.tonicized, lower_case=lower_case) + SIGNS.get(label.quality, "")
    if label.quality == "other":
        return figure + "[no3][no5]"
    if len(tones) == 3:
        return figure + TRIAD_FIGURES[label.inversion]
    figure += SEVENTH_FIGURES[label.inversion]
    alter = (tones[3] - _scale_seventh(label.root, label.tonicized, lower_case)) // SEMITONE
    return f"{figure}[{accidentals(alter)}7]" if alter and tones[2] == FIFTH else figure


def _scale_seventh(root: int, key: Key, lower_case: bool) -> int:
    """RomanText's seventh on a major or minor triad: the scale's, but never major on a minor one."""
    seventh = in_scale(root + MINOR_SEVENTH, key) - root
    return MINOR_SEVENTH if lower_case and seventh == MAJOR_SEVENTH else seventh


def _chord(text: str, key: Key, tonicized: Key, dialect: Dialect) -> Label:
    match = _CHORD.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a Roman numeral")
    part = match.groupdict("")
    name = part["name"].title()
    figures = re.findall(r"([#b]*)(1[13]|\d)", part["figures"])
    plain = "".join(number for _, number in figures if int(number) < 9)
    if plain not in FIGURES or (name == "Cad" and plain not in ("", "64")):
        raise InputError(f"{text!r} has unknown figures")
    inversion, has_seventh = FIGURES[plain]
    if name == "Cad" or (part["signs"] + part["roman"] + plain == "V" and is_cadential(part["changes"])):
        return cadential_six_four(key, tonicized)
    if name in ("Ger", "It", "Fr"):
        quality = f"{name.lower()}6"
        _, degree, usual = SIXTHS[quality]
        root, tones = tonicized.tonic + degree, CHORD_TONES[quality]
        return Label(
            key, key, root, quality, root + tones[usual if plain in ("", "6") else inversion % len(tones)]
        )
    if name == "N":
        part |= {"signs": "b", "roman": "II"}
        inversion = inversion if plain else 1
    root = degree_root(part["signs"], part["roman"], tonicized, dialect)
    has_seventh |= len(figures) > len(plain)  # A ninth, eleventh or thirteenth implies it.
    tones = _tones(part, root, tonicized, dialect, figures, inversion)[: 3 + has_seventh]
    quality = QUALITY_OF_TONES.get(tones, "other")
    if "no3" in part["brackets"] and "no5" in part["brackets"] and not has_seventh:
        quality = "other"
    return Label(
        key, key if quality in AUGMENTED_SIXTHS else tonicized, root, quality, root + tones[inversion]
    )


def _tones(
    part: dict[str, str],
    root: int,
    key: Key,
    dialect: Dialect,
    figures: list[tuple[str, str]],
    inversion: int,
) -> tuple[int, ...]:
    """The root, third, fifth and seventh that a numeral's case, signs and accidentals ask for."""
    lower_case = part["roman"].islower()
    bracketed = {
        step: alteration(signs) for signs, step in re.findall(r"\[([#b-]+)([357])\]", part["brackets"])
    }
    seventh = _scale_seventh(root, key, lower_case)
    if "7" not in bracketed:
        major = part["seventh"] in ("M", "maj") or "maj7" in part["brackets"]
        from_scale = dialect.diatonic_sevenths and seventh == MAJOR_SEVENTH and not part["seventh"]
        seventh = MAJOR_SEVENTH if from_scale or major else MINOR_SEVENTH
    if part["sign"] in ("o", "dim"):
        tones = list(CHORD_TONES["dim7"])
    elif part["sign"] in ("ø", "/o"):
        tones = list(CHORD_TONES["hdim7"])
    elif part["sign"] or part["plus"]:
        tones = [*CHORD_TONES["aug"], seventh]
    else:
        tones = [*CHORD_TONES["min" if lower_case and part["seventh"] != "d" else "maj"], seventh]
    for signs, number in figures:
        member, passing = divmod((2 * inversion + int(number) - 1) % 7, 2)
        if signs and member and not passing:
            flat, sharp = (
                (MINOR_THIRD, MAJOR_THIRD),
                (-6, 8),
                (min(tones[3], MINOR_SEVENTH), MAJOR_SEVENTH),
            )[member - 1]
            tones[member] = sharp if "#" in signs else flat
    for step, alter in bracketed.items():
        tones[int(step) // 2] += SEMITONE * alter
    return tuple(tones)
