"""Scale degrees as Roman numerals: `bVI` in a key to a spelling, and back.

In minor, `vi` and `vii` stand on the raised degrees and `VI` and `VII` on the natural ones. An accidental
that only confirms this (`#vii`, `bVII`) changes nothing. That is RomanText's rule; a `Dialect` sets others.
"""

from typing import NamedTuple

from chordpath.music.label import Key

ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII")
MINOR_RULES = ("cautionary", "quality", "flat", "sharp")


class Dialect(NamedTuple):
    sixth: str = "cautionary"  # One of MINOR_RULES.
    seventh: str = "cautionary"
    diatonic_sevenths: bool = True  # Whether `IV7` takes its seventh from the scale, or always a minor one.


ROMANTEXT = Dialect()
DCML = Dialect("flat", "flat", diatonic_sevenths=False)


def in_scale(spelling: int, key: Key) -> int:
    """The note of the major or natural minor scale that has this spelling's letter."""
    lowest = key.signature - 1
    return lowest + (spelling - lowest) % 7


def alteration(signs: str) -> int:
    return signs.count("#") - signs.count("b") - signs.count("-")


def accidentals(alter: int) -> str:
    return "#" * alter + "b" * -alter


def degree_root(signs: str, roman: str, key: Key, dialect: Dialect = ROMANTEXT) -> int:
    step, alter = ROMAN.index(roman.upper()), alteration(signs)
    if key.minor and step >= 5:
        rule, lower_case = dialect.sixth if step == 5 else dialect.seventh, roman.islower()
        alter += {
            "cautionary": alter < 0 or (alter == 0 and lower_case),
            "quality": lower_case,
            "flat": False,
            "sharp": True,
        }[rule]
    elif dialect == DCML and (step, alter) == (6, 1):
        alter = 0  # In these corpora `#vii` in major is a slip for the leading tone.
    return in_scale(key.tonic + 2 * step, key) + 7 * alter


def degree_name(root: int, key: Key, *, lower_case: bool) -> str:
    step, alter = (root - key.tonic) * 4 % 7, (root - in_scale(root, key)) // 7
    if key.minor and step >= 5 and (alter < 0 or (lower_case and alter <= 1)):
        alter -= 1
    return accidentals(alter) + (ROMAN[step].lower() if lower_case else ROMAN[step])
