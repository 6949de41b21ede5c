"""Chord symbols in each format, and how long they hold."""

import pytest

from chordpath.formats.chord_symbols import SYMBOLS_PART
from chordpath.formats.pieces import read_piece
from chordpath.music.numeral import symbol

HARMONY = "<harmony><root><root-step>{}</root-step></root><kind>{}</kind>{}</harmony>"
WHOLE = "<note><pitch><step>G</step><octave>4</octave></pitch><duration>4</duration></note>"
FLAT_NINE = "<degree-value>9</degree-value><degree-alter>-1</degree-alter><degree-type>add</degree-type>"
UP_A_TONE = "<transpose><diatonic>1</diatonic><chromatic>2</chromatic></transpose>"
MEI_BAR = (
    '<measure><staff n="1"><layer><note xml:id="{}" pname="a" oct="4" dur="1"/></layer></staff>{}</measure>'
)
SHEETS = {
    "musicxml": f"<score-partwise><part><measure><attributes>{UP_A_TONE}</attributes>"
    + HARMONY.format("C", "minor-seventh", "")
    + HARMONY.format("F", "dominant", f"<degree>{FLAT_NINE}</degree><offset>2</offset>")
    + f"{WHOLE}</measure><measure>"
    + HARMONY.format("C", "major", "<inversion>1</inversion>")
    + HARMONY.format("C", "none", "<offset>2</offset>")
    + f"{WHOLE}</measure></part></score-partwise>",
    "abc": 'L:1/2\nK:C\n"D-7"A "^rit.""G7b9"A|"D/F#(Bm)""Fine"A "N.C."A|',
    "krn": "**kern\t**mxhm\n1a\tD minor-seventh\n.\tG7b9\n=2\t=2\n2a\tD major/F#\n2a\tC none\n*-\t*-",
    "mei": '<mei><music><body><mdiv><score><scoreDef meter.sym="common"/><section>'
    + MEI_BAR.format("x", '<harm startid="#x">Dm<rend>7</rend></harm><harm tstamp="3">G7♭9</harm>')
    + MEI_BAR.format("y", '<harm tstamp="1">D/F♯</harm><harm tstamp="3">N.C.</harm>')
    + "</section></score></mdiv></body></music></mei>",
}
RIGHT = [(0, 2, "Dm7"), (2, 4, "G7b9"), (4, 6, "D/F#")]


@pytest.fixture
def read(tmp_path):
    def read(text, suffix="abc"):
        (tmp_path / f"sheet.{suffix}").write_text(text, "utf-8")
        return read_piece(tmp_path / f"sheet.{suffix}")

    return read


def symbols(piece):
    return [(mark.onset, mark.end, symbol(mark.chord)) for mark in piece.symbols]


@pytest.mark.parametrize("suffix", SHEETS)
def test_one_lead_sheet_in_each_format(read, suffix):
    piece = read(SHEETS[suffix], suffix)
    assert (symbols(piece), piece.notices) == (RIGHT, ())


def test_a_stream_and_a_transposed_piece_keep_their_symbols():
    from music21 import harmony, note, stream

    music = stream.Stream([harmony.ChordSymbol("Cm7"), note.Note("G4", quarterLength=4)])
    assert symbols(read_piece(music).transposed(2)) == [(0, 4, "Dm7")]


@pytest.mark.parametrize(
    ("later_bars", "end"),
    [
        ('D4|F4|"G"G4|', 12),
        ("[CEG]4|[FAc]4|[CEG]4|", 8),
        ("E4|z4|D4|", 12),
        ('D4|D4|D4|D4|D4|"G"G4|', 16),
        ('C4|"Cm7xyz"C4|', 8),
        ("1 C4:|2 C4|", 8),
    ],
    ids=[
        "a straying melody",
        "other chords",
        "the last",
        "a long gap",
        "a mistyped symbol",
        "a second ending",
    ],
)
def test_a_symbol_holds_until_the_notes_contradict_it(read, later_bars, end):
    assert symbols(read(f'L:1/4\nK:C\n"C"C4|{later_bars}'))[0] == (0, end, "C")


def test_symbols_alone_are_played_as_block_chords(read):
    piece = read('L:1/4\nK:C style=rhythm\n"Am/E"BBBB|"G"z4|')
    assert piece.parts[-1] == SYMBOLS_PART
    assert piece.notes["pitch"].tolist() == [40, 57, 60, 64, 43, 55, 59, 62]
    jazz = read("**jazz\n*M4/4\n2D:min7\n2G7\n=\n1E-:maj7\n*-", "krn")
    assert symbols(jazz) == [(0, 2, "Dm7"), (2, 4, "G7"), (4, 8, "Ebmaj7")]
