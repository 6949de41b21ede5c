"""The grid of beats behind MIDI times: whether there is one, and which of its points a time stands for."""

from typing import Literal

import numpy as np

from chordpath.music.piece import EPSILON

# Parts of a quarter note, the likeliest first.
PLAIN = (1, 2, 4, 3, 6, 8, 12)
FINE = (*PLAIN, 16, 5, 24, 7, 10, 9, 32, 14, 20, 48, 11, 13, 15, 18, 28)
SHIFTED = (4, 6)  # The grids that a shifted file is tried on.
NEAR = 0.03  # A sequenced note this close to a plain point is meant to be on it. Less than a 128th note.
LOOSE = 0.06  # The same for a file that is mostly off its grid. Less than a 64th note.
PLAYED = 0.11  # How far from a beat or half beat a note may fall when it was played to a click.
GATE = 0.12  # The share of its length by which an exporter may shorten a note.

# Notes that were quantised to a grid show that it is meant. A detailed tempo map shows that someone edited
# the file in a sequencer, with its bar lines in view.
Fit = Literal["exact", "edited", "near", "shifted"]
DETAILED = 20  # Changes of tempo.


def is_live(onsets: np.ndarray, resolution: float) -> bool:
    """Whether the onsets ignore the file's beats, as when someone plays without a click."""
    moments = np.unique(onsets)
    if _is_quantised(moments, resolution):
        return False
    # Onsets near a grid add up in phase at its frequency. Others cancel, but for chance.
    frequencies = [parts for parts in PLAIN if 2 * parts <= resolution]
    resonance = max((abs(np.exp(2j * np.pi * parts * moments).mean()) for parts in frequencies), default=1)
    chords = 1 + np.count_nonzero(np.diff(moments) > 0.1)
    return bool(resonance < min(0.2 + 1.7 / np.sqrt(chords), 0.85))


def fit_of(onsets: np.ndarray, tempos: int) -> tuple[Fit, float]:
    """How onsets on a grid fit the file's own, and by how many quarter notes they are shifted."""
    moments = np.unique(onsets)
    if np.mean(abs(moments * 24 - np.rint(moments * 24)) < 0.06) > 0.99:
        return "edited" if tempos > DETAILED else "exact", 0.0
    pulses = np.array([np.exp(2j * np.pi * parts * moments).mean() for parts in SHIFTED])
    best = int(np.argmax(abs(pulses) >= 0.8 * abs(pulses).max()))
    shift = float(np.angle(pulses[best]) / (2 * np.pi * SHIFTED[best]))
    shift *= abs(pulses[best]) > 0.5 and abs(shift) > NEAR
    return "shifted" if abs(shift) > LOOSE else "near", float(shift)


def _is_quantised(moments: np.ndarray, resolution: float) -> bool:
    """Judged by the gaps between onsets, since one odd bar shifts all that follows it."""
    gaps = np.diff(moments)
    parts = 24 if resolution >= 96 else 4
    exact = (abs(gaps * parts - np.rint(gaps * parts)) * resolution < 0.999 * parts) & (gaps > NEAR * 2)
    return bool(exact.sum() >= 0.7 * len(gaps))


def _simplest(
    times: np.ndarray, divisions: tuple[int, ...], early: float, late: float | np.ndarray
) -> np.ndarray:
    """The first grid point from `early` before each time to `late` after it, or NaN."""
    found = np.full(times.shape, np.nan)
    for parts in divisions:
        point = np.ceil((times - early) * parts) / parts
        found = np.where(np.isnan(found) & (point <= times + late), point, found)
        if not np.isnan(found).any():
            break
    return found + 0.0  # No negative zero.


def _first_known(*choices: np.ndarray) -> np.ndarray:
    result = choices[0]
    for choice in choices[1:]:
        result = np.where(np.isnan(result), choice, result)
    return result


def snapped(times: np.ndarray, resolution: float = np.inf) -> np.ndarray:
    """Undo the rounding of tuplets to ticks, and move a time that is nearly on the grid onto it."""
    rounding = max(min(0.9 / resolution, 0.004), EPSILON / 10)
    return _first_known(
        _simplest(times, FINE, rounding, rounding), _simplest(times, PLAIN, NEAR, NEAR), times
    )


def snapped_notes(onsets: np.ndarray, ends: np.ndarray, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """The onsets and ends that the notes of a sequenced file stand for."""
    moments, moment = np.unique(onsets, return_inverse=True)
    if _is_quantised(moments, resolution):
        points = snapped(moments, resolution)
        tick = 1.1 / resolution  # Exporters often release a note one tick early.
        following = np.searchsorted(moments, ends).clip(max=len(moments) - 1)
        stops = _first_known(
            np.where(moments[following] == ends, points[following], np.nan),
            _simplest(ends, (8, 12), EPSILON, EPSILON),
            np.where(abs(moments[following] - ends) < tick, points[following], np.nan),
        )
        tolerance = NEAR
    else:
        spread = np.median(abs(moments * 12 - np.rint(moments * 12))) / 12
        tolerance = float(np.clip(3 * spread, NEAR, LOOSE))
        reach = PLAYED if tolerance > 0.9 * LOOSE else tolerance
        near_eighth = _simplest(moments, (2,), reach, reach)
        points = _first_known(near_eighth, _simplest(moments, PLAIN, tolerance, tolerance), moments)
        stops = _simplest(ends, (4, 3), tolerance, tolerance)
    gated = _simplest(ends, PLAIN, tolerance, np.maximum(tolerance, GATE * (ends - onsets)))
    passed = np.searchsorted(moments, ends, side="right") - 1
    overlaps = ends - moments[passed] < np.minimum(PLAYED, GATE * (ends - onsets))
    starts = points[moment]
    stops = _first_known(stops, np.where(overlaps, points[passed], np.nan), gated, ends)
    return starts, np.where((stops > starts) & (ends > onsets), stops, starts + ends - onsets)
