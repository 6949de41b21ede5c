"""The least change that gives a MIDI file its bars.

`bar_lines` is for notes on a grid. It keeps the file's bars if the notes agree, and else moves them, or
replaces the meter. `tracked` is for live playing, whose beats must be found first.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from chordpath.files import InputError
from chordpath.music.meter import Meter, bar_length, beat_length, beats_per_bar
from chordpath.music.piece import EPSILON, Piece
from chordpath.rhythm.beats import Beats, on_beats
from chordpath.rhythm.grid import Fit
from chordpath.rhythm.inputs import GRID_PACE, Performance
from chordpath.rhythm.outputs import UNITS, Outputs
from chordpath.rhythm.tracker import shipped

COMMON = (4, 4)  # What MIDI assumes, and what many programs write whatever the music.
FEWEST_ONSETS = 8  # In fewer there is nothing to hear.
SURE = 0.4  # The agreement between the path and the network below which beats are in doubt.
STEADY, EVEN = 0.25, 0.35  # The unevenness above which beats are in doubt, and notes are no even stream.
OPENING = 2500  # The notes by which a file's own bars are judged.
SILENT = -4.0  # The log odds of a beat or a bar line where no note starts.
INDEPENDENT = 4.0  # Music repeats itself, so all of its bars together are as much evidence as this many.
# What a move of the bar lines must gain, in log odds: for a pickup of up to a third of a bar, for a longer
# one, for one of just half a bar, which is easily mistaken, and in a file that starts with silence.
SHORT_PICKUP, LONG_PICKUP, HALF_BAR, AFTER_SILENCE = 4.0, 12.0, 10.0, 8.0
OTHER_METER = 0.15  # How much better than 4/4 another meter must agree with the network.
MOVED = "moved bar lines that the notes contradict"

Meters = dict[
    float, Meter
]  # The meter from each time on. Each time is a bar line, but zero may start a pickup.


def _notice(reason: str, meters: list[Meter], pickup: float) -> str:
    """One line that says why bars were guessed, what they are, and how to overrule them."""
    if not reason:
        return ""
    (numerator, denominator), _ = Counter(meters).most_common(1)[0]
    meter = "mostly " * (len(set(meters)) > 1) + f"{numerator}/{denominator}"
    start = (
        f"a pickup of {round(pickup, 2):g} beat{'s' if round(pickup, 2) > 1 else ''}"
        if pickup > EPSILON
        else "no pickup"
    )
    return f"{reason}: guessed {meter} with {start}; --meter and --pickup overrule this"


def _pickup(line: float, first: float, meter: Meter) -> float:
    """The beats from the first note to the next of the bar lines that pass through `line`."""
    return round(line - first, 9) % bar_length(meter) / beat_length(*meter)


def tracked(
    piece: Piece, played: Performance, meter: Meter | None = None, pickup: float | None = None
) -> Piece:
    """A live piece on its tracked beats or, if those are doubtful and nothing was given, still live."""
    tracker, told = shipped(), meter is not None or pickup is not None
    heard = tracker.outputs(played, meter)
    beats = tracker.track(heard, meter) if len(heard.times) >= (2 if told else FEWEST_ONSETS) else None
    if beats is None or (not told and _is_free(heard, beats)):
        line = "found no steady beat, so the labels keep to times; --meter makes bars all the same"
        return replace(piece, notices=(*piece.notices, line))
    if pickup is not None:
        beats = _with_pickup(beats, heard.times[0], pickup)
    piece = on_beats(piece, beats, exact_start=pickup is not None)
    if meter is not None and pickup is not None:
        return piece
    meters = piece.measures[["numerator", "denominator"]].tolist()
    pickup = _pickup(-piece.measures["offset"][0], 0.0, meters[0])
    return replace(
        piece, notices=(*piece.notices, _notice("tracked the beats of live playing", meters, pickup))
    )


def _is_free(heard: Outputs, beats: Beats) -> bool:
    """An even stream of notes has a beat, though the network may doubt which notes it falls on.

    Silent beats do not count as steady, since enough of them make any timing look so.
    """
    sounding = beats.seconds[heard.at(beats.seconds) >= 0]
    is_doubtful = _unevenness(sounding) > STEADY or heard.agreement(heard.beat, beats.seconds) < SURE
    return is_doubtful and _unevenness(heard.times) > EVEN


def _unevenness(times: np.ndarray) -> float:
    """How much a gap usually differs from that one, two or three gaps before, as a log ratio."""
    gaps = np.log(np.diff(times))
    return min(
        (float(np.median(abs(gaps[lag:] - gaps[:-lag]))) for lag in (1, 2, 3) if len(gaps) > 2 * lag),
        default=np.inf,
    )


def _with_pickup(beats: Beats, first: float, pickup: float) -> Beats:
    """Move every bar line by the whole beats that put the first one `pickup` beats after the first note."""
    _check_pickup(pickup, tuple(beats.meters[0]))
    beats = beats.covering(first - 1e-3, first + (pickup + 2) * np.diff(beats.seconds).max())
    line = round(np.interp(first, beats.seconds, np.arange(len(beats.seconds))) + pickup)
    line = max(line, int(np.searchsorted(beats.seconds, first + EPSILON)) * (pickup > 0))
    before = np.arange(-np.ceil(pickup), 0)
    opening = beats.seconds[line] + before * (beats.seconds[line] - first) / (pickup or 1)
    seconds = np.concatenate(
        [opening, beats.seconds[line:] if pickup else [first, *beats.seconds[line + 1 :]]]
    )
    places = np.concatenate([before.astype(int), beats.places[line:] - beats.places[line]])
    meters = np.pad(beats.meters[line:], ((len(before), 0), (0, 0)), "edge")
    return Beats(seconds, places % beats_per_bar(meters[:, 0]), meters)


def _check_pickup(pickup: float, meter: Meter) -> None:
    count = beats_per_bar(meter[0])
    if not 0 <= pickup < count:
        raise InputError(
            f"a pickup of {pickup:g} does not fit a bar of {meter[0]}/{meter[1]}, which has {count} beats"
        )


def bar_lines(
    notes: np.ndarray, stated: Meters, fit: Fit, meter: Meter | None = None, pickup: float | None = None
) -> tuple[Meters, str]:
    """The bars of notes on a grid, in order, and a notice if they were guessed or are in doubt.

    `stated` holds the file's time signatures. A `meter` or a `pickup` overrules them.
    """
    first = float(notes["onset"][0])
    if len(stated) == 1 and next(iter(stated.values()))[0] == 1:
        stated = {}  # One beat to the bar is a way to give no bars.
    own = {0.0: meter} if meter else {0.0: COMMON} | stated
    (_, opening), *later = own.items()
    starts_short = bool(later) and later[0][0] < bar_length(opening) + EPSILON
    if pickup is not None and (meter or later or opening != COMMON):
        (_, opening), *later = later if starts_short else own.items()
        return dict(sorted([*_with_first_line(first, pickup, opening).items(), *later])), ""
    # A short first bar shows that the bar lines are meant, as does silence before a meter that was chosen.
    meant = starts_short or (
        first > 0 and not meter and (later or (fit in ("exact", "edited") and opening != COMMON))
    )
    if pickup is None and (meant or not _is_enough(notes)):
        return own, ""
    if later:
        return _with_pickups(notes, own)

    heard = _hear(notes[:OPENING], meter)
    reason = "" if stated or meter else "found no time signature"
    if opening == COMMON and not meter and (other := _other_bars(heard)):
        reason = reason or "replaced a meter of 4/4 that the notes contradict"
        opening, share = _main_meter(other)
        if share < 0.8 and pickup is None:
            return _along(_bars_of(_hear(notes), None), first, reason)
    if pickup is not None:
        return _with_first_line(first, pickup, opening), _notice(reason, [opening], pickup)

    # Exporters start a pickup on a bar line, and then all bars are even, as in a meter that was given.
    if (first == 0 and fit != "shifted") or (meter and stated != own):
        line = _first_line(heard, opening, doubt=LONG_PICKUP if fit == "edited" and not reason else None)
        reason = reason or (MOVED if line else "")
        return _from(line, opening), _notice(reason, [opening], _pickup(line, first, opening))
    if not reason and fit != "shifted":
        line = _first_line(heard, opening, doubt=AFTER_SILENCE)
        if not line or fit in ("exact", "edited"):
            advice = f"--pickup {round(_pickup(line, first, opening), 2):g} moves them"
            return own, f"kept the file's bar lines, though the notes suggest others; {advice}" * (line > 0)
    reason = "shifted the grid to meet the notes" if fit == "shifted" else reason or MOVED
    return _along(_bars_of(_hear(notes, meter), opening, strict=meter is not None), first, reason)


def starting_at(meters: Meters, start: float) -> Meters:
    """The same bars, with time counted from `start`."""
    line = max(time for time in meters if time <= start)
    later = {round(time - start, 9): meter for time, meter in meters.items() if time > start}
    opening = _from(line - start, meters[line])
    return {time: meter for time, meter in opening.items() if time < min(later, default=np.inf)} | later


def _with_first_line(first: float, pickup: float, meter: Meter) -> Meters:
    _check_pickup(pickup, meter)
    length = pickup * beat_length(*meter)
    return _from(
        first + min(round(length * 12) / 12, round(length * 16) / 16, key=lambda near: abs(near - length)),
        meter,
    )


def _is_enough(notes: np.ndarray) -> bool:
    gaps = np.diff(notes["onset"][notes["duration"] > 0], prepend=-1)
    return int((gaps > 0.1).sum()) >= FEWEST_ONSETS


def _hear(notes: np.ndarray, meter: Meter | None = None) -> Outputs:
    return shipped().outputs(Performance.of_grid(notes), meter)


def _from(line: float, meter: Meter) -> Meters:
    return {0.0: meter, round(line % bar_length(meter), 9): meter}


def _odds(
    heard: Outputs, odds: np.ndarray, start: float, stop: float, length: float
) -> tuple[np.ndarray, np.ma.MaskedArray]:
    """Each place where lines `length` apart may start, and the log odds at those lines: [places, lines]."""
    places = np.unique(np.concatenate([np.arange(0, length, step) for step in (1 / 8, 1 / 3)]).round(9))
    first, last = max(start, heard.times[0] / GRID_PACE), min(stop - EPSILON, heard.times[-1] / GRID_PACE)
    lines = (
        start + places[:, None] + length * np.arange((first - start) // length, (last - start) // length + 1)
    )
    onsets = heard.at(lines * GRID_PACE, within=0.02)
    inside = (lines > first - EPSILON) & (lines < last + EPSILON)
    return places, np.ma.array(np.where(onsets < 0, SILENT, odds[onsets].clip(-3.9, 4)), mask=~inside)


def _first_line(
    heard: Outputs, meter: Meter, start: float = 0, stop: float = np.inf, doubt: float | None = None
) -> float:
    """How long after `start` the first of a section's even bars begins.

    To be more than zero it must gain more than `doubt`, which by default is that of a pickup of its length.
    """
    length = bar_length(meter)
    places, odds = _odds(heard, heard.downbeat, start, stop, length)
    if odds.count(axis=1)[0] < 3:
        return 0.0
    gains = (odds.mean(axis=1) - odds[0].mean()) / (1 / odds.shape[1] + 1 / INDEPENDENT)
    doubts = np.select([3 * places <= length, 2 * places == length], [SHORT_PICKUP, HALF_BAR], LONG_PICKUP)
    doubts = doubts if doubt is None else np.full(len(places), doubt)
    if stop < np.inf:  # A section that ends as much after a bar line probably began as much before one.
        doubts[abs((stop - start) % length - places) < EPSILON] = 0
    doubts[0] = 0
    return float(places[(gains - doubts).argmax()])


def _with_pickups(notes: np.ndarray, meters: Meters) -> tuple[Meters, str]:
    """Some exporters start a section's pickup on a bar line, which puts its later ones in the wrong place."""
    mended, sections = {}, np.split(notes, np.searchsorted(notes["onset"], [*meters][1:]))
    for (start, meter), stop, section in zip(
        meters.items(), [*list(meters)[1:], np.inf], sections, strict=True
    ):
        mended[start] = meter
        ends_on_a_line = stop < np.inf and (stop - start + EPSILON) % bar_length(meter) < 2 * EPSILON
        if not ends_on_a_line and _is_enough(section) and section["onset"][0] == start:
            mended[start + _first_line(_hear(section[:OPENING], meter), meter, start, stop)] = meter
    line = 0.0 if [*mended][1] in meters else [*mended][1]
    reason = MOVED if mended != meters else ""
    return mended, _notice(reason, [*mended.values()], _pickup(line, 0.0, meters[0.0]))


def _other_bars(heard: Outputs) -> Beats | None:
    """The bars that the tracker finds, if no placing of bars of two or four quarters comes near them."""
    found = _bars_of(heard, None)
    if bar_length(_main_meter(found)[0]) in (1, 2, 4, 8):
        return None
    end = heard.times[-1] + EPSILON
    even = (
        np.arange(place, end / GRID_PACE, length) for length in (2, 4) for place in np.arange(0, length, 0.25)
    )
    common = max(heard.agreement(heard.downbeat, lines * GRID_PACE) for lines in even)
    own = heard.agreement(heard.downbeat, found.seconds[found.places == 0])
    return found if own > common + OTHER_METER else None


def _main_meter(beats: Beats) -> tuple[Meter, float]:
    meter, count = Counter(map(tuple, beats.meters.tolist())).most_common(1)[0]
    return meter, count / len(beats.meters)


def _bars_of(heard: Outputs, meter: Meter | None, *, strict: bool = False) -> Beats:
    """The best path over even beats, placed where the network hears them. `strict` forbids short bars."""
    grids = []
    for unit in [beat_length(*meter)] if meter else UNITS[:-1]:  # A dotted half is a bar of 3/4.
        places, odds = _odds(heard, heard.beat, 0.0, np.inf, unit)
        # A note that is no beat by the network's count may be one by a faster count. Silence is worse.
        totals = np.ma.where(odds > SILENT, odds.clip(min=-1.5), odds).sum(axis=1).filled(-np.inf)
        grids.append((totals.max(), unit, places[totals.argmax()]))
    _, unit, first = max(grids)
    counted = np.arange((heard.times[0] / GRID_PACE - first) // unit, heard.times[-1] / GRID_PACE // unit + 3)
    return shipped().bars(heard, (first + unit * counted) * GRID_PACE, unit, meter, strict=strict)


def _along(beats: Beats, first: float, reason: str) -> tuple[Meters, str]:
    """A time signature at the first bar line and after each change or short bar, and a notice."""
    times, meters = (beats.seconds / GRID_PACE).round(9).tolist(), [*map(tuple, beats.meters.tolist())]
    line = times[0] - int(beats.places[0]) * beat_length(*meters[0])
    lines = np.flatnonzero(beats.places[1:] == 0) + 1
    changes = {
        times[beat]: meters[beat]
        for beat in lines.tolist()
        if times[beat] > first
        and (meters[beat] != meters[beat - 1] or beats.places[beat - 1] + 1 < beats.per_bar[beat])
    }
    found = starting_at({line: meters[0]} | changes, 0.0) if line <= 0 else _from(line, meters[0]) | changes
    return found, _notice(reason, meters, _pickup(line, first, meters[0]))
