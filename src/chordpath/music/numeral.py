"""Labels as text: Roman numerals as RomanText and pop musicians write them, and chord symbols."""

import re
from functools import lru_cache

from chordpath.files import InputError
from chordpath.music.degrees import (
    ROMAN,
    ROMANTEXT,
    TYPED,
    Dialect,
    accidentals,
    alteration,
    degree_name,
    degree_root,
    in_scale,
    interval,
    interval_name,
)
from chordpath.music.label import AUGMENTED_SIXTHS, CHORD_TONES, Chord, Key, Label
from chordpath.music.pitch import pitch_name
from chordpath.music.symbols import plain_signs, suffix

# Intervals on the line of fifths.
MAJOR_THIRD, MINOR_THIRD, FIFTH, MAJOR_SEVENTH, MINOR_SEVENTH, SEMITONE = 4, -3, 1, 5, -2, 7
TRIAD_FIGURES, SEVENTH_FIGURES = ("", "6", "64"), ("7", "65", "43", "42")
SIGNS = {"dim": "o", "dim7": "o", "hdim7": "ø", "aug": "+", "maj7": "M", "minmaj7": "M", "aug7": "+"}
POP_SIGNS = {
    "maj": "", "min": "", "dim": "o", "aug": "+", "dom7": "7", "min7": "7", "hdim7": "ø7", "dim7": "o7",
    "maj7": "maj7", "minmaj7": "maj7", "aug7": "+7", "maj6": "add6", "min6": "add6",
    "sus2": "sus2", "sus4": "sus4", "dom7sus4": "7sus4", "other": "(no3)",
}  # fmt: skip
# The tone that RomanText must add to a triad or seventh chord to make these, and its step above the root.
ADDED_STEPS = {"sus2": (2, 2), "sus4": (-1, 4), "dom7sus4": (-1, 4), "maj6": (3, 6), "min6": (3, 6)}
# An augmented sixth's name, its root above the tonic it belongs to, and its usual inversion.
SIXTHS = {"ger6": ("Ger", 6, 1), "it6": ("It", 6, 1), "fr6": ("Fr", 2, 2)}
QUALITY_OF_TONES = {tones: quality for quality, tones in CHORD_TONES.items()}
# Figures to (inversion, whether there is a seventh). A suspension is read as the chord it resolves to.
FIGURES = {
    **dict.fromkeys(("", "3", "5", "53", "4", "54", "52", "542", "532"), (0, False)),
    **dict.fromkeys(("6", "63"), (1, False)),
    "64": (2, False),
    **dict.fromkeys(("7", "73", "75", "753", "74", "754", "742", "752", "72", "76", "764"), (0, True)),
    **dict.fromkeys(("65", "653"), (1, True)),
    **dict.fromkeys(("43", "643"), (2, True)),
    **dict.fromkeys(("2", "42", "642", "6432"), (3, True)),
}
MAX_LENGTH = 100

_DEGREE = r"(?P<signs>#{0,4}|[b-]{0,4})(?P<roman>VII|VI|V|IV|III|II|I|vii|vi|v|iv|iii|ii|i)"
_CHORD = re.compile(
    rf"(?:(?P<name>(?i:Cad|Ger|It|Fr|subV)|Sw|Np?)\+?|{_DEGREE})(?P<minor>min|m(?!aj)|-)?"
    r"(?P<sign>/o|dim|aug|[oø+])?(?P<seventh>[Mm]aj|M|dom|d|Δ)?(?P<figures>(?:/?(?:[#b-]{0,2}|[Mn])\d)*)"
    r"(?P<plus>\+)?(?P<sus>sus[24]?)?(?:add(?P<add>[#b]?\d\d?))?"
    r"(?P<brackets>(?:\[(?:(?:no|add|maj)?[#b-]*\d++)+\])*)"
    r"(?:\((?P<changes>[-+^v#b\d]+|no3)\))?"
)
_APPLIED_TO = re.compile(r"/(?=[#b-]*[IViv]|N)")
_BRACKETED_BASS = re.compile(r"\[on([#b]*)(VII|VI|V|IV|III|II|I)\]")
# After a figure that stands alone, as in `V6/5`, a slash only parts the figures.
_SLASH_BASS = re.compile(r"(?:(?<=[^\d/])|(?<=7)|(?<=sus[24]|add\d))/([#b]*)([1-7])$")
_CADENTIAL_CHANGES = re.compile(r"(?:[#b]?9)?[#b]?6[#b]?4")


@lru_cache(maxsize=1 << 16)
def numeral(label: Label, pop: bool = False) -> str:
    """A label's Roman numeral, without its key. `parse_numeral` reads both styles back.

    The default is RomanText, which music21 reads: `V65/V`, `viio7`, `N6`, `Ger65`, `Cad64`, `V[no3][add4]`.
    With `pop` it is `bVII`, `IVmaj7`, `IVdom7`, `Vsus4`, `subV7`, and `IV/5` over the key's fifth degree.

    >>> label = parse_numeral("IVM65", Key.parse("C"))
    >>> numeral(label), numeral(label, pop=True)
    ('IVM65', 'IVmaj7/6')
    """
    key, bass = label.tonicized, interval_name(label.bass - label.key.tonic)
    if label == cadential_six_four(label.key, key):
        return "Cad64" + _applied(key, label.key, pop)
    inversion = _inversion(label)
    # Even in pop, an inverted applied chord is plainer with figures: `V6/vi`, not `V/vi/#5`.
    if pop and label.quality in POP_SIGNS and not (inversion and key != label.key):
        return _pop_figure(label) + _applied(key, label.key, pop) + f"/{bass}" * (label.bass != label.root)
    if label.quality in AUGMENTED_SIXTHS:
        name, degree, _ = SIXTHS[label.quality]
        tonic = label.root - degree
        figure = name + (("53", "6", "64") if label.quality == "it6" else SEVENTH_FIGURES)[inversion or 0]
        minor = (
            in_scale(tonic + MAJOR_THIRD, label.key) == tonic + MINOR_THIRD and tonic != label.key.tonic + 1
        )
        key, pop = label.key if tonic == label.key.tonic else Key(tonic, minor), False
    elif (label.root - key.tonic, label.quality, inversion) == (-5, "maj", 1):
        figure = "N6"
    else:
        figure = _figure(label, inversion or 0)
    # music21 passes over this bracket, as it would not if the degree were a digit.
    figure += f"[on{bass[:-1]}{ROMAN[int(bass[-1]) - 1]}]" * (inversion is None)
    return figure + _applied(key, label.key, pop)


@lru_cache(maxsize=1 << 16)
def symbol(chord: Label | Chord, added: tuple[str, ...] = ()) -> str:
    """The chord symbol of a label or a chord, with the `added` tones, which are names in `ADDED_TONES`.

    An augmented sixth is the dominant seventh that it sounds like, on its lowered sixth degree.

    >>> symbol(parse_numeral("V65", Key.parse("C")), ("9",))
    'G9/B'
    """
    root = chord.root
    if chord.quality in AUGMENTED_SIXTHS:
        root += CHORD_TONES[chord.quality][SIXTHS[chord.quality][2]]
    kind = suffix(chord.quality, {*added, *(chord.added if isinstance(chord, Chord) else ())})
    return pitch_name(root) + kind + f"/{pitch_name(chord.bass)}" * (chord.bass != root)


def cadential_six_four(key: Key, tonicized: Key) -> Label:
    tonic = tonicized.tonic
    return Label(key, tonicized, tonic, "min" if tonicized.minor else "maj", tonic + FIFTH, cadential=True)


def is_cadential(changes: str) -> bool:
    """Whether DCML's `V(changes)` is a cadential six-four. `V(+64)` is not: it keeps the dominant's fifth."""
    return bool(_CADENTIAL_CHANGES.fullmatch(changes))


@lru_cache(maxsize=1 << 16)
def parse_numeral(text: str, key: Key, dialect: Dialect = TYPED) -> Label:
    """The chord that a numeral names in a key. Raises `InputError` if the text is no numeral.

    Ninths, and suspensions written as figures, are read as the triad or seventh chord beneath them.
    With the dialect `degrees.POP`, a plain `IV7` is a dominant seventh.

    >>> symbol(parse_numeral("V6/5/V", Key.parse("c")))
    'D7/F#'
    """
    try:
        if len(text) > MAX_LENGTH:
            raise InputError
        plain = plain_signs(text)
        bass = _BRACKETED_BASS.search(plain) or _SLASH_BASS.search(plain)
        if bass and not dialect.pop_forms and re.search(r"7/[2-6]$", plain):
            bass = None  # In RomanText these are figures.
        chord, *targets = _APPLIED_TO.split(plain[: bass.start()] + plain[bass.end() :] if bass else plain)
        if chord.lower().startswith(("ger", "it", "fr")):  # Pop has no augmented sixths.
            dialect = dialect._replace(pop_forms=False)
        label = _chord(chord, key, tonicized_key(targets, key, dialect), dialect)
        if not bass:
            return label
        step = int(bass[2]) if bass[2].isdigit() else ROMAN.index(bass[2]) + 1
        return label._replace(bass=key.tonic + interval(bass[1], step))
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


def _applied(tonicized: Key, key: Key, pop: bool) -> str:
    if tonicized == key:
        return ""
    degree = degree_name(tonicized.tonic, key, lower_case=tonicized.minor, pop=pop)
    return "/" + (degree if pop else degree.replace("-", "b"))  # Here music21 knows only the one flat.


def _inversion(label: Label) -> int | None:
    """None where no figure gives the bass: it is outside the chord, or the suspended or added tone."""
    tone = label.bass - label.root
    figured = tone in CHORD_TONES[label.quality] and tone != ADDED_STEPS.get(label.quality, (None,))[0]
    return label.inversion if figured else None


def _figure(label: Label, inversion: int) -> str:
    tones, key = CHORD_TONES[label.quality], label.tonicized
    lower_case = MINOR_THIRD in tones
    figure = degree_name(label.root, key, lower_case=lower_case) + SIGNS.get(label.quality, "")
    if label.quality == "other":
        return figure + "[no3][no5]"
    if len(tones) == 3 or label.quality in ("maj6", "min6"):
        figure += TRIAD_FIGURES[inversion]
    else:
        figure += SEVENTH_FIGURES[inversion]
        alter = (tones[3] - _scale_seventh(label.root, key, lower_case)) // SEMITONE
        figure += f"[{accidentals(alter)}7]" if alter and tones[2] >= FIFTH else ""
    if label.quality in ADDED_STEPS:
        tone, step = ADDED_STEPS[label.quality]
        alter = (label.root + tone - in_scale(label.root + tone, key)) // SEMITONE
        figure += "[no3]" * (step < 6) + f"[add{accidentals(alter)}{step}]"
    return figure


def _pop_figure(label: Label) -> str:
    key, sign = label.tonicized, POP_SIGNS[label.quality]
    if (label.root - key.tonic, label.quality) == (-5, "dom7"):
        return "subV7"
    # To RomanText a plain `IV7` is a major seventh, so the dominant one says which it is.
    if label.quality in ("dom7", "aug7") and _scale_seventh(label.root, key, False) == MAJOR_SEVENTH:
        sign = sign.replace("7", "dom7")
    return degree_name(label.root, key, lower_case=MINOR_THIRD in CHORD_TONES[label.quality], pop=True) + sign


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
    if part["minor"] == "-" and not (dialect.pop_forms and part["roman"].isupper()):
        part |= {"minor": "", "figures": "b" + part["figures"]}
    if part["minor"] and dialect.pop_forms:
        part["roman"] = part["roman"].lower()
    figures = re.findall(r"([#b]*)(1[13]|\d)", part["figures"].replace("-", "b"))
    plain = "".join(number for _, number in figures if int(number) < 9)
    if (
        len(set(plain)) < len(plain)
        or set(plain) & set("01")
        or (name == "Cad" and plain + part["seventh"] not in ("", "64"))
    ):
        raise InputError(f"{text!r} has unknown figures")
    # Like music21, take any other figures for suspensions over the root.
    inversion, has_seventh = FIGURES.get(plain, (0, "7" in plain))
    if name == "Cad" or (part["signs"] + part["roman"] + plain == "V" and is_cadential(part["changes"])):
        return cadential_six_four(key, tonicized)
    if name in ("Ger", "It", "Fr", "Sw"):
        quality = f"{name.lower()}6"
        if name == "Sw":  # A German sixth whose fifth is spelled as a fourth: its figures are one further on.
            quality, inversion = "ger6", inversion + 3
        _, degree, usual = SIXTHS[quality]
        root, tones = tonicized.tonic + degree, CHORD_TONES[quality]
        return Label(
            key, key, root, quality, root + tones[usual if plain in ("", "6") else inversion % len(tones)]
        )
    if name == "Subv":
        part |= {"signs": "b", "roman": "II", "seventh": "dom"}
    elif name:
        part |= {"signs": "b", "roman": "II"}
        inversion = inversion if plain else 1
    root = degree_root(part["signs"], part["roman"], tonicized, dialect)
    has_seventh |= len(figures) > len(plain) or part["seventh"] in ("Δ", "dom")  # A ninth implies it too.
    tones = _tones(part, root, tonicized, dialect, figures, inversion)[: 3 + has_seventh]
    quality = QUALITY_OF_TONES.get(_with_added(tones, part, root, tonicized), "other")
    is_bare = part["changes"] == "no3" or ("no3" in part["brackets"] and "no5" in part["brackets"])
    if is_bare and not has_seventh:
        quality = "other"
    return Label(
        key, key if quality in AUGMENTED_SIXTHS else tonicized, root, quality, root + tones[inversion]
    )


def _with_added(tones: tuple[int, ...], part: dict[str, str], root: int, key: Key) -> tuple[int, ...]:
    """The tones with a suspension or an added sixth, where that makes a chord that has a quality."""
    added = [
        in_scale(root + 2 * (int(step) - 1), key) - root + SEMITONE * alteration(signs)
        for signs, step in re.findall(r"\[add([#b-]*)([246])\]", part["brackets"])
    ]
    if part["sus"]:
        changed = (0, 2 if part["sus"] == "sus2" else -1, *tones[2:])
    elif "no3" in part["brackets"]:
        changed = (0, *added, *tones[2:])
    else:
        changed = (*tones, *added, *[3] * (part["add"] == "6"))
    return changed if QUALITY_OF_TONES.get(changed) in ADDED_STEPS else tones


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
        major = part["seventh"] in ("M", "maj", "Maj", "Δ") or "maj7" in part["brackets"]
        from_scale = (
            dialect.diatonic_sevenths and seventh == MAJOR_SEVENTH and not part["seventh"] + part["sus"]
        )
        seventh = MAJOR_SEVENTH if from_scale or major else MINOR_SEVENTH
    if part["sign"] in ("o", "dim"):
        tones = list(CHORD_TONES["dim7"])
    elif part["sign"] in ("ø", "/o"):
        tones = list(CHORD_TONES["hdim7"])
    elif part["sign"] or part["plus"]:
        tones = [*CHORD_TONES["aug"], seventh]
    else:
        is_minor = lower_case and part["seventh"] not in ("d", "dom")
        tones = [*CHORD_TONES["min" if is_minor else "maj"], seventh]
    for signs, number in figures:
        member, passing = divmod((2 * inversion + int(number) - 1) % 7, 2)
        if signs and member and not passing:
            sevenths = min(tones[3], MINOR_SEVENTH), MAJOR_SEVENTH
            flat, sharp = ((MINOR_THIRD, MAJOR_THIRD), (-6, 8), sevenths)[member - 1]
            tones[member] = sharp if "#" in signs else flat
    for step, alter in bracketed.items():
        tones[int(step) // 2] += SEMITONE * alter
    return tuple(tones)
