import numpy as np

from chordpath.formats.musicxml.hands import legato, right_hand
from chordpath.formats.musicxml.notation import Beats
from chordpath.formats.score import Bar, lay_out
from chordpath.music.piece import NOTE, UNSPELLED, Piece


def piece_of(notes):
    return Piece(np.array([(*note, UNSPELLED, 0) for note in notes], NOTE), lay_out([Bar()] * 2))


def test_a_figure_that_crosses_middle_c_stays_in_one_hand():
    figure = [(step / 2, 0.5, (53, 62, 57, 62)[step % 4]) for step in range(16)]
    piece = piece_of([*figure, *((beat, 1, 77) for beat in range(8))])
    assert right_hand(piece.notes, Beats(piece)).tolist() == (piece.notes["pitch"] == 77).tolist()


def test_touch_is_not_written_but_rests_and_held_notes_are():
    piece = piece_of(
        [
            (0, 0.25, 60),
            (0.5, 0.75, 62),
            (1, 0.25, 64),
            (4, 2.75, 72),
            (4, 0.25, 60),
            (5, 0.75, 62),
            (6, 1, 64),
        ]
    )
    assert legato(piece.notes, Beats(piece))["duration"].tolist() == [0.5, 0.5, 1, 1, 3, 1, 1]
