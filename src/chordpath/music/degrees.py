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
    pop_forms: bool = False  # Whether `bIII` in minor is the mediant, `IIm7` is minor and `ii7/5` has a bass.


ROMANTEXT = Dialect()
TYPED = Dialect(pop_forms=True)  # Reads whatever `numeral` writes, in either style.
POP = Dialect(diatonic_sevenths=False, pop_forms=True)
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
    elif dialect.pop_forms and key.minor and (step, signs) == (2, "b"):
        alter = 0
    elif dialect == DCML and (step, alter) == (6, 1):
        alter = 0  # In these corpora `#vii` in major is a slip for the leading tone.
    return in_scale(key.tonic + 2 * step, key) + 7 * alter


def degree_name(root: int, key: Key, *, lower_case: bool, pop: bool = False) -> str:
    """With `pop`, the third, sixth and seventh of natural minor are `bIII`, `bVI` and `bVII`."""
    step, alter = (root - key.tonic) * 4 % 7, (root - in_scale(root, key)) // 7
    if key.minor and step >= 5 and (alter < 0 or (lower_case and alter <= 1)):
        signs = accidentals(alter - 1)
    elif key.minor and (step, alter) == (2, -1):
        signs = "-"  # RomanText's other flat, since in pop `bIII` is the mediant itself.
    else:
        signs = "b" if pop and key.minor and step in (2, 5, 6) and not alter else accidentals(alter)
    return signs + (ROMAN[step].lower() if lower_case else ROMAN[step])


def interval(signs: str, number: int) -> int:
    """`b7` or `#11`: a degree of the major scale, as an interval above its first."""
    return in_scale(2 * (number - 1), Key(0, False)) + 7 * alteration(signs)


def interval_name(fifths: int) -> str:
    return accidentals((fifths + 1) // 7) + str(fifths * 4 % 7 + 1)
