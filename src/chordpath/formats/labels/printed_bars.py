"""A piece's bars as RomanText and chord charts count them. A bar that a repeat sign splits is one."""

from bisect import bisect_left
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from chordpath.formats.score import meter_of
from chordpath.music.piece import EPSILON, Piece

LETTERS = ("", *"abcdefgh")


class PrintedBar(NamedTuple):
    number: int
    letter: str  # Tells bars of one number apart, as in 8a and 8b.
    movement: int  # From 1.
    onset: float
    length: float
    offset: float  # What it lacks at its start.
    meter: tuple[int, int]
    beat_length: float

    @property
    def slashes(self) -> int:
        """How many a chart gives the bar: one for each beat, or two for a beat of a half note."""
        beat = self.fitted().beat_length
        return max(round(self.length / (1 if beat == 2 else beat)), 1)

    def fitted(self) -> PrintedBar:
        """The bar in a meter of its own length. That keeps its beat, if it has a whole number of them."""
        numerator, denominator = meter = meter_of(self.length, self.meter[1])
        whole_beats = numerator * 4 / denominator % self.beat_length == 0 and denominator == self.meter[1]
        dotted = whole_beats and (numerator > 3 or denominator > 4)
        return self._replace(
            offset=0, meter=meter, beat_length=self.beat_length if dotted else 4 / denominator
        )


def printed_bars(piece: Piece) -> list[PrintedBar]:
    bars: list[PrintedBar] = []
    for movement, (first, stop) in enumerate(pairwise([*piece.movements, len(piece.measures)]), 1):
        joined: list[PrintedBar] = []
        for (onset, length, number, ending, *meter, offset, _), beat in zip(
            piece.measures[first:stop].tolist(), piece.beat_lengths[first:stop].tolist(), strict=True
        ):
            letter = LETTERS[min(ending, len(LETTERS) - 1)]
            last = joined[-1] if joined else None
            if last and number == last.number and offset > last.offset + last.length - EPSILON:
                joined[-1] = last._replace(length=last.length + length)
            else:
                joined.append(PrintedBar(number, letter, movement, onset, length, offset, tuple(meter), beat))
        bars += _lettered(joined)
    return bars


def _lettered(bars: list[PrintedBar]) -> list[PrintedBar]:
    """Endings keep their letters only where they share their numbers. Neighbours of one number get some."""
    uses = Counter(number for number, _ in {bar[:2] for bar in bars})
    twins = {bar.number for bar, following in pairwise(bars) if bar[:2] == following[:2]}
    turns: Counter[int] = Counter()
    lettered = []
    for bar in bars:
        turns[bar.number] += 1
        letter = bar.letter if uses[bar.number] > 1 else ""
        if bar.number in twins and turns[bar.number] < len(LETTERS):
            letter = LETTERS[turns[bar.number]]
        lettered.append(bar._replace(letter=letter))
    return lettered


def in_bars(bars: list[PrintedBar], onsets: list[float]) -> list[range]:
    """For each bar, which of the ascending `onsets` lie in it."""
    edges = [0, *(bisect_left(onsets, bar.onset - EPSILON) for bar in bars[1:]), len(onsets)]
    return [range(*pair) for pair in pairwise(edges)]
