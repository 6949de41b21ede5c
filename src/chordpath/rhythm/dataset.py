"""What the tracker learns from: real performances with their beats, and scores as if played or sequenced."""

from typing import NamedTuple

import numpy as np

from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import Piece
from chordpath.rhythm.beats import Beats, beats_of
from chordpath.rhythm.inputs import COUNTS, GRID_PACE, Performance
from chordpath.rhythm.outputs import UNITS, place_class, tempo_bin

TOLERANCE = 0.07  # Seconds within which a beat is right.


class Annotated(NamedTuple):
    played: Performance
    beats: Beats


class Music(NamedTuple):
    performances: list[Annotated]
    scores: list[Piece]


def has_true_bars(labelled: LabelledPiece) -> bool:
    """Whether chords change on downbeats, and about as often as on any beat, all through a piece.

    Where they do not, the bar lines are wrong, as in pop songs whose files leave out a short bar.
    """
    beats = beats_of(labelled.piece)
    changes = np.isin(beats.seconds.round(3), np.round([span.onset for span in labelled.spans], 3))
    parts = np.array_split(np.arange(len(changes)), np.clip(len(changes) // 64, 1, 4))
    counts = [
        (np.bincount(beats.places[part], changes[part]), sum(beats.places[part] == 0)) for part in parts
    ]
    return len(changes) >= 8 and all(
        count[0] >= max(0.8 * count.max(), 0.15 * bars) for count, bars in counts
    )


def varied(real: Annotated, random: np.random.Generator) -> Annotated:
    """A real performance at another tempo, pitch and touch, and at times without velocities or pedal."""
    played, beats = real
    pace = np.exp(random.normal(0, 0.14))
    size = len(played.onsets)
    kept = np.flatnonzero(random.random(size) > random.exponential(0.03))
    onsets = played.onsets * pace + random.normal(0, 0.003, size)
    kept = kept[np.argsort(onsets[kept], kind="stable")]
    lengths = (
        (played.releases - played.onsets) * pace * np.exp(random.normal(random.normal(0, 0.1), 0.1, size))
    )
    velocities = None
    if played.velocities is not None and random.random() > 0.1:
        velocities = (played.velocities * random.uniform(0.7, 1.3) + random.normal(0, 2, size))[kept]
    pedal = played.pedal[: None if random.random() > 0.2 else 0] * pace
    pitches = played.pitches[kept] + random.integers(-5, 6)
    return Annotated(
        Performance(onsets[kept], (onsets + lengths)[kept], pitches, velocities, pedal),
        beats._replace(seconds=beats.seconds * pace),
    )


def sequenced(piece: Piece, random: np.random.Generator) -> Annotated:
    """A score as a MIDI file on a grid gives it, at times with its notes cut short."""
    played, beats = Performance.of_grid(piece.notes), beats_of(piece)
    lengths = played.releases - played.onsets
    if random.random() < 0.3:
        lengths = np.minimum(lengths * random.uniform(0.5, 1, len(lengths)), random.uniform(0.2, 3))
    played = played._replace(
        releases=played.onsets + lengths, pitches=played.pitches + random.integers(-5, 6)
    )
    return Annotated(played, beats._replace(seconds=beats.seconds * GRID_PACE))


def performed(piece: Piece, random: np.random.Generator, *, freely: bool = False) -> Annotated:
    """A score with a pianist's tempo, rubato and touch. If `freely`, its timing and beats are unrelated."""
    notes, beats = piece.notes[piece.notes["duration"] > 0], beats_of(piece)
    count, size = len(beats.seconds), len(notes)
    moments, moment = np.unique(notes["onset"].round(4), return_inverse=True)
    if len(piece.tempos) > 1 or piece.tempos["seconds_per_quarter"][0] != 0.5:
        usual = np.median(np.diff(piece.seconds(beats.seconds))) * np.exp(random.normal(0, 0.15))
    else:  # The more there is to play in a beat, the longer it takes.
        usual = 0.25 * (len(moments) / count) ** 0.6 * (size / len(moments)) ** 0.35
        usual *= np.exp(random.normal(0, 0.33))
    rubato = np.exp(random.uniform(np.log(0.015), np.log(0.13)))
    drift = np.interp(
        np.arange(count), np.linspace(0, count, count // 6 + 2), random.normal(size=count // 6 + 2)
    )
    lingers = (np.roll(beats.places, -1) == 0) * random.exponential(size=count) * (random.random(count) < 0.2)
    lengths = usual * beats.quarters / np.median(beats.quarters)
    lengths = lengths * np.exp(rubato * (1.3 * drift + 0.6 * random.normal(size=count) + 2.5 * lingers))
    seconds = np.cumsum(lengths) - lengths
    onsets, ends = (
        np.interp(notes["onset"] + part * notes["duration"], beats.seconds, seconds) for part in (0, 1)
    )
    longest = np.exp(random.normal(0.5, 1.2)) if random.random() < 0.6 else np.inf
    touch = np.exp(
        random.normal(random.uniform(-0.5, 0.05), 0.25, len(moments))[moment] + random.normal(0, 0.1, size)
    )
    held = np.minimum((ends - onsets) * touch.clip(max=1.2), longest * touch).clip(min=0.04)
    if freely:
        gaps = np.diff(np.interp(moments, beats.seconds, seconds), prepend=0)
        onsets = np.cumsum(gaps[random.permutation(len(gaps))] * np.exp(random.normal(0, 0.5, len(gaps))))[
            moment
        ]
    onsets = (
        onsets + random.normal(0, 0.004 + rubato / 8, len(moments))[moment] + random.normal(0, 0.007, size)
    )
    velocities = None
    if random.random() > 0.2:
        stress = np.isin(notes["onset"], beats.seconds) + 1.0 * np.isin(
            notes["onset"], beats.seconds[beats.places == 0]
        )
        velocities = (
            0.4 * notes["pitch"]
            + 4 * np.log(notes["duration"])
            + random.uniform(0, 3) * stress * (not freely)
        )
        velocities += 40 + random.normal(0, 4, len(moments))[moment] + random.normal(0, 6, size)
        velocities += 10 * np.interp(notes["onset"], beats.seconds, drift[::-1])
    order = np.argsort(onsets, kind="stable")
    pitches = notes["pitch"][order] + random.integers(-5, 6)
    played = Performance(
        onsets[order], (onsets + held)[order], pitches, None if velocities is None else velocities[order]
    )
    return Annotated(played, beats._replace(seconds=seconds))


def targets_of(times: np.ndarray, beats: Beats) -> np.ndarray:
    """[N, 6] for each onset: whether it is a beat, and a downbeat; its phase, tempo bin, place and unit.

    A place or unit that the network has no class for is -1.
    """
    beats = beats.covering(times[0], times[-1])
    counted = np.arange(len(beats.seconds))
    position = np.interp(times, beats.seconds, counted)
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, beats.seconds)
    heard = abs(times[nearest] - beats.seconds) < TOLERANCE
    on_beat = np.zeros(len(times), bool)
    on_beat[nearest[heard]], position[nearest[heard]] = True, counted[heard]
    beat = position.astype(int)
    counts, places = beats.per_bar[beat], beats.places[beat]
    place = np.where(np.isin(counts, COUNTS) & (places < counts), place_class(counts, places), -1)
    matches = beats.quarters[beat, None] == np.array(UNITS)
    unit = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
    tempo = tempo_bin(np.diff(beats.seconds)[beat.clip(max=len(counted) - 2)])
    return np.column_stack([on_beat, on_beat & (places == 0), position % 1, tempo, place, unit]).astype(
        np.float32
    )
