import numpy as np
import pytest

from chordpath.formats.score import Bar, lay_out
from chordpath.music.piece import NOTE, Piece


@pytest.fixture
def bars():
    """A piece that holds one note through bars given as (length, printed number)."""

    def make(*layout, meter=(4, 4)):
        measures = lay_out([Bar(length, str(number), meter) for length, number in layout])
        return Piece(np.array([(0, measures["duration"].sum(), 60, 0, 0)], NOTE), measures)

    return make


@pytest.fixture
def piece(bars):
    """An upbeat of a quarter, then six bars of 4/4."""
    return bars((1, 0), *((4, number) for number in range(1, 7)))


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return written
