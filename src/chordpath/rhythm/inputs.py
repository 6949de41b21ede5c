"""What the network sees of a performance: numbers for each onset, which is a chord or a lone note."""

from typing import NamedTuple

import numpy as np

from chordpath.kernels import compiled
from chordpath.music.meter import Meter, beats_per_bar, is_compound
from chordpath.rhythm.beats import chord_numbers

GRID_PACE = 0.5  # Music on a grid is heard at these seconds a quarter, so its written tempo plays no part.
PERIODS = np.outer([0.25, 0.5, 1, 2, 4], [1, 1.22, 1.5, 1.73]).ravel()  # Seconds, of the resonators.
RINGING = 1.5  # The periods in which a resonator dies away.
HORIZONS = np.array([0.15, 0.4, 1.0, 2.5, 12.0])  # Seconds over which harmony is compared.
GROUPS = np.array([2.0, 3, 4, 6, 8, 12, 16])  # Periods too, counted in the short notes of the passage.
LAGS = (1, 2, 3, 4, 6, 8, 12, 16)  # Onsets after which a figure may repeat.
COUNTS = (2, 3, 4)  # The beats to a bar that the network tells apart.
CHANNELS = 285


class Performance(NamedTuple):
    """Notes in order of onset. Times are seconds."""

    onsets: np.ndarray
    releases: np.ndarray
    pitches: np.ndarray
    velocities: np.ndarray | None = None
    pedal: np.ndarray = np.zeros((0, 2))  # Rows of the times at which the sustain pedal goes down and up.
    on_grid: bool = False

    @classmethod
    def of_grid(cls, notes: np.ndarray) -> Performance:
        """From the notes of a Piece, in order."""
        notes = notes[notes["duration"] > 0]
        onsets = notes["onset"] * GRID_PACE
        return cls(onsets, onsets + notes["duration"] * GRID_PACE, notes["pitch"], on_grid=True)


def inputs_of(played: Performance, meter: Meter | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The seconds of the onsets [N], and their inputs [N, CHANNELS]. The first channel is always 1."""
    chord = chord_numbers(played.onsets)
    firsts = np.flatnonzero(np.diff(chord, prepend=-1))
    sizes = np.diff(firsts, append=len(chord))
    times = np.add.reduceat(played.onsets, firsts) / sizes
    pitches, lengths = played.pitches.astype(int), (played.releases - played.onsets).clip(0.02, 8)
    low, high = np.minimum.reduceat(pitches, firsts), np.maximum.reduceat(pitches, firsts)
    velocities = np.zeros(len(chord)) if played.velocities is None else played.velocities / 16

    def most(values: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
        return np.maximum.reduceat(np.where(among, values, 0), firsts)

    gaps = np.log(np.diff(times, prepend=times[0] - 2, append=times[-1] + 2).clip(0.03, 6)) + 1.5
    is_bass, is_top = pitches == low[chord], pitches == high[chord]
    # These are given as they are, and against their mean nearby.
    plain = np.column_stack(
        [
            gaps[:-1], gaps[1:], np.log(sizes), (low - 55) / 12, (high - 67) / 12,
            *(np.log(most(lengths, among)) + 1.2 for among in (is_bass, is_top)), np.log(most(lengths)) + 1.2,
            most(velocities), most(velocities, is_bass), np.add.reduceat(velocities, firsts) / sizes,
        ]
    )  # fmt: skip
    nearby = np.add(*_decayed(np.column_stack([np.ones(len(times)), plain]), times, np.array([-1 / 1.5])))[
        :, 0
    ]
    relative = plain - (plain + nearby[:, 1:]) / (1 + nearby[:, :1])
    plain[:, -3:] = (plain[:, -3:] - plain[:, -3:].mean(axis=0)) / 2
    harmony = _harmony(times, chord, pitches, np.sqrt(lengths), low)
    prominence = _prominence(times, low, high)
    accents = np.column_stack(
        [
            np.ones(len(times)),
            2 * relative[:, 2] + relative[:, -3] + relative[:, 1],
            relative[:, 7] - relative[:, 3] + relative[:, 5] / 2,
            6 * (harmony[:, 1] - harmony[:, 1].mean()) + prominence[:, 1] - prominence[:, 1].mean(),
        ]
    )
    contour = np.tanh((low + high - np.convolve(np.pad(low + high, 2, "edge"), np.ones(5) / 5, "valid")) / 12)
    shapes = np.column_stack([accents[:, 1] + accents[:, 2], 3 * contour])
    held = firsts - np.searchsorted(np.sort(played.releases), times + 0.06)
    index = np.arange(len(times))
    columns = [
        np.ones(len(times)), plain, relative, harmony, prominence, _figures(low, high, gaps[1:]),
        np.tanh(3 * np.diff(gaps)), np.log1p(held.clip(min=0)), 30 * (times - played.onsets[firsts]),
        index == 0, np.exp(-index / 8), np.exp(-index[::-1] / 4), _pedalling(times, played.pedal),
        _pulses(times, accents, PERIODS, RINGING),
        _pulses(_in_short_notes(times), shapes, GROUPS, 3.0),
        np.tile(_given(played, meter), (len(times), 1)),
    ]  # fmt: skip
    return times, np.hstack([column.reshape(len(times), -1) for column in columns], dtype=np.float32)


def _given(played: Performance, meter: Meter | None) -> list[bool]:
    count = beats_per_bar(meter[0]) if meter else 0
    kinds = [bool(meter and is_compound(meter[0]) == compound) for compound in (False, True)]
    flags = [played.on_grid, played.velocities is None, len(played.pedal) > 0]
    return [*flags, *kinds, *(count == each for each in COUNTS)]


def _harmony(
    times: np.ndarray, chord: np.ndarray, pitches: np.ndarray, weights: np.ndarray, low: np.ndarray
) -> np.ndarray:
    """How the harmony changes at each onset, and its pitch classes and bass counted from the local scale."""
    struck = np.bincount(chord * 12 + pitches % 12, weights, 12 * len(times)).reshape(-1, 12)
    before, after = _decayed(struck, times, -1 / HORIZONS)
    after += struck[:, None]
    around = before[:, -1] + after[:, -1]
    before, after, here = (
        each / (np.sqrt(np.einsum("...p,...p", each, each))[..., None] + 1e-6)
        for each in (before[:, :-1], after[:, :-1], struck)
    )
    change = 1 - np.einsum("nhp,nhp->nh", before, after)
    fits = [np.einsum("nhp,np->nh", each[:, 1:3], here) for each in (before, after)]
    on_fifths = 2 * np.pi * 7 * np.arange(12) / 12
    centre = np.rint(np.arctan2(around @ np.sin(on_fifths), around @ np.cos(on_fifths)) * 6 / np.pi) * 7
    classes = (centre.astype(int)[:, None] + np.arange(12)) % 12
    degrees = np.take_along_axis(here, classes, axis=1)
    return np.column_stack([2 * change, *fits, degrees, classes == low[:, None] % 12])


def _prominence(times: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For how long, before and after, each onset has the lowest note, and the highest."""
    reaches = [
        abs(times[::step][_last_as_low(line[::step])] - times[::step])[::step]
        for line in (low, -high)
        for step in (1, -1)
    ]
    return np.log(np.where(np.array(reaches) > 0, reaches, 8).clip(0.05, 8)).T / 2 + 0.3


def _figures(low: np.ndarray, high: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The steps of the outer lines, and whether their notes, steps and rhythm repeat earlier ones."""
    steps = [np.diff(line, prepend=line[0]) for line in (low, high)]
    columns = [np.tanh(step / size) for step in steps for size in (2, 10)]
    for lag in LAGS:
        moved = [abs(line - np.roll(line, lag)) for line in (low, high, *steps, gaps)]
        columns += [
            (moved[0] == 0) / 2 + (moved[1] == 0) / 2,
            2 / (2 + moved[2] + moved[3]) * (moved[4] < 0.3),
        ]
    return np.column_stack(columns)


def _pedalling(times: np.ndarray, pedal: np.ndarray) -> np.ndarray:
    """How near each onset is to the last and the next press and lift. A pianist changes just after a beat."""
    columns = []
    for moves in pedal.T:
        moves = np.concatenate([[-np.inf], np.sort(moves), [np.inf]])
        following = np.searchsorted(moves, times)
        columns += [np.exp((moves[following - 1] - times) / 0.2), np.exp((times - moves[following]) / 0.2)]
    return np.column_stack(columns)


def _in_short_notes(times: np.ndarray) -> np.ndarray:
    """Times counted in whole notes of the shortest usual value nearby, which undoes rubato."""
    gaps = np.diff(times, prepend=times[0] - 1)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(gaps, 8, "edge"), 17)
    return np.cumsum(np.rint(gaps / np.partition(nearby, 5)[:, 5] - 0.1).clip(max=32))


def _pulses(times: np.ndarray, accents: np.ndarray, periods: np.ndarray, ringing: float) -> np.ndarray:
    """The strength and phase, at each onset, of a pulse of each period in the accents around it."""
    rates = (2j * np.pi - 1 / ringing) / periods
    before, after = _decayed(accents, times, rates)
    totals = sum(_decayed(np.ones((len(times), 1)), times, rates.real))
    pulses = (before + after.conj()) * (2 / (totals + 1))
    return pulses.view(np.float32)


def _decayed(values: np.ndarray, times: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[N, rates, C] sums of the rows before each onset, and after it, weighted by exp(rate * distance)."""
    factors = np.exp(np.diff(times)[:, None] * rates).astype(np.complex64 if rates.imag.any() else np.float32)
    sums = np.zeros((2, len(times), len(rates), values.shape[1]), factors.dtype)
    _accumulate(np.ascontiguousarray(values, np.float32), factors, sums)
    return sums[0], sums[1]


@compiled
def _accumulate(values: np.ndarray, factors: np.ndarray, sums: np.ndarray) -> None:
    for on in range(len(factors)):
        back = len(factors) - 1 - on
        for rate in range(factors.shape[1]):
            for c in range(values.shape[1]):
                sums[0, on + 1, rate, c] = factors[on, rate] * (sums[0, on, rate, c] + values[on, c])
                sums[1, back, rate, c] = factors[back, rate] * (
                    sums[1, back + 1, rate, c] + values[back + 1, c]
                )


@compiled
def _last_as_low(line: np.ndarray) -> np.ndarray:
    """The index of the latest earlier value that is as low as each, or else its own."""
    found = np.arange(len(line))
    for index in range(1, len(line)):
        other = index - 1
        while line[other] > line[index] and found[other] != other:
            other = found[other]
        found[index] = other if line[other] <= line[index] else index
    return found
