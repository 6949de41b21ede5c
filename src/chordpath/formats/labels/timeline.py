"""The time of a place in a piece, as an analyst names it: by bar and beat, or in seconds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.music.piece import EPSILON, Piece

ROUNDING = 0.011  # How far a printed time or beat may be from the true one.
TIMING = 0.05  # How many seconds from a note a label may start, and still start with that note.
ANY_BEAT = 0.0
# Without the piece, a file can only be read in a unit that it has.
type Unit = Literal["quarters", "seconds"]


class NeedsPieceError(InputError):
    """The file has no times in the unit that was asked for."""

    def __init__(self, places: str) -> None:
        super().__init__(f"places its labels by {places}, so it needs the piece that they are for")


class Bar(NamedTuple):
    """A measure as an analyst names it: `8`, or `8b` for the second ending."""

    number: int
    ending: str = ""
    movement: int = 0  # From 1, or 0 where none is named.

    def __str__(self) -> str:
        return f"{self.number}{self.ending}" + f" in movement {self.movement}" * bool(self.movement)


class _Measure(NamedTuple):
    onset: float
    duration: float
    number: int
    ending: int
    numerator: int
    denominator: int
    offset: float
    beat: float

    @property
    def reach(self) -> float:
        """How far into its bar it ends."""
        return self.offset + self.duration

    @property
    def full(self) -> float:
        return 4 * self.numerator / self.denominator


type Place = tuple[_Measure, ...]  # A bar: one measure, or the two halves of a split one.
type Numbering = dict[int, list[Place]]
type Named = set[tuple[Bar, float]]


def exact_beat(beat: float) -> float:
    """The beat that a rounded one stands for: 1.33 is one and a third, as is 1.3."""
    precise = round(beat, 2) != beat
    for parts, tolerance in (4, 0.001), (3, 0.011), (8, 0.006), (6, 0.011), (12, 0.007), (16, 0.008):
        if abs(beat - round(beat * parts) / parts) < (0.001 if precise else tolerance):
            return round(beat * parts) / parts
    return round(beat * 3) / 3 if not precise and round(beat % 1, 2) in (0.3, 0.6, 0.7) else beat


class Timeline:
    """A piece's bars by the names that an analysis gives them.

    `named` holds the bars and beats of the analysis. The bars go by their printed numbers, unless more of
    those places exist when the bars are counted. `notices` then says so.
    """

    def __init__(self, piece: Piece, named: Iterable[tuple[Bar, float]] = ()) -> None:
        self.piece = piece
        self.notices: list[str] = []
        self._latest = 0.0
        self._numberings: dict[int, Numbering] = {}
        rows = piece.measures[list(_Measure._fields[:-1])].tolist()
        beats = piece.beat_lengths.tolist()
        self._measures = measures = [_Measure._make((*row, b)) for row, b in zip(rows, beats, strict=True)]
        movements = [measures, *(measures[a:b] for a, b in pairwise([*piece.movements, None]))]
        by_movement: dict[int, Named] = defaultdict(set)
        for bar, beat in named:
            by_movement[bar.movement].add((bar._replace(movement=0), beat))
        for movement, places in by_movement.items():
            if movement < len(movements):
                self._numberings[movement] = self._best_numbering(movements[movement], places)

    def place(self, bar: Bar, *, advance: bool = True) -> Place:
        """Which bar of the piece this is. Where numbers start again, it is the next one of that number."""
        places = self._numberings.get(bar.movement, {}).get(bar.number, [])
        if bar.ending:
            turn = ord(bar.ending) - ord("a")
            places = [each for each in places if each[0].ending == turn + 1] or places[turn:][:1]
        if not places:
            raise InputError(f"the piece has no measure {bar}")
        found = next((each for each in places if each[0].onset >= self._latest), places[0])
        self._latest = found[0].onset if advance else self._latest
        return found

    @staticmethod
    def time(place: Place, beat: float, beat_length: float | None = None) -> float:
        """A beat that an upbeat lacks is the upbeat's start."""
        into_bar = (beat - 1) * (beat_length or place[0].beat)
        part = [place[0], *(half for half in place[1:] if half.offset < into_bar + EPSILON)][-1]
        if not 0 <= into_bar < max(part.reach, part.full) - EPSILON:
            raise InputError(f"a measure of {part.numerator}/{part.denominator} has no beat {beat:g}")
        return part.onset + max(into_bar - part.offset, 0)

    def locate(self, time: float) -> tuple[int, float]:
        """The printed number of the measure that holds a time, and the beat there."""
        measure = self._measures[max(bisect_left(self._measures, (time + EPSILON,)) - 1, 0)]
        return measure.number, 1 + (time - measure.onset + measure.offset) / measure.beat

    def snapped(self, time: float) -> float:
        """The time of a note or bar line that a printed time stands for, or else the time itself."""
        nearest = self._nearest(time)
        return nearest if abs(nearest - time) < ROUNDING else time

    def at_seconds(self, seconds: float) -> float:
        index = max(int(self._tempo_seconds.searchsorted(seconds, "right")) - 1, 0)
        onset, rate = self.piece.tempos[index].item()
        time = onset + float(seconds - self._tempo_seconds[index]) / rate if rate else onset
        for near, leeway in (self._nearest(time), TIMING), (round(time * 48) / 48, 0.002):
            if abs(near - time) * rate < leeway:
                return max(near, 0)
        return max(time, 0)

    def is_moment(self, time: float) -> bool:
        """Whether a note or a bar starts then."""
        return abs(self._nearest(time) - time) < ROUNDING

    @cached_property
    def end(self) -> float:
        """When both the last note and the last bar are over."""
        last = self.piece.measures[-1]
        return max(self.piece.end, float(last["onset"] + last["duration"]))

    @cached_property
    def _moments(self) -> list[float]:
        piece = self.piece
        return np.unique(np.r_[piece.notes["onset"], piece.measures["onset"], piece.end]).tolist()

    @cached_property
    def _tempo_seconds(self) -> np.ndarray:
        return self.piece.seconds(self.piece.tempos["onset"])

    def _nearest(self, time: float) -> float:
        after = bisect_left(self._moments, time)
        return min(self._moments[max(after - 1, 0) : after + 1], key=lambda each: abs(each - time))

    def _best_numbering(self, measures: list[_Measure], named: Named) -> Numbering:
        opens_late = bool(measures[0].offset or self.piece.notes["onset"][0] > measures[0].onset)
        bars = {bar for bar, _ in named}
        printed = _numbering(_places(measures), bars, opens_late, counted=False)
        if not _misfits(printed, named):
            return printed
        counted = (_numbering(_places(measures, join), bars, opens_late) for join in (True, False))
        best = min([printed, *counted], key=lambda numbering: _misfits(numbering, named))
        if best is not printed:
            self.notices = ["counted the bars, since the piece's printed numbers do not fit the labels"]
        return best


def _places(measures: list[_Measure], join: bool = False) -> list[Place]:
    """The halves of a split bar are one bar if they have one number, and with `join` in any case."""
    places: list[Place] = []
    for before, measure in pairwise([measures[0], *measures]):
        continues = measure.number == before.number and measure.offset > before.reach - EPSILON
        completes = join and measure.offset and before.reach < before.full - EPSILON
        if places and (continues or completes):
            places[-1] += (measure,)
        else:
            places.append((measure,))
    return places


def _numbering(places: list[Place], named: set[Bar], opens_late: bool, *, counted: bool = True) -> Numbering:
    """The bars of each number. An analysis may count an upbeat or endings otherwise than the piece does."""
    shift = places[0][0].number == 1 and opens_late and Bar(0) in named
    numbering: Numbering = defaultdict(list)
    for place in places:
        numbering[place[0].number - shift].append(place)
    if not counted and all(_has_second_ending(numbering[bar.number]) for bar in named if bar.ending == "b"):
        return numbering
    # Count straight through, and give each second ending its first ending's numbers again.
    numbering, behind, first_ending, highest = defaultdict(list), 0, 0, -2
    for count, place in enumerate(places, places[0][0].number - shift):
        if first_ending and place[0].ending != 1 and Bar(count - behind, "a") not in named:
            if Bar(count - behind - first_ending, "b") in named:
                behind += first_ending
            first_ending = 0
        number = count - behind
        first_ending += number > highest and (place[0].ending == 1 or Bar(number, "a") in named)
        highest = max(highest, number)
        numbering[number].append(place)
    return numbering


def _has_second_ending(places: list[Place]) -> bool:
    return len(places) > 1 or any(place[0].ending == 2 for place in places)


def _misfits(numbering: Numbering, named: Named) -> int:
    """How many of the named places lie in a bar that is not there, or in the missing half of one."""

    def holds(place: Place, beat: float) -> bool:
        into_bar, first, last = (beat - 1) * place[0].beat, place[0], place[-1]
        too_early = first.onset and into_bar < first.offset - EPSILON
        too_late = into_bar >= last.reach and last.reach < last.full - EPSILON
        return beat == ANY_BEAT or not (too_early or too_late)

    return sum(not any(holds(each, beat) for each in numbering.get(bar.number, ())) for bar, beat in named)
