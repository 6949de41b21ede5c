"""An analysis as RomanText, with the score's own bar numbers."""

from collections import Counter
from collections.abc import Iterator
from math import ceil

import numpy as np

from chordpath.music.label import Span
from chordpath.music.numeral import numeral
from chordpath.music.piece import EPSILON, Piece


def as_romantext(piece: Piece, spans: list[Span], title: str) -> str:
    indices, beats = piece.locate(np.array([span.onset for span in spans]))
    starting: dict[int, list[tuple[float, Span]]] = {}
    for index, beat, span in zip(indices.tolist(), beats.tolist(), spans, strict=True):
        starting.setdefault(index, []).append((beat, span))
    lines = [f"Title: {title}", "Analyst: chordpath", ""]
    meter_in_force, key = "", None
    for name, meter, measures in _bars(piece):
        words = []
        for beat, span in (pair for index in measures for pair in starting.get(index, ())):
            words += [f"b{beat:.4f}".rstrip("0").rstrip(".")] * (beat > 1 + EPSILON)
            words += [f"{span.label.key}:"] * (span.label.key != key) + [numeral(span.label)]
            key = span.label.key
        if meter != meter_in_force:
            lines.append(f"Time Signature: {meter}")
        # A bar with no new chord is listed too: music21 would fill the gap with bars of the old meter.
        if key:
            lines.append(" ".join([name, *words]))
        meter_in_force = meter
    return "\n".join(lines) + "\n"


def _bars(piece: Piece) -> Iterator[tuple[str, str, list[int]]]:
    """Each bar's name and meter, with the indices of its measures: a bar split by a repeat sign has two."""
    measures, beat_lengths = piece.measures, piece.beat_lengths
    bars: list[list[int]] = []
    names = measures[["number", "numerator", "denominator"]].tolist()
    for index, offset in enumerate(measures["offset"]):
        if index and offset and names[index] == names[index - 1]:
            bars[-1].append(index)
        else:
            bars.append([index])
    # Endings get letters only where they share their numbers: m8a and m8b.
    uses = Counter(number for number, _ in {measures[["number", "ending"]][bar[0]].tolist() for bar in bars})
    for bar in bars:
        first, last = measures[bar[0]], measures[bar[-1]]
        letter = " abcdefgh"[min(first["ending"], 8)].strip() if uses[first["number"]] > 1 else ""
        numerator, denominator = int(first["numerator"]), int(first["denominator"])
        # music21 has no beats past the meter's last, so a cadenza gets a meter that is long enough.
        beats = ceil((last["offset"] + last["duration"]) / beat_lengths[bar[0]] - EPSILON)
        per_beat = round(beat_lengths[bar[0]] * denominator / 4)
        numerator = max(numerator, beats * per_beat)
        # To music21, 3/8 is one beat unless it is called slow.
        slow = per_beat == 1 and numerator % 3 == 0 and (numerator > 3 or denominator > 4)
        yield f"m{first['number']}{letter}", f"{'slow ' * slow}{numerator}/{denominator}", bar
