"""One line of music on the page, and the text and size of the labels that go under it."""

import re
from typing import NamedTuple

from chordpath.formats.labels.analysis_table import key_in_words
from chordpath.music.label import Key

WIDTH = 1000  # Of a line. All of the page's lengths are in these units, and scale with the window.
NUMERAL_SIZE = 19
SMALL_SIZE = 13  # Figures, symbols and keys: 7 points on A4 paper.
GAP = 6


class Line(NamedTuple):
    svg: str
    height: float
    times: list[float]  # Rising from the line's start to its end, in quarter notes...
    xs: list[float]  # ...and where each of them is drawn.
    breaks: list[tuple[float, float]]  # The time and x at which a narrow window may wrap the line.
    clefs: tuple[float, float, float]  # The left and right of its clefs and key, and the x where they change.


def with_signs(text: str) -> str:
    """A numeral, or a chord symbol, with real flats and sharps."""
    text = re.sub("(?<=[IiVv])o", "°", text.replace("#", "♯"))
    return re.sub("(?<!su)b", "♭", text)


def key_name(key: Key) -> str:
    return str(key)[0] + with_signs(str(key)[1:])


def key_words(key: Key) -> str:
    return with_signs(key_in_words(key))


def numeral_parts(text: str, pop: bool) -> tuple[str, list[str], str]:
    """`V65/V` is `V`, the stacked figures 6 and 5, and `/V`. A pop numeral has no figures."""
    text = re.sub(r"(M\d+)\[.*?]", r"\1", text)  # The M already says which seventh.
    match = re.fullmatch(r"([^\d/]*?)(M?7|M?6[45]?|M?4[23]|M?2)?([/[].*)?", text)
    head, figures, tail = match.groups("") if match and not pop else (text, "", "")
    return with_signs(head), re.findall(r"M?\d", figures), with_signs(tail)


def numeral_width(head: str, figures: list[str], tail: str) -> float:
    stack = SMALL_SIZE * 1.1 * max(map(_ems, figures), default=0)
    return round(NUMERAL_SIZE * _ems(head + tail) + stack + GAP, 1)


def small_width(text: str) -> float:
    return round(SMALL_SIZE * 0.95 * _ems(text) + GAP, 1)


def _ems(text: str) -> float:
    """About the width in any font, since the style sheet scales them all to one width of digits."""
    return sum(0.37 if c in "Ii/°trf:()[] " else 0.82 if c.isupper() or c in "m%" else 0.58 for c in text)
