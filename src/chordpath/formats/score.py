"""What the readers share: bars laid end to end, notes placed in them, and ties joined."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain

import numpy as np

from chordpath.files import InputError
from chordpath.formats.limits import check_size
from chordpath.music.meter import Meter, bar_length
from chordpath.music.piece import EPSILON, MEASURE, NOTE, TEMPO, Piece
from chordpath.music.pitch import nearest_spelling

DECIMALS = 9  # Rounding here makes sums of tuplets equal.
SLACK = 0.02  # Rounded tuplets may end this far from the bar line, or from the note they are tied to.
_SHORT_VALUES = ("eighth", "16th", "32nd", "64th", "128th", "256th", "512th", "1024th")
NOTE_VALUES = {
    name: 16 / 2**halvings
    for halvings, name in enumerate(("long", "breve", "whole", "half", "quarter", *_SHORT_VALUES))
}


@dataclass
class Bar:
    """A bar as its file describes it. A meter or signature of None continues the one before."""

    length: float = 0.0  # Zero for a bar with nothing in it, which lasts as its meter says.
    number: str = ""
    meter: Meter | None = None
    signature: int | None = None
    ending: int = 0


@dataclass
class Score:
    """A score being read. Places are a bar's index and the quarter notes into that bar."""

    bars: list[Bar] = field(default_factory=list)
    # Bar, onset, duration, pitch, spelling, part, and whether it is tied to the next.
    notes: list[tuple[int, float, float, int, int, int, bool]] = field(default_factory=list)
    tempos: list[tuple[int, float, float]] = field(default_factory=list)  # Bar, onset, quarters a minute.
    parts: list[str] = field(default_factory=list)
    title: str = ""

    def piece(self) -> Piece:
        if not self.notes:
            raise InputError("has no pitched notes")
        check_size(notes=len(self.notes), measures=len(self.bars), parts=len(self.parts))
        measures = lay_out(self.bars)
        bar, onset, duration, pitch, spelling, part, tied = (
            np.fromiter(chain(*self.notes), float).reshape(-1, 7).T
        )
        if not ((pitch >= 0) & (pitch < 128) & (abs(spelling) < 100)).all():
            raise InputError("has a pitch outside the range of MIDI, C-1 to G9")
        notes = np.empty(len(bar), NOTE)
        notes["onset"] = (measures["onset"][bar.astype(int)] + onset).round(DECIMALS)
        notes["duration"], notes["pitch"], notes["spelling"], notes["part"] = duration, pitch, spelling, part
        check_size(quarters=(notes["onset"] + duration).max())
        tempos = tempo_map(
            (measures["onset"][bar] + at, 60 / rate)
            for bar, at, rate in self.tempos
            if rate > 0 and bar < len(measures)
        )
        return Piece(_join_ties(notes, tied > 0), measures, tempos, part_names(self.parts), title=self.title)


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def part_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) or f"Part {number}" for number, name in enumerate(names, 1))


def tempo_map(changes: Iterable[tuple[float, float]]) -> np.ndarray:
    """From (onset, seconds a quarter). The last change at an onset wins; the start is 120 a minute."""
    return np.array(sorted({0.0: 0.5, **dict(changes)}.items()), TEMPO)


def dotted(length: float, dots: int) -> float:
    return length * (2 - 0.5**dots)


def whole_alter(alter: float) -> int:
    """A microtone goes to the nearest semitone, and a quarter tone toward the natural."""
    return round(alter * 0.999)


def transposition(semitones: str, steps: str | None) -> tuple[int, int]:
    """A transposing instrument's interval as written in a file, in semitones and in fifths."""
    size = round(float(semitones))
    if steps and abs(fifths := 7 * size - 12 * int(steps)) <= 12:
        return size, fifths
    return size, nearest_spelling(size, 0)


def meter_of(length: float, denominator: int = 4) -> Meter:
    """The meter of a bar of this length, with at least this denominator, rounded up to a 64th."""
    while denominator < 64 and abs(length * denominator / 4 - round(length * denominator / 4)) > EPSILON:
        denominator *= 2
    return max(1, int(np.ceil(length * denominator / 4 - EPSILON))), denominator


def written_meter(fractions: Iterable[tuple[str, str]]) -> Meter | None:
    """The sum of time signatures such as ("3+2", "8"), or None if they give no usable length."""
    counted = [(sum(map(int, re.findall(r"\d+", beats))), unit.strip()) for beats, unit in fractions]
    usable = [(beats, int(unit)) for beats, unit in counted if unit.isdecimal() and 0 < int(unit) <= 1024]
    denominator = max((unit for _, unit in usable), default=4)
    numerator = round(sum(Fraction(beats, unit) for beats, unit in usable) * denominator)
    return (numerator, denominator) if 0 < numerator <= 1024 else None


def lay_out(bars: list[Bar]) -> np.ndarray:
    """The measures of a Piece. A bar numbered like `X1` takes the number of the one before."""
    rows, onset, number, meter, signature = [], 0.0, 0, None, 0
    for bar in bars:
        meter = bar.meter or meter
        signature = signature if bar.signature is None else bar.signature
        full = bar_length(meter or (4, 4))
        length = full if not bar.length or abs(bar.length - full) < SLACK else round(bar.length, 12)
        printed = re.match(r"\s*(\d{1,9})", bar.number)
        number = int(printed[1]) if printed else number
        shown = meter or meter_of(min(length, 256))
        rows.append(
            (round(onset, DECIMALS), length, number, bar.ending, *shown, 0.0, max(-14, min(signature, 14)))
        )
        onset += length
    check_size(quarters=onset)
    measures = np.array(rows, MEASURE)
    _mark_upbeats(measures)
    return measures


def _mark_upbeats(measures: np.ndarray) -> None:
    """Set the offset of each short bar that lacks its first beats, not its last."""
    lengths, offsets = measures["duration"], measures["offset"]
    lacking = 4 * measures["numerator"] / measures["denominator"] - lengths
    short = lacking > EPSILON
    for index in np.flatnonzero(short):
        follows_half = index > 0 and short[index - 1] and not offsets[index - 1]
        completes = follows_half and abs(lengths[index - 1] - lacking[index]) < EPSILON
        leads_on = index + 1 < len(measures) and not short[index + 1] and not measures["ending"][index]
        if (index == 0 and len(measures) > 1) or completes or (leads_on and lengths[index] < lacking[index]):
            offsets[index] = lacking[index]


def _join_ties(notes: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Join each tied note to the next of its pitch and part, if that starts where it stops."""
    order = np.lexsort((notes["duration"], notes["onset"], notes["pitch"], notes["part"]))
    notes, tied = notes[order], tied[order]
    strings = (notes["part"].astype(int) * 128 + notes["pitch"]).tolist()
    onsets, ends = notes["onset"].tolist(), (notes["onset"] + notes["duration"]).tolist()
    first_of: dict[int, int] = {}
    for index in np.flatnonzero(tied).tolist():
        for later in range(index + 1, min(index + 64, len(notes))):
            if strings[later] != strings[index] or onsets[later] > ends[index] + SLACK:
                break
            if onsets[later] >= ends[index] - SLACK and later not in first_of:
                first = first_of[later] = first_of.get(index, index)
                notes["duration"][first] = ends[later] - onsets[first]
                break
    return np.delete(notes, list(first_of))
