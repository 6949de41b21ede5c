"""What the network sees of a piece: numbers for each frame and pitch class, and numbers for each frame.

Pitches are counted from the piece's first note, so a transposed piece gives the very same inputs.
A network reads as many channels as it was made with, so a new one goes last.
"""

from typing import NamedTuple

import numpy as np

from chordpath.kernels import compiled
from chordpath.music.piece import EPSILON, Piece

# The channels of a pitch class.
SOUNDING, STRUCK, RELEASED, DOUBLED, LENGTH, ACCENT, HEIGHT, ABOVE_BASS, BASS, NEW_BASS, TOP = range(11)
SHARP, FLAT, FINAL_BASS = range(11, 14)
STEPS = 14  # Reached from below and from above, left upward and downward.
GROUPS = 18  # Its share of the beat, half bar and bar, and whether it is their lowest note.
RECENT = 24  # Its share of the past and of the future, at each of HORIZONS.
RECENT_BASS = 32  # Whether it is the lowest note lately, and soon.
WHOLE, WHOLE_BASS, OPENING, CLOSING = range(34, 38)  # Its share of the piece, its bass, start and end.
FIRST_BASS, FINAL_TOP = 38, 39
PITCH_CHANNELS = 40
FRAME_CHANNELS = 24

HORIZONS = (1.0, 4.0, 16.0, 96.0)  # Quarter notes.
LEGATO = 0.12  # A played note may hang into the next by this many quarter notes.
SILENT = 1000


class Inputs(NamedTuple):
    pitches: np.ndarray  # [N, 12, PITCH_CHANNELS]
    frames: np.ndarray  # [N, FRAME_CHANNELS]
    origin: int  # The pitch class that stands at index 0.


def inputs_of(piece: Piece, bounds: np.ndarray) -> Inputs:
    notes = piece.notes[piece.notes["duration"] > 0]
    lengths = np.maximum(np.diff(bounds), EPSILON)
    first = np.clip(np.searchsorted(bounds, notes["onset"] + EPSILON) - 1, 0, len(lengths) - 1)
    ends = notes["onset"] + notes["duration"]
    stop = np.searchsorted(bounds, ends - (LEGATO if piece.live else EPSILON)).clip(first + 1, len(lengths))
    pitch = notes["pitch"].astype(np.int64) - notes["pitch"][0]
    metre, groups = _metre(piece, bounds[:-1], lengths)

    channels = np.zeros((len(lengths), 12, PITCH_CHANNELS), np.float32)
    texture = np.zeros((len(lengths), 4), np.float32)
    size, accent = np.log1p(2 * notes["duration"]) / 2, metre[first, :4].mean(axis=1)
    _describe(channels, texture, groups, lengths, first, stop, pitch, size, accent, _sharpness(piece, notes))
    channels[:, :, WHOLE] = 4 * np.bincount(pitch % 12, notes["duration"], 12) / notes["duration"].sum()
    opening, closing = (np.exp(-time / 12) for time in (bounds[:-1], bounds[-1] - bounds[1:]))
    for channel, heard, share in (
        (WHOLE_BASS, BASS, 1),
        (OPENING, SOUNDING, opening),
        (CLOSING, SOUNDING, closing),
    ):
        profile = (lengths * share).astype(np.float32) @ channels[:, :, heard]
        channels[:, :, channel] = 4 * profile / (profile.sum() + 1e-9)
    channels[:, :, FIRST_BASS], channels[:, :, FINAL_TOP] = channels[first[0], :, BASS], channels[-1, :, TOP]

    heard_until = np.maximum.accumulate(ends)[np.searchsorted(first, np.arange(len(lengths)), "right") - 1]
    general = [
        np.log2(lengths.clip(1 / 16, 8)) / 2 + 0.5,
        ((bounds[1:] - heard_until) / lengths).clip(0, 1),
        np.exp(-(bounds[:-1] - notes["onset"][0]).clip(0) / 8),
        np.exp(-(bounds[-1] - bounds[1:]) / 8),
        np.full(len(lengths), piece.live),
        np.full(len(lengths), piece.spelled),
        bounds[:-1] / bounds[-1],
        np.arange(len(lengths)) == 0,
        np.arange(len(lengths)) == len(lengths) - 1,
        np.full(len(lengths), np.log2(min(len(lengths), 1024)) / 4 - 2),
        np.full(len(lengths), np.log2(lengths.mean().clip(1 / 16, 8)) / 2 + 0.5),
    ]
    frames = np.column_stack([metre, texture, *general]).astype(np.float32)
    return Inputs(channels, frames, int(notes["pitch"][0]) % 12)


def _metre(piece: Piece, onsets: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's place in its bar, and the number of its beat, half bar and bar. None if live."""
    if piece.live:
        return np.zeros((len(onsets), 9)), np.zeros((0, len(onsets)), np.int64)
    bar, beat = piece.locate(onsets)
    beat_length = piece.beat_lengths[bar]
    beats = 4 * piece.measures["numerator"][bar] / piece.measures["denominator"][bar] / beat_length
    compound = beat_length * piece.measures["denominator"][bar] > 4
    position = beat - 1 + 1e-3
    half = np.where(beats % 2 == 0, beats / 2, beats)
    units = (beats, half, 1, np.where(compound, 1 / 3, 1 / 2))
    place = [position % unit < 2e-3 for unit in units]
    place += [position / beats, beats % 3 == 0, compound, np.log2(beats * beat_length / 3)]
    place += [np.log2((lengths / beat_length).clip(1 / 16, 8)) / 2 + 0.5]
    groups = [bar * 1024 + position // unit for unit in (1, half, np.inf)]
    return np.column_stack(place), np.array(groups, np.int64)


def _sharpness(piece: Piece, notes: np.ndarray) -> np.ndarray:
    """How far each note is spelled to the sharp side of the notes around it."""
    if not piece.spelled:
        return np.zeros(len(notes))
    fifths = notes["spelling"].astype(np.int64) - notes["spelling"][0]
    total = np.concatenate([[0], np.cumsum(fifths)])
    low = np.searchsorted(notes["onset"], notes["onset"] - 8)
    high = np.searchsorted(notes["onset"], notes["onset"] + 8)
    return ((fifths - (total[high] - total[low]) / (high - low)) / 5).clip(-2, 2)


@compiled
def _describe(
    channels: np.ndarray,
    texture: np.ndarray,
    groups: np.ndarray,
    lengths: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    pitch: np.ndarray,
    size: np.ndarray,
    accent: np.ndarray,
    sharpness: np.ndarray,
) -> None:
    """Fill `channels` and `texture` from notes that sound from frame `first` up to frame `stop`."""
    count = len(lengths)
    low, high = np.full(count, SILENT), np.full(count, -SILENT)
    struck, released = np.zeros((count + 1, 260), np.bool_), np.zeros((count + 1, 260), np.bool_)
    for note in range(len(pitch)):
        struck[first[note], pitch[note] + 130] = released[stop[note], pitch[note] + 130] = True
        for frame in range(first[note], stop[note]):
            low[frame], high[frame] = min(low[frame], pitch[note]), max(high[frame], pitch[note])

    middle = pitch.sum() / len(pitch)
    for note in range(len(pitch)):
        height, key = pitch[note], pitch[note] + 130
        before, after = released[first[note]], struck[stop[note]]
        for frame in range(first[note], stop[note]):
            cell = channels[frame, height % 12]
            depth = np.exp((low[frame] - height) / 8)
            if depth > cell[ABOVE_BASS]:
                cell[ABOVE_BASS], cell[HEIGHT] = depth, (height - middle) / 16
            cell[DOUBLED] = min(cell[DOUBLED] + 0.5 * cell[SOUNDING], 1.5)
            cell[SOUNDING] = 1
            cell[LENGTH], cell[ACCENT] = max(cell[LENGTH], size[note]), max(cell[ACCENT], accent[note])
            cell[SHARP], cell[FLAT] = max(cell[SHARP], sharpness[note]), max(cell[FLAT], -sharpness[note])
            for side in range(4):
                near, sign = before if side < 2 else after, -1 if side == 0 or side == 3 else 1
                step = 1.0 if near[key + sign] else 0.6 if near[key + 2 * sign] else 0.0
                cell[STEPS + side] = max(cell[STEPS + side], step)
        channels[first[note], height % 12, STRUCK] = channels[stop[note] - 1, height % 12, RELEASED] = 1

    for frame in range(count):
        if low[frame] != SILENT:
            channels[frame, low[frame] % 12, BASS] = channels[frame, high[frame] % 12, TOP] = 1
            channels[frame, low[frame] % 12, NEW_BASS] = struck[frame, low[frame] + 130]
            texture[frame, 0], texture[frame, 1] = (low[frame] - middle) / 16, (high[frame] - middle) / 16
        for pc in range(12):
            texture[frame, 2] += channels[frame, pc, SOUNDING] / 4
            texture[frame, 3] += channels[frame, pc, STRUCK] / 4
        channels[frame, low[count - 1] % 12, FINAL_BASS] = 1
    _share_groups(channels, groups, lengths, low)
    _share_surroundings(channels, lengths, low)


@compiled
def _share_groups(channels: np.ndarray, groups: np.ndarray, lengths: np.ndarray, low: np.ndarray) -> None:
    for kind in range(len(groups)):
        start = 0
        for stop in range(1, len(lengths) + 1):
            if stop < len(lengths) and groups[kind, stop] == groups[kind, start]:
                continue
            lowest, length = SILENT, 0.0
            for frame in range(start, stop):
                lowest, length = min(lowest, low[frame]), length + lengths[frame]
            for pc in range(12):
                heard = 0.0
                for frame in range(start, stop):
                    heard += channels[frame, pc, SOUNDING] * lengths[frame]
                for frame in range(start, stop):
                    channels[frame, pc, GROUPS + 2 * kind] = heard / length
                    channels[frame, pc, GROUPS + 2 * kind + 1] = lowest != SILENT and lowest % 12 == pc
            start = stop


@compiled
def _share_surroundings(channels: np.ndarray, lengths: np.ndarray, low: np.ndarray) -> None:
    for backward in range(2):
        memory = np.zeros((len(HORIZONS), 12))
        bass, floor = SILENT, float(SILENT)
        for step in range(len(lengths)):
            frame = len(lengths) - 1 - step if backward else step
            for scale in range(len(HORIZONS)):
                kept, total = np.exp(-lengths[frame] / HORIZONS[scale]), 1e-9
                for pc in range(12):
                    memory[scale, pc] = kept * memory[scale, pc] + (1 - kept) * channels[frame, pc, SOUNDING]
                    total += memory[scale, pc]
                for pc in range(12):
                    channels[frame, pc, RECENT + 2 * scale + backward] = 4 * memory[scale, pc] / total
            # A bass note is remembered under higher ones, as in a waltz, but the memory drifts upward.
            if low[frame] <= floor:
                bass, floor = low[frame], float(low[frame])
            if bass != SILENT:
                channels[frame, bass % 12, RECENT_BASS + backward] = 1
            floor += 5 * lengths[frame]
