"""Time signatures. Those functions that take a numerator take an array of them too."""

import re
from typing import Any

from chordpath.files import InputError

type Meter = tuple[int, int]


def parse_meter(written: str | Meter) -> Meter:
    """From `"6/8"` or `(6, 8)`. `C` is common time, and `C|` is cut time."""
    text = written if isinstance(written, str) else "/".join(map(str, written))
    text = {"c": "4/4", "c|": "2/2"}.get(text.strip().lower(), text)
    match = re.fullmatch(r"\s*([1-9]|[12]\d|3[0-2])\s*/\s*(1|2|4|8|16|32)\s*", text)
    if not match:
        raise InputError(f"the meter {text[:20]!r} is not one such as 3/4 or 6/8")
    return int(match[1]), int(match[2])


def bar_length(meter: Meter) -> float:
    return 4 * meter[0] / meter[1]


def is_compound(numerator: Any) -> Any:
    """Whether the beat is dotted, as in 6/8, 9/8 and 12/8."""
    return (numerator > 3) & (numerator % 3 == 0)


def beats_per_bar(numerator: Any) -> Any:
    return numerator // (1 + 2 * is_compound(numerator))


def beat_length(numerator: Any, denominator: Any) -> Any:
    """In quarter notes."""
    return 4 * (1 + 2 * is_compound(numerator)) / denominator
