"""The measures of a MIDI file, from its time signatures."""

import math
import re

import numpy as np

from chordpath.formats.limits import check_size
from chordpath.formats.midi.smf import CUE, KEY_SIGNATURE, TIME_SIGNATURE, MidiFile
from chordpath.formats.score import Bar, lay_out
from chordpath.music.meter import Meter, bar_length
from chordpath.music.piece import EPSILON
from chordpath.rhythm.grid import snapped

BAR_CUE = "bar {}"  # A cue point that gives a bar its printed number.


def stated_meters(midi: MidiFile, end: float) -> dict[float, Meter]:
    return {
        time: (data[0], 2 ** data[1])
        for time, data in _timed(midi, TIME_SIGNATURE)
        if len(data) > 1 and data[0] and data[1] <= 7 and time < end
    }


def cued_numbers(midi: MidiFile) -> dict[float, int]:
    cues = ((time, re.fullmatch(rb"bar (\d{1,6})", data)) for time, data in _timed(midi, CUE))
    return {time: int(cue[1]) for time, cue in cues if cue}


def measures_of(
    midi: MidiFile,
    meters: dict[float, Meter],
    numbers: dict[float, int],
    first: float,
    end: float,
    origin: float,
) -> np.ndarray:
    """Bars for notes from `first` to `end`. Time zero is `origin` quarter notes into the file."""
    bars = _tiled({0.0: (4, 4)} | {time: meter for time, meter in meters.items() if time < end}, end)
    _restore_meters(bars)
    measures = lay_out(bars)
    measures["number"] = _numbers(measures, numbers, first)
    for time, data in _timed(midi, KEY_SIGNATURE):
        if data and abs(sharps := int.from_bytes(data[:1], signed=True)) <= 7:
            measures["signature"][np.searchsorted(measures["onset"], time - origin - EPSILON) :] = sharps
    return measures


def _timed(midi: MidiFile, kind: int) -> list[tuple[float, bytes]]:
    events = midi.metas(kind)
    times = snapped(midi.quarters(np.array([tick for tick, _ in events], int)), midi.resolution)
    return list(zip(times.tolist(), (data for _, data in events), strict=True))


def _tiled(meters: dict[float, Meter], end: float) -> list[Bar]:
    """Bars up to the last note. Each time signature starts a bar, and so may cut the one before short."""
    bars: list[Bar] = []
    for (start, meter), stop in zip(meters.items(), [*list(meters)[1:], None], strict=True):
        length = bar_length(meter)
        count = math.ceil(((stop or end) - start - EPSILON) / length)
        check_size(measures=len(bars) + count)
        bars += [Bar(length, meter=meter) for _ in range(count)]
        if stop and count:
            bars[-1].length = stop - start - (count - 1) * length
    return bars


def _restore_meters(bars: list[Bar]) -> None:
    """MIDI can write a pickup or the halves of a split bar only as meters of their own. Undo that."""
    for before, first, second, after in zip(bars, bars[1:], bars[2:], bars[3:], strict=False):
        fill_a_bar = before.meter and abs(first.length + second.length - bar_length(before.meter)) < EPSILON
        if fill_a_bar and after.meter != second.meter:
            first.meter = second.meter = before.meter
    if len(bars) > 1 and bars[1].meter and bars[0].length < bar_length(bars[1].meter) - EPSILON:
        # Where 5/4 and 6/4 take turns, an opening 5/4 is no pickup.
        recurs = sum(bar.meter == bars[0].meter for bar in bars[1:-1]) > 1
        if not recurs or 2 * bars[0].length <= bars[1].length:
            bars[0].meter = bars[1].meter
            if abs(bars[0].length + bars[-1].length - bars[-2].length) < EPSILON:
                bars[-1].meter = bars[-2].meter


def _numbers(measures: np.ndarray, cued: dict[float, int], first_note: float) -> np.ndarray:
    """A pickup, short or padded with silence, is bar 0. The halves of a split bar share a number."""
    if not cued:
        padded = len(measures) > 1 and 0.5 <= first_note / measures["duration"][0] < 1
        return np.cumsum(measures["offset"] == 0) - padded
    times, numbers = np.array([*({0.0: 1} | cued).items()]).T
    firsts, bars = np.searchsorted(measures["onset"], times - 0.01), np.arange(len(measures))
    latest = np.searchsorted(firsts, bars, side="right") - 1
    return numbers[latest] + bars - firsts[latest]
