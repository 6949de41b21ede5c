import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.harmony.frames import frame_bounds
from chordpath.music.piece import MEASURE, NOTE, Piece


def piece_of(times, measures=((0, 4, 4, 4, 0),), live=False):
    notes = np.array([(onset, duration, 60, 0, 0) for onset, duration in times], NOTE)
    rows = [(onset, length, 1, 0, top, bottom, offset, 0) for onset, length, top, bottom, offset in measures]
    return Piece(notes, np.array(rows, MEASURE), live=live)


def test_grace_notes_and_opening_silence_make_no_frame():
    piece = piece_of([(1, 1), (1.5, 0), (2, 1), (2.00001, 1), (3, 0.5)])
    assert frame_bounds(piece, "onset").tolist() == [0, 2, 3, 3.5]


def test_a_rolled_chord_is_one_frame_only_when_played_live():
    times = [(0, 1), (0.1, 1), (0.2, 1), (0.3, 1), (1, 1)]  # 0.1 quarter notes are 50 ms
    assert frame_bounds(piece_of(times, live=True), "onset").tolist() == [0, 0.2, 1, 2]
    assert len(frame_bounds(piece_of(times), "onset")) == 6


def test_beats_follow_pickups_and_changes_of_metre():
    piece = piece_of([(0, 7)], [(0, 1.5, 3, 4, 1.5), (1.5, 3, 3, 4, 0), (4.5, 3, 6, 8, 0), (7.5, 3, 6, 8, 0)])
    assert frame_bounds(piece, "beat").tolist() == [0, 0.5, 1.5, 2.5, 3.5, 4.5, 6, 7]
    assert frame_bounds(piece, "measure").tolist() == [0, 1.5, 4.5, 7]


def test_an_unknown_level_is_named():
    with pytest.raises(InputError, match="'bar'"):
        frame_bounds(piece_of([(0, 1)]), "bar")
