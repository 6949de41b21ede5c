"""Pitch arithmetic. A *spelling* is a place on the line of fifths: F is -1, C is 0, G is 1, F# is 6.

Adding two spellings transposes one by the other, so an interval is a spelling too: 4 is a major third.
"""

import numpy as np

from chordpath.files import InputError

LETTERS = "FCGDAEB"


def spelling_of(letter: str, alter: int = 0) -> int:
    return LETTERS.index(letter.upper()) - 1 + 7 * alter


def letter_and_alter(spelling: int) -> tuple[str, int]:
    alter, index = divmod(spelling + 1, 7)
    return LETTERS[index], alter


def pitch_class[Ints: (int, np.ndarray)](spelling: Ints) -> Ints:
    return spelling * 7 % 12


def nearest_spelling[Ints: (int, np.ndarray)](pitch: Ints, centre: Ints) -> Ints:
    """The spelling of a pitch or pitch class from five fifths below `centre` to six above."""
    return (pitch * 7 - centre + 5) % 12 + centre - 5


def pitch_name(spelling: int) -> str:
    """`F#`, `Bb`."""
    letter, alter = letter_and_alter(spelling)
    return letter + "#" * alter + "b" * -alter


def parse_pitch(name: str) -> int:
    """The spelling of `F#`, `bb` or `B-`."""
    signs = name[1:].replace("♯", "#").replace("♭", "b").replace("-", "b")
    if not name or name[0].upper() not in LETTERS or signs.strip("#b"):
        raise InputError(f"{name!r} is not a pitch name such as C, F# or Bb")
    return spelling_of(name[0], signs.count("#") - signs.count("b"))


def signature_alter(letter: str, sharps: int) -> int:
    """What a key signature does to a letter: 1 if it sharpens it, -1 if it flattens it."""
    return (sharps + 5 - spelling_of(letter)) // 7


def midi_pitch(spelling: int, octave: int) -> int:
    """Middle C is in octave 4. The octave is the letter's, so Cb4 is 59."""
    letter, alter = letter_and_alter(spelling)
    return 12 * (octave + 1) + pitch_class(spelling_of(letter)) + alter
