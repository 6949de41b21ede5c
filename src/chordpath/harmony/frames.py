"""Frames: the stretches of a piece that get one label each."""

from typing import TYPE_CHECKING

import numpy as np

from chordpath.files import InputError
from chordpath.music.piece import EPSILON, Piece

if TYPE_CHECKING:
    from chordpath.harmony.lattice import Level

CHORD_SPREAD_SECONDS = 0.08  # A player's "simultaneous" notes fall within about this.


def frame_bounds(piece: Piece, level: Level) -> np.ndarray:
    """[N + 1] ascending times from 0 to `piece.end` that divide the piece into N frames."""
    if level == "onset":
        starts = _onsets(piece)
    elif level == "beat":
        starts = np.union1d(piece.measures["onset"], piece.beats()[0])
    elif level == "measure":
        starts = piece.measures["onset"]
    else:
        raise InputError(f"the level must be onset, beat or measure, not {level!r}")
    end = piece.end
    inner = np.concatenate([[0.0], starts[(starts > EPSILON) & (starts < end - EPSILON)]])
    return np.concatenate([[0.0], inner[1:][inner[1:] - inner[:-1] > EPSILON], [end]])


def run_starts(values: np.ndarray) -> np.ndarray:
    """The index at which each run of equal values starts."""
    return np.concatenate([[True], values[1:] != values[:-1]]).nonzero()[0]


def _onsets(piece: Piece) -> np.ndarray:
    """Where each frame but the first starts. Silence at the start belongs to the first notes' frame."""
    onsets = piece.notes["onset"][piece.notes["duration"] > 0]
    onsets = onsets[run_starts(onsets)]
    if not piece.live:
        return onsets[onsets > onsets[0] + EPSILON]
    seconds = piece.seconds(onsets)
    next_cluster = np.searchsorted(seconds, seconds + CHORD_SPREAD_SECONDS, side="right").tolist()
    firsts = [next_cluster[0]]
    while firsts[-1] < len(onsets):
        firsts.append(next_cluster[firsts[-1]])
    return onsets[firsts[:-1]]
