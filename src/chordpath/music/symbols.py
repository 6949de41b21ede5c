"""Chords without keys: symbols as on a lead sheet, and the labels of Harte and others (ISMIR 2005)."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from chordpath.files import InputError
from chordpath.music.degrees import interval, interval_name
from chordpath.music.label import ADDED_TONES, AUGMENTED_SIXTHS, CHORD_TONES, Chord, Key, Label
from chordpath.music.pitch import nearest_spelling, parse_pitch, pitch_name

NO_CHORD = ("nc", "n.c.", "n.c", "n/c", "nochord", "@none")
MAX_LENGTH = 100
SUFFIXES = {
    "maj": "", "min": "m", "dim": "dim", "aug": "aug", "dom7": "7", "min7": "m7", "hdim7": "m7b5",
    "dim7": "dim7", "maj7": "maj7", "ger6": "7", "it6": "7(no5)", "fr6": "7b5", "other": "(?)",
    "sus2": "sus2", "sus4": "sus4", "dom7sus4": "7sus4", "maj6": "6", "min6": "m6", "minmaj7": "m(maj7)",
    "aug7": "7#5",
}  # fmt: skip
# Harte's shorthands, as a quality and the tones added to it.
HARTE = {
    **{name: (name,) for name in ("maj", "min", "dim", "aug", "maj7", "min7", "hdim7", "dim7", "minmaj7")},
    **{name: (name,) for name in ("maj6", "min6", "sus2", "sus4")},
    "7": ("dom7",), "9": ("dom7", "9"), "11": ("dom7", "9", "11"), "13": ("dom7", "9", "11", "13"),
    "maj9": ("maj7", "9"), "maj13": ("maj7", "9", "11", "13"),
    "min9": ("min7", "9"), "min11": ("min7", "9", "11"), "min13": ("min7", "9", "11", "13"),
    "maj11": ("maj7", "9", "11"), "aug7": ("aug7",), "1": ("other",), "5": ("other", "5"),
}  # fmt: skip

_FIFTHS = {1, -6, 8}  # Perfect, diminished and augmented.
_SIGNS = str.maketrans(
    {"♭": "b", "♯": "#", "♮": None, "°": "o", "%": "ø", "Ø": "ø", "∅": "ø", "∆": "Δ", "△": "Δ", " ": None}
    | dict.fromkeys("\u2212\u2013", "-")
)
_SYMBOL = re.compile(
    r"(?P<root>[A-Ga-g](?:##?|bb?)?)(?P<minor>(?i:minor|min|mi)|m(?![aA](?![dD]))|-)?"
    r"(?P<sign>(?i:dim|aug)|[oø+](?!m))?(?:[(/](?=[MmΔ]))?(?P<major>(?i:major|maj|ma(?!d))|[MΔ^j])?(?i:dom)?"
    r"(?P<number>6/?9|1[13]|[245679])?(?P<changes>.*?)(?:/(?P<bass>[A-Ga-g](?:##?|bb?)?))?"
)
_CHANGE = re.compile(r"(?P<word>(?i:sus|add|no|omit|alt|aug))?(?P<sign>[#b+-]?)(?P<number>1[13]|[2-79])?")
_HARTE = re.compile(r"([A-G][#b]*)(?::(\w*)(?:\(([*#b\d,]+)\))?)?(?:/([#b]*)(\d\d?))?")


def plain_signs(text: str) -> str:
    """Typeset signs and superscripts as they are typed, without spaces."""
    return unicodedata.normalize("NFKC", text).translate(_SIGNS)


def chord_of(root: int, intervals: Collection[int], bass: int | None = None) -> Chord:
    """The chord that has these intervals above its root, on the line of fifths. Its fifth may be missing.

    Tones that neither its quality nor `ADDED_TONES` can name are left out.
    """
    tones, nameable = {0, *intervals}, set(ADDED_TONES.values())
    fitting = {
        quality: set(own)
        for quality, own in CHORD_TONES.items()
        if quality not in AUGMENTED_SIXTHS and set(own) - {1} <= tones
    }
    quality = max(
        fitting, key=lambda each: (len(fitting[each] & tones), -len(tones - fitting[each] - nameable))
    )
    names = (name for name, tone in ADDED_TONES.items() if tone in tones - fitting[quality])
    added = tuple(name for name in names if (name == "5") == (quality == "other"))
    return Chord(root, quality, root if bass is None else bass, added)


def in_key(chord: Chord, key: Key) -> Label:
    """The chord as a degree of the key, not applied to another. A root far from the key is respelled."""
    middle = key.signature + 2
    shift = nearest_spelling(7 * chord.root, middle) - chord.root if abs(chord.root - middle) > 8 else 0
    return Label(key, key, chord.root + shift, chord.quality, chord.bass + shift)


def applied(label: Label, following: Label | Chord) -> Label:
    """A dominant from outside the key that falls a fifth, onto a degree of the key, is applied to that."""
    key, target = label.key, label.root - 1
    degree, tones = target - key.signature, [tone - key.signature for tone in label.tones]
    falls = label.quality in ("maj", "dom7") and (following.root - target) % 12 == 0
    if falls and (min(tones) < -1 or max(tones) > 5) and -1 <= degree <= 4 and target != key.tonic:
        is_major_dominant = key.minor and degree == 4 and following.quality in ("maj", "dom7")
        return label._replace(tonicized=Key(target, degree > 1 and not is_major_dominant))
    return label


def suffix(quality: str, added: Collection[str] = ()) -> str:
    """What follows the root in a symbol: `maj9`, `6/9`, `7#9`, `add9`."""
    text, rest = SUFFIXES[quality], [name for name in ADDED_TONES if name in added and name != "5"]
    if quality == "other":
        return "5" if "5" in added else text
    if "7" in text and quality != "dim7":
        # The highest unaltered tone takes the seventh's place, and stands for the ninth too.
        top = next((name for name in ("13", "11", "9") if name in rest), "7")
        text, rest = text.replace("7", top), [name for name in rest if name not in (top, "9")]
    elif quality in ("maj6", "min6") and "9" in rest:
        text, rest = text + "/9", [name for name in rest if name != "9"]
    words = [name if name[0] in "b#" else f"add{name}" for name in rest]
    if len(words) == 1 and (text[-1:].isdigit() if words[0][0] in "b#" else not text):
        return text + words[0]
    return text + f"({','.join(words)})" * bool(words)


@lru_cache(maxsize=1 << 14)
def parse_symbol(text: str) -> Chord | None:
    """The chord of a symbol as people type it, or None for `N.C.`. Raises `InputError` for other text.

    A power chord (`C5`) has the quality `other`, and adds the tone `5`.

    >>> parse_symbol("C-7") == parse_symbol("Cm7") == Chord(root=0, quality="min7", bass=0)
    True
    """
    plain = plain_signs(text.strip())
    plain = plain[1:-1] if plain.startswith("(") and plain.endswith(")") else plain
    if plain.lower() in NO_CHORD:
        return None
    match = _SYMBOL.fullmatch(plain) if len(plain) <= MAX_LENGTH else None
    tones = match and _symbol_tones(match.groupdict(""))
    if not match or not tones:
        raise InputError(f"{text[:MAX_LENGTH]!r} is not a chord symbol such as C, F#m7b5 or G7/B")
    return chord_of(parse_pitch(match["root"]), tones, parse_pitch(match["bass"] or match["root"]))


def _symbol_tones(part: dict[str, str]) -> set[int] | None:
    sign, number, changes = part["sign"].lower(), part["number"].replace("/", ""), part["changes"]
    if part["root"].islower() and not (part["minor"] or sign or part["major"]):
        return None  # It could be minor, a bass note or a numeral.
    if changes == "(?)" or (number == "5" and not part["minor"] + sign + changes):
        return {0, 1} if number == "5" else {0}
    diminished = sign in ("dim", "o", "ø")
    third = -3 if part["minor"] or diminished else 4
    tones = {0, third, -6 if diminished else 8 if sign else 1}
    if number in ("7", "9", "11", "13") or sign == "ø" or (part["major"] in ("Δ", "^") and not number):
        tones.add(5 if part["major"] else -9 if sign in ("dim", "o") else -2)
    tones.update({"2": [2], "6": [3], "69": [3, 2], "9": [2], "11": [2, -1], "13": [2, 3]}.get(number, ()))
    for piece in re.split(r"[(),/.]", "sus4" * (number == "4") + changes):
        for change in _CHANGE.finditer(piece):
            if change[0]:
                tones = _changed(tones, change["word"] or "", change["sign"], change["number"])
            elif change.start() < len(piece):
                return None
    return tones


def _changed(tones: set[int], word: str, sign: str, number: str | None) -> set[int]:
    """The tones after one of `sus4`, `add9`, `b5`, `alt` and the like. An omitted tone changes nothing."""
    word, signs = word.lower(), sign.replace("+", "#").replace("-", "b")
    if word == "sus":
        # A seventh chord has no quality with a suspended second, so there it counts as a ninth.
        suspended = 2 if number == "2" else -1
        tones = (tones if number == "2" and -2 in tones else tones - {4, -3}) | {suspended}
        return tones | {"7": {-2}, "9": {-2, 2}}.get(number or "", set())
    if word == "alt":
        return tones | {-2, 9, -4}
    if word == "aug" or (sign == "+" and not number):
        return _changed(tones - _FIFTHS | {8}, "", "", number)
    if word in ("no", "omit") or not number:
        return tones
    if number == "7":
        return tones | {5 if signs == "#" else -2}
    replaced = {"5": {1}, "9": {2}}.get(number, set()) if signs and not word else set()
    return tones - replaced | {interval(signs, int(number))}


def harte(chord: Label | Chord, added: Collection[str] = ()) -> str:
    """`G:7(9)/3`, as mir_eval reads it. A chord of no known quality is its root alone, `G:1`."""
    root, quality = chord.root, chord.quality
    extra = [name for name in ADDED_TONES if name in (*added, *getattr(chord, "added", ()))]
    if quality in AUGMENTED_SIXTHS:  # As it sounds, on the lowered sixth degree.
        root += -6 if quality == "fr6" else -10
        extra = {"it6": ["*5"], "fr6": ["*5", "b5"]}.get(quality, []) + extra
    name, *implied = {"dom7sus4": ("sus4", "b7"), "aug7": ("aug", "b7")}.get(quality, (quality,))
    if quality == "other":
        name, extra = "5" if "5" in extra else "1", []
    name, degrees = "7" if name in ("dom7", *AUGMENTED_SIXTHS) else name, [*implied, *extra]
    above = chord.bass - root
    bass = interval_name(nearest_spelling(7 * above, -1) if quality in AUGMENTED_SIXTHS else above)
    return (
        f"{pitch_name(root)}:{name}" + f"({','.join(degrees)})" * bool(degrees) + f"/{bass}" * (bass != "1")
    )


@lru_cache(maxsize=1 << 14)
def parse_harte(text: str) -> Chord | None:
    """The chord of `A:min7/b3` or `C:(1,3,5)`, or None for no chord (`N`) and an unknown one (`X`)."""
    if text in ("N", "X"):
        return None
    match = _HARTE.fullmatch(text) if len(text) <= MAX_LENGTH else None
    name = match[2] or ("1" if match[3] else "maj") if match else ""
    if not match or name not in HARTE:
        raise InputError(f"{text[:MAX_LENGTH]!r} is not a Harte label such as C:maj, A:min7/b3 or N")
    quality, *added = HARTE[name]
    tones = {*CHORD_TONES[quality], *(ADDED_TONES[each] for each in added)}
    for omitted, signs, number in re.findall(r"(\*?)([#b]*)(\d+)", match[3] or ""):
        tone = interval(signs, int(number))
        tones = tones - {tone} if omitted else tones | {tone}
    root = parse_pitch(match[1])
    return chord_of(root, tones, root + interval(match[4] or "", int(match[5] or 1)))
