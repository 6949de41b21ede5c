"""What the readers of labels share: keys as people write them, and the time of a measure and beat."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from chordpath.files import InputError
from chordpath.music.label import Key, Label
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.pitch import parse_pitch

NO_CHORD = ("nc", "n.c.", "@none")

_KEY = re.compile(
    r"(?P<letter>[A-Ga-g])(?:[ -]?(?P<word>(?i:flat|sharp))|(?P<signs>[#b♯♭-]{0,3}))"
    r"[ -]?(?:(?P<major>M|(?i:maj(?:or|\.)?))|(?P<minor>m|(?i:min(?:or|\.)?)))?:?"
)


class Statement(NamedTuple):
    """A key, and a chord in it unless `label` is None. The chord lasts until the next, or for `duration`.

    A key alone leaves the chord before it sounding; with a duration of zero it says that there is no chord.
    """

    onset: float
    key: Key
    label: Label | None = None
    duration: float = math.inf


class Bar(NamedTuple):
    """A measure as an analyst names it: `8`, or `8b` for the second ending."""

    number: int
    ending: str = ""

    def __str__(self) -> str:
        return f"{self.number}{self.ending}"


def parse_key(text: str) -> Key:
    """`Bb`, `f#`, `F# minor`, `Am`, `E flat major`. Without a word for the mode, lower case is minor."""
    match = _KEY.fullmatch(text)
    if not match:
        raise InputError(f"{text[:40]!r} is not a key such as Bb, f# or F# minor")
    signs = {"flat": "b", "sharp": "#"}[match["word"].lower()] if match["word"] else match["signs"]
    minor = bool(match["minor"]) or (match["letter"].islower() and not match["major"])
    return Key(parse_pitch(match["letter"] + signs), minor)


def exact_beat(beat: float) -> float:
    """The beat that a rounded one stands for: 1.33 is one and a third, as is 1.3."""
    precise = round(beat, 2) != beat
    for parts, tolerance in (4, 0.001), (3, 0.011), (8, 0.006), (6, 0.011), (12, 0.007), (16, 0.008):
        if abs(beat - round(beat * parts) / parts) < (0.001 if precise else tolerance):
            return round(beat * parts) / parts
    return round(beat * 3) / 3 if not precise and round(beat % 1, 2) in (0.3, 0.6, 0.7) else beat


class Timeline:
    """A piece's bars by the names that an analysis gives them. The two halves of a split bar are one bar."""

    def __init__(self, piece: Piece, named: Iterable[tuple[Bar, float]]) -> None:
        """`named` holds the bars and beats that the analysis names. They decide how the bars are numbered."""
        self._measures = piece.measures.tolist()
        self._opens_late = bool(piece.measures["offset"][0] or piece.notes["onset"][0])
        self._beats = piece.beat_lengths.tolist()
        places = set(named)
        printed, counted = (self._numbering(places, counted=way) for way in (False, True))
        self.counted = self._misfits(places, *counted) < self._misfits(places, *printed)
        self._bars, self._places = counted if self.counted else printed
        self._latest = 0

    def _numbering(
        self, named: set[tuple[Bar, float]], *, counted: bool
    ) -> tuple[list[list[int]], dict[int, list[int]]]:
        """The measures of each bar, and the bars of each number."""
        bars: list[list[int]] = []
        previous, reached, is_open = None, 0.0, False
        for index, (_, duration, number, _, numerator, denominator, offset, _) in enumerate(self._measures):
            if (number == previous and offset > reached - EPSILON) or (counted and is_open and offset):
                bars[-1].append(index)
            else:
                bars.append([index])
            previous, reached = number, offset + duration
            is_open = reached < 4 * numerator / denominator - EPSILON
        places: dict[int, list[int]] = defaultdict(list)
        numbers = [self._measures[bar[0]][2] for bar in bars]
        for place, number in enumerate(self._numbers(numbers, {bar for bar, _ in named}, counted)):
            places[number].append(place)
        return bars, places

    def _misfits(
        self, named: set[tuple[Bar, float]], bars: list[list[int]], places: dict[int, list[int]]
    ) -> int:
        """How many of the named places lie in a bar that is not there, or in the missing half of one."""

        def holds(place: int, beat: float) -> bool:
            first, last = self._measures[bars[place][0]], self._measures[bars[place][-1]]
            into_bar = (beat - 1) * self._beats[bars[place][0]]
            starts_later = place and into_bar < first[6] - EPSILON
            return not starts_later and into_bar < last[6] + last[1] + (len(bars[place]) > 1) * first[1]

        return sum(not any(holds(place, beat) for place in places.get(bar.number, ())) for bar, beat in named)

    def _numbers(self, numbers: list[int], named: set[Bar], counted: bool) -> list[int]:
        """The printed numbers, unless the analysis counts an upbeat or endings that the piece does not."""
        if numbers[0] == 1 and self._opens_late and Bar(0) in named:
            numbers = [number - 1 for number in numbers]
        printed = Counter(numbers)
        if not counted and all(printed[bar.number] > 1 for bar in named if bar.ending == "b"):
            return numbers
        # Count straight through, and give each second ending its first ending's numbers again.
        renumbered, behind, first_ending, highest = [], 0, 0, -2
        for number in range(numbers[0], numbers[0] + len(numbers)):
            if first_ending and Bar(number - behind, "a") not in named:
                if Bar(number - behind - first_ending, "b") in named:
                    behind += first_ending
                first_ending = 0
            first_ending += number - behind > highest and Bar(number - behind, "a") in named
            highest = max(highest, number - behind)
            renumbered.append(number - behind)
        return renumbered

    def place(self, bar: Bar) -> int:
        """Which bar of the piece this is. Where numbers start again, it is the next one of that number."""
        places = self._places.get(bar.number)
        turn = ord(bar.ending or "a") - ord("a")
        if not places or turn >= len(places):
            raise InputError(f"the piece has no measure {bar}")
        if bar.ending:
            self._latest = places[turn]
        else:
            self._latest = next((place for place in places if place >= self._latest), places[0])
        return self._latest

    def meter(self, place: int) -> tuple[int, int]:
        return self._measures[self._bars[place][0]][4:6]

    def time(self, place: int, beat: float, beat_length: float | None = None) -> float:
        """A beat that an upbeat lacks is the upbeat's start."""
        first, *others = self._bars[place]
        into_bar = (beat - 1) * (beat_length or self._beats[first])
        part = max([first, *(index for index in others if self._measures[index][6] < into_bar + EPSILON)])
        onset, duration, _, _, numerator, denominator, offset, _ = self._measures[part]
        if not 0 <= into_bar < max(offset + duration, 4 * numerator / denominator) - EPSILON:
            raise InputError(f"a measure of {numerator}/{denominator} has no beat {beat:g}")
        return onset + max(into_bar - offset, 0)
