"""What the paper's model sees of a piece: each frame's pitch classes, by where in the bar they begin."""

import numpy as np

from chordpath.files import InputError
from chordpath.music.piece import EPSILON, Piece

POSITIONS = ("downbeat", "beat", "offbeat")
DOWNBEAT, BEAT, OFFBEAT = range(3)
MAX_FRAMES = 100_000
ON_THE_BEAT = 1 / 12  # Sequenced notes stray from the grid; in beats, and less than a 32nd note.


def position_counts(piece: Piece, bounds: np.ndarray) -> np.ndarray:
    """[N, 3, 12] how many notes of each frame have each metrical position and pitch class.

    A note held over from an earlier frame counts as off the beat. In a live piece, which has no
    beats to go by, a note counts as on the beat in the frame where it begins.
    """
    if len(bounds) - 1 > MAX_FRAMES:
        raise InputError(f"has more than {MAX_FRAMES:,} frames for the paper's model: choose a coarser level")
    notes = piece.notes[piece.notes["duration"] > 0]
    measure, beat = piece.locate(notes["onset"])
    nearest = np.round(beat)
    on_beat = (np.abs(beat - nearest) < ON_THE_BEAT) & (not piece.live)
    onsets = notes["onset"] + on_beat * (nearest - beat) * piece.beat_lengths[measure]
    ends = notes["onset"] + notes["duration"]

    _, beat = piece.locate(onsets)
    position = np.where(on_beat, np.where(beat < 1.5, DOWNBEAT, BEAT), BEAT if piece.live else OFFBEAT)
    struck_in = np.searchsorted(bounds[1:-1], onsets + EPSILON)

    # Running sums of starts and stops, so that a long note costs no more than a short one.
    last_held = np.searchsorted(bounds[1:-1], ends - ON_THE_BEAT * piece.beat_lengths[measure])
    held = np.zeros((len(bounds), 12), int)
    np.add.at(held, (struck_in + 1, notes["pitch"] % 12), 1)
    np.add.at(held, (np.maximum(last_held, struck_in) + 1, notes["pitch"] % 12), -1)

    counts = np.zeros((len(bounds) - 1, len(POSITIONS), 12), int)
    counts[:, OFFBEAT] = held.cumsum(axis=0)[:-1]
    np.add.at(counts, (struck_in, position, notes["pitch"] % 12), 1)
    return counts
