import numpy as np
import pytest

from chordpath.harmony.model import Model
from chordpath.music.label import Key, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import parse_numeral
from chordpath.music.piece import MEASURE, NOTE, Piece
from chordpath.music.pitch import pitch_class


@pytest.fixture(scope="session")
def full():
    return Model.load("full")


@pytest.fixture(scope="session")
def chorale():
    from music21 import corpus

    from chordpath.formats.pieces import read_piece

    return read_piece(corpus.getWork("bach/bwv66.6"))


@pytest.fixture(scope="session")
def realise():
    """Numerals in a key as block chords, two to a bar of 4/4, with those labels."""

    def realised(key, numerals):
        labels = [parse_numeral(text, Key.parse(key)) for text in numerals.split()]
        notes = [
            (2 * index, 2, octave + pitch_class(tone), tone, 0)
            for index, label in enumerate(labels)
            for tone, octave in [(label.bass, 36), *((tone, 60) for tone in label.tones)]
        ]
        bars = [
            (4 * bar, 4, bar + 1, 0, 4, 4, 0, labels[0].key.signature) for bar in range(-(-len(labels) // 2))
        ]
        piece = Piece(np.array(notes, NOTE), np.array(bars, MEASURE))
        return LabelledPiece(
            key, piece, [Span(2.0 * index, 2.0, label) for index, label in enumerate(labels)]
        )

    return realised
