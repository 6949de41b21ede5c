"""ABC by its standard, and tune books."""

import pytest

from chordpath.files import InputError
from chordpath.formats import abc_notation
from chordpath.formats.pieces import read_piece, read_tunes, tune_names


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "tunes.abc").write_text(text, encoding)
        return tmp_path / "tunes.abc"

    return saved


@pytest.mark.parametrize(
    ("text", "pitches"),
    [
        ("K:D\nF c [K:Bb] B F|", [66, 73, 70, 65]),
        ("K:C\n^F [K:C] F|", [66, 65]),
        ("K:HP\nf c g|", [78, 73, 79]),
        ("K:D =c\nF c|", [66, 72]),
        ("K:D exp _b ^g\nF B G|", [65, 70, 68]),
        ("K:EPhr^g\nF G|", [65, 68]),
        ("K:Es\nE A D|", [63, 68, 62]),
        ("K:G\nF [K:clef=bass] F|", [66, 66]),
        ("K:C\n^F f F | F|", [66, 78, 66, 65]),
        ("%%propagate-accidentals octave\nK:C\n^F f F|", [66, 77, 66]),
        ("K:C\n[I:propagate-accidentals not] ^F F|", [66, 65]),
        ("K:C\n^F- G | F|", [66, 67, 65]),
        ("K:C\n^/C _3/2E|", [60, 63]),
        ("K:C clef=treble-8\nC [K:clef=treble] C|", [48, 60]),
        ("K:C octave=-1 transpose=-2\nD|", [48]),
        ("K:C instrument=_B\nD|", [60]),
        ("K:C sound=cG\nC|", [55]),
        ("K:C\n%%MIDI transpose -12\nC|", [48]),
        ('V:1 name="perc-8"\nK:C\nC|', [60]),
        ("K:C\nC|\n%%begintext\nA bad face\n%%endtext\nD|", [60, 62]),
        ("K:C\nC\nw:|Fade\nD:|\nW:cafe\n+:bead\ns:G A", [60, 62]),
        ('K:C\n"^50% off"C [r:a bad face] ["Cab"E!fade!G]|', [60, 64, 67]),
        ("K:C\n+CEG+ +ff+D|", [60, 64, 67, 62]),
        ("K:C\nC !style=rhythm!B [K:style=rhythm] B [K:style=normal] D|", [60, 62]),
    ],
)
def test_pitches(saved, text, pitches):
    assert read_piece(saved(f"X:1\nL:1/4\n{text}")).notes["pitch"].tolist() == pitches


def test_music_before_any_voice_field_is_voice_one(saved):
    piece = read_piece(saved("L:1/4\nK:C\nC4|\nV:2\nC,4|\nV:1\nE4|"))
    assert piece.notes[["onset", "pitch", "part"]].tolist() == [(0, 48, 1), (0, 60, 0), (4, 64, 0)]


def test_a_line_that_fills_its_bar_ends_it(saved):
    piece = read_piece(saved("M:2/4\nL:1/4\nK:C\n^F2\nF2|G\nG|"))
    assert piece.measures["duration"].tolist() == [2, 2, 2]
    assert piece.notes["pitch"].tolist() == [66, 65, 67, 67]


def test_words_and_impossible_notes_cost_only_themselves(saved):
    piece = read_piece(saved("L:1/4\nK:C\nC4|\nPlay it again\nD/0 E4|c'''''''4|"))
    assert piece.notes[["onset", "pitch"]].tolist() == [(0, 60), (4, 64)]
    assert piece.notices == (
        "left out 1 line of words, in bar 2 (Play it again)",
        "left out 1 note with an impossible length, in bar 2",
        "left out 1 note with an impossible pitch, in bar 3",
    )


@pytest.mark.parametrize("tempo", ["1/4=60", '"Slow" 1/8 1/8=60', "120"])
def test_tempo(saved, tempo):
    assert read_piece(saved(f"L:1/8\nQ:{tempo}\nK:C\nC2|")).tempos.tolist() == [(0, 1)]


BOOK = "L:1/2\nSome dances.\n\nX:7\nT:Bourrée\nK:G\nFG|\n\nX: 8\nT:Lost\n\nX:7 % again\nL:1/4\nK:C\nF|\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_each_tune_of_a_book_is_a_piece_or_has_a_cause(saved, encoding):
    tunes = dict(read_tunes(saved(BOOK, encoding)))
    assert list(tunes) == ["7", "8", "7-2"]
    assert tunes["7"].title == "Bourrée"
    assert tunes["7"].notes[["duration", "pitch"]].tolist() == [(2, 66), (2, 67)]
    assert str(tunes["8"]).endswith("tunes.abc: tune 8: is not ABC: it has no K: line")
    assert tunes["7-2"].notes[["duration", "pitch"]].tolist() == [(1, 65)]


def test_a_tune_is_chosen_by_its_number(saved):
    assert read_piece(saved(BOOK), tune=7).title == "Bourrée"
    with pytest.raises(InputError, match="has no tune '9'; its X: numbers start with 7, 8, 7-2"):
        read_piece(saved(BOOK), tune=9)
    assert tune_names(saved("X:1\nK:C\nC|")) == []


@pytest.mark.parametrize("limit", ["MAX_TUNES", "MAX_LINES", "MAX_TUNE_LENGTH"])
def test_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(abc_notation, limit, 2)
    with pytest.raises(InputError, match="more than 2 "):
        read_piece(saved(BOOK), tune=7)
