"""What the network sees of a piece: numbers for each frame and pitch class, and numbers for each frame.

Pitches are counted from the piece's first note, so a transposed piece gives the very same inputs.
A network reads as many channels as it was made with, so a new one goes last.
"""

import math
from typing import NamedTuple

import numpy as np

from chordpath.kernels import lean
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
# The channels of a frame start with its place in the bar.
TEXTURE, GENERAL = 9, 13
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
    onsets, durations = notes["onset"], notes["duration"]
    lengths, ends = np.maximum(bounds[1:] - bounds[:-1], EPSILON), onsets + durations
    first = bounds[1:-1].searchsorted(onsets + EPSILON)
    stop = np.maximum(bounds[:-1].searchsorted(ends - (LEGATO if piece.live else EPSILON)), first + 1)
    pitch = notes["pitch"].astype(np.int64) - notes["pitch"][0]

    channels = np.zeros((len(lengths), 12, PITCH_CHANNELS), np.float32)
    frames = np.zeros((len(lengths), FRAME_CHANNELS), np.float32)
    groups = np.zeros((0 if piece.live else 3, len(lengths)), np.int64)
    if not piece.live:
        bar, beat = piece.locate(bounds[:-1])
        meters = (piece.measures[name][bar] for name in ("numerator", "denominator"))
        _metre(frames, groups, lengths, bar, beat, piece.beat_lengths[bar], *meters)
    size, sharpness = np.log1p(2 * durations) / 2, _sharpness(piece, notes)
    outer, edges = np.full((len(lengths), 2), [SILENT, -SILENT]), np.zeros((2, len(bounds), 260), bool)
    middle, memory = pitch.sum() / len(pitch), np.zeros((2, len(HORIZONS), 12))
    _describe(
        channels, frames, groups, lengths, first, stop, pitch, middle, size, sharpness, outer, edges, memory
    )
    channels[:, :, WHOLE] = 4 * np.bincount(pitch % 12, durations, 12) / durations.sum()
    to_end = bounds[-1] - bounds[1:]
    for channel, heard, share in (
        (WHOLE_BASS, BASS, 1),
        (OPENING, SOUNDING, np.exp(-bounds[:-1] / 12)),
        (CLOSING, SOUNDING, np.exp(-to_end / 12)),
    ):
        profile = (lengths * share).astype(np.float32) @ channels[:, :, heard]
        channels[:, :, channel] = 4 * profile / (profile.sum() + 1e-9)
    channels[:, :, FIRST_BASS], channels[:, :, FINAL_TOP] = channels[first[0], :, BASS], channels[-1, :, TOP]

    index = np.arange(len(lengths))
    heard_until = np.maximum.accumulate(ends)[first.searchsorted(index, "right") - 1]
    general = [
        np.log2(lengths.clip(1 / 16, 8)) / 2 + 0.5,
        ((bounds[1:] - heard_until) / lengths).clip(0, 1),
        np.exp(-np.maximum(bounds[:-1] - onsets[0], 0) / 8),
        np.exp(-to_end / 8),
        piece.live,
        piece.spelled,
        bounds[:-1] / bounds[-1],
        index == 0,
        index == len(lengths) - 1,
        math.log2(min(len(lengths), 1024)) / 4 - 2,
        math.log2(min(max(lengths.sum() / len(lengths), 1 / 16), 8)) / 2 + 0.5,
    ]
    for channel, values in enumerate(general, GENERAL):
        frames[:, channel] = values
    return Inputs(channels, frames, int(notes["pitch"][0]) % 12)


@lean
def _metre(
    frames: np.ndarray,
    groups: np.ndarray,
    lengths: np.ndarray,
    bar: np.ndarray,
    beat: np.ndarray,
    beat_length: np.ndarray,
    numerator: np.ndarray,
    denominator: np.ndarray,
) -> None:
    """Fill in each frame's place in its bar, and in `groups` the number of its beat, half bar and bar."""
    for at, row in enumerate(frames):
        beats, position = 4 * numerator[at] / denominator[at] / beat_length[at], beat[at] - 1 + 1e-3
        half, compound = beats / 2 if beats % 2 == 0 else beats, beat_length[at] * denominator[at] > 4
        for channel, unit in enumerate((beats, half, 1.0, 1 / 3 if compound else 1 / 2)):
            row[channel] = position % unit < 2e-3
        row[4], row[5], row[6] = position / beats, beats % 3 == 0, compound
        row[7] = math.log2(beats * beat_length[at] / 3)
        row[8] = math.log2(min(max(lengths[at] / beat_length[at], 1 / 16), 8)) / 2 + 0.5
        for kind, unit in enumerate((1.0, half, np.inf)):
            groups[kind, at] = bar[at] * 1024 + position // unit


def _sharpness(piece: Piece, notes: np.ndarray) -> np.ndarray:
    """How far each note is spelled to the sharp side of the notes around it."""
    if not piece.spelled:
        return np.zeros(len(notes))
    fifths = notes["spelling"].astype(np.int64) - notes["spelling"][0]
    total = np.concatenate([[0], np.cumsum(fifths)])
    low, high = notes["onset"].searchsorted(notes["onset"] + [[-8], [8]])
    return ((fifths - (total[high] - total[low]) / (high - low)) / 5).clip(-2, 2)


@lean
def _describe(
    channels: np.ndarray,
    frames: np.ndarray,
    groups: np.ndarray,
    lengths: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    pitch: np.ndarray,
    middle: float,
    size: np.ndarray,
    sharpness: np.ndarray,
    outer: np.ndarray,  # Room for each frame's lowest and highest pitch,
    edges: np.ndarray,  # for the pitches struck and released at each bound,
    memory: np.ndarray,  # and for what lingers of the past and of the future.
) -> None:
    """Fill `channels` and the texture from notes that sound from frame `first` up to frame `stop`."""
    count, texture = len(lengths), frames[:, TEXTURE:]
    low, high, struck, released = outer[:, 0], outer[:, 1], edges[0], edges[1]
    for note in range(len(pitch)):
        struck[first[note], pitch[note] + 130] = released[stop[note], pitch[note] + 130] = True
        for frame in range(first[note], stop[note]):
            low[frame], high[frame] = min(low[frame], pitch[note]), max(high[frame], pitch[note])

    for note in range(len(pitch)):
        height, key = pitch[note], pitch[note] + 130
        place = frames[first[note]]
        accent = (place[0] + place[1] + place[2] + place[3]) / 4
        before, after = released[first[note]], struck[stop[note]]
        for frame in range(first[note], stop[note]):
            cell = channels[frame, height % 12]
            depth = np.exp((low[frame] - height) / 8)
            if depth > cell[ABOVE_BASS]:
                cell[ABOVE_BASS], cell[HEIGHT] = depth, (height - middle) / 16
            cell[DOUBLED] = min(cell[DOUBLED] + 0.5 * cell[SOUNDING], 1.5)
            cell[SOUNDING] = 1
            cell[LENGTH], cell[ACCENT] = max(cell[LENGTH], size[note]), max(cell[ACCENT], accent)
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
    _share_surroundings(channels, lengths, low, memory)


@lean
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


@lean
def _share_surroundings(
    channels: np.ndarray, lengths: np.ndarray, low: np.ndarray, memories: np.ndarray
) -> None:
    for backward, memory in enumerate(memories):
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
