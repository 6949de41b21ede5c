"""One line of music on the page, and the size of the labels that go under it."""

import re
from typing import NamedTuple

import numpy as np

from chordpath.music.label import Key, Span
from chordpath.music.numeral import numeral, symbol

WIDTH = 1000  # Of a line. All of the page's lengths are in these units, and scale with the window.
NUMERAL_SIZE = 16
SYMBOL_SIZE = 10.5


class Line(NamedTuple):
    svg: str
    times: list[float]  # Rising from the line's start to its end, in quarter notes...
    xs: list[float]  # ...and where each of them is drawn.

    def x(self, time: float) -> float:
        return round(float(np.interp(time, self.times, self.xs)), 1)


def with_signs(text: str) -> str:
    """A numeral, or a chord symbol, with real flats and sharps."""
    text = re.sub("(?<=[IiVv])o", "°", text.replace("#", "♯"))
    return text.replace("b", "♭").replace("-", "♭")


def key_name(key: Key) -> str:
    return str(key)[0] + with_signs(str(key)[1:])


def numeral_parts(text: str) -> tuple[str, list[str], str]:
    """`V65/V` is `V`, the stacked figures 6 and 5, and `/V`."""
    text = re.sub(r"(M\d+)\[.*?]", r"\1", text)  # The M already says which seventh.
    match = re.fullmatch(r"([^\d/]*?)(M?7|M?6[45]?|M?4[23]|M?2)?([/[].*)?", text)
    head, figures, tail = match.groups("") if match else (text, "", "")
    return with_signs(head), re.findall(r"M?\d", figures), with_signs(tail)


def room_for(span: Span) -> float:
    """The width that a span's numeral and symbol need, with a gap after them."""
    head, figures, tail = numeral_parts(numeral(span.label))
    ems = _ems(head + tail) + 0.66 * max(map(_ems, figures), default=0)
    return max(NUMERAL_SIZE * ems, SYMBOL_SIZE * 1.1 * _ems(symbol(span.label))) + 7


def _ems(text: str) -> float:
    return sum(0.33 if c in "Ii/°tr" else 0.8 if c.isupper() or c == "m" else 0.55 for c in text)
