"""Frames: the stretches of a piece that get one label each."""

from typing import TYPE_CHECKING

import numpy as np

from chordpath.files import InputError
from chordpath.music.piece import EPSILON, Piece

if TYPE_CHECKING:
    from chordpath.harmony.lattice import Level

CHORD_SPREAD_SECONDS = 0.08  # A player's "simultaneous" notes fall within about this.


def frame_bounds(piece: Piece, level: "Level") -> np.ndarray:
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
    inner = starts[(starts > EPSILON) & (starts < end - EPSILON)]
    inner = inner[np.diff(inner, prepend=0.0) > EPSILON]
    return np.concatenate([[0.0], inner, [end]])


def _onsets(piece: Piece) -> np.ndarray:
    """Where each frame but the first starts. Silence at the start belongs to the first notes' frame."""
    onsets = np.unique(piece.notes["onset"][piece.notes["duration"] > 0])
    if not piece.live:
        return onsets[onsets > onsets[0] + EPSILON]
    seconds = piece.seconds(onsets)
    next_cluster = np.searchsorted(seconds, seconds + CHORD_SPREAD_SECONDS, side="right").tolist()
    firsts = [next_cluster[0]]
    while firsts[-1] < len(onsets):
        firsts.append(next_cluster[firsts[-1]])
    return onsets[firsts[:-1]]
