"""Music that comes twice is labelled alike, so each hearing is a second opinion on the other."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chordpath.harmony.full.inputs import BASS, SOUNDING, STRUCK, Inputs

REACH = 2  # Frames on each side that must match too.
TICKS = 48  # Lengths are compared to this fraction of a quarter note.


def passages(inputs: Inputs, lengths: np.ndarray) -> np.ndarray:
    """[N] a number that frames share when they and their neighbours sound the same."""
    sound = (inputs.pitches[:, :, [SOUNDING, STRUCK, BASS]] > 0).reshape(len(lengths), -1)
    codes = sound @ 2 ** np.arange(36) + (np.rint(lengths * TICKS).astype(np.int64) << 36)
    windows = sliding_window_view(np.pad(codes, REACH), 2 * REACH + 1).copy()
    return np.unique(windows.view(f"V{windows.strides[0]}").ravel(), return_inverse=True)[1]


def pooled(belief: np.ndarray, nodes: np.ndarray, passage: np.ndarray) -> np.ndarray:
    """[N, S] the mean belief in each node's label over the frames of its passage."""
    _, pair = np.unique(passage[:, None] * (nodes.max() + 1) + nodes, return_inverse=True)
    return np.bincount(pair.ravel(), belief.ravel())[pair] / np.bincount(passage)[passage, None]
