from itertools import combinations, product

import mir_eval
import pytest

from chordpath.files import InputError
from chordpath.music.label import ADDED_TONES, AUGMENTED_SIXTHS, CHORD_TONES, Chord, Key
from chordpath.music.numeral import numeral, symbol
from chordpath.music.pitch import pitch_class
from chordpath.music.symbols import harte, in_key, parse_harte, parse_symbol

PLAIN = [quality for quality in CHORD_TONES if quality not in AUGMENTED_SIXTHS]


def sound(chord):
    tones = [*CHORD_TONES[chord.quality], *(ADDED_TONES[name] for name in chord.added)]
    return {pitch_class(chord.root + tone) for tone in tones}


@pytest.mark.parametrize(
    ("text", "quality", "added"),
    [
        ("Cmaj9", "maj7", "9"), ("C6", "maj6", ""), ("Cm9", "min7", "9"), ("C7sus4", "dom7sus4", ""),
        ("C13", "dom7", "9 13"), ("Cadd9", "maj", "9"), ("Csus2", "sus2", ""), ("C9sus4", "dom7sus4", "9"),
        ("C7#9", "dom7", "#9"), ("C6/9", "maj6", "9"), ("Cm(add9)", "min", "9"), ("C(#11)", "maj", "#11"),
        ("C7(b9,b13)", "dom7", "b9 b13"), ("C13b9", "dom7", "b9 13"), ("Cm11", "min7", "9 11"),
    ],
)  # fmt: skip
def test_the_symbols_of_a_lead_sheet(text, quality, added):
    chord = Chord(0, quality, 0, tuple(added.split()))
    assert (symbol(chord), parse_symbol(text)) == (text, chord)


@pytest.mark.parametrize(
    "case",
    [
        "C-7=Cm7", "CΔ=Cmaj7", "C∆7=Cmaj7", "Bø=Bm7b5", "F♯m7♭5=F#m7b5", "G7sus=G7sus4", "D/f#=D/F#",
        "CM7=Cmaj7", "CM=C", "Cmaj=C", "AMIN7=Am7", "am7=Am7", "Cmi7=Cm7", "CMa7=Cmaj7", "C°7=Cdim7",
        "Co=Cdim", "C+=Caug", "C7+=C7#5", "C+7=C7#5", "Caug7=C7#5", "C7-9=C7b9", "C-7(b5)=Cm7b5",
        "CmM7=Cm(maj7)", "C-Δ7=Cm(maj7)", "Cm/maj7=Cm(maj7)", "C69=C6/9", "Cm6/9/G=Cm6/9/G", "C2=Cadd9",
        "C4=Csus4", "Cmadd9=Cm(add9)", "C7alt=C7(#9,b13)", "(G7)=G7", "Bb 7=Bb7", "C7(no5)=C7", "E5/B=E5/B",
        "C7omit5=C7", "Cdom7=C7", "Csus7=C7sus4", "Bb⁷=Bb7", "Cmaj7#5=Cmaj7#5", "C7/9=C9",
    ],
)  # fmt: skip
def test_symbols_as_people_type_them(case):
    typed, usual = case.split("=")
    assert symbol(parse_symbol(typed)) == usual


@pytest.mark.parametrize("text", ["", "H7", "V7", "bVII", "b", "g7", "Cresc.", "Fine", "D.C.", "C8", "Bass"])
def test_what_is_no_symbol_is_refused(text):
    with pytest.raises(InputError, match="is not a chord symbol"):
        parse_symbol(text)


def test_no_chord():
    assert [parse_symbol("N.C."), parse_symbol("NC"), parse_harte("N"), parse_harte("X")] == [None] * 4


def test_every_chord_reads_back():
    for root, quality, bass in product(range(-9, 13), PLAIN, (0, 4, -2, 2)):
        chord = Chord(root, quality, root + bass)
        assert parse_symbol(symbol(chord)) == parse_harte(harte(chord)) == chord


def test_added_tones_read_back():
    extensions = ["b9", "9", "#9", "11", "#11", "b13", "13"]
    for quality, added in product(["dom7", "maj7", "min7"], combinations(extensions, 2)):
        chord = Chord(-2, quality, -2, added)
        assert parse_harte(harte(chord)) == chord
        # A symbol's eleventh or thirteenth stands for the ninth too.
        assert sound(parse_symbol(symbol(chord))) - {0} == sound(chord) - {0}, symbol(chord)


def test_mir_eval_hears_the_same_chord():
    for quality, added in [*product(CHORD_TONES, [()]), *product(PLAIN[:9], [("9",)])]:
        for tone in CHORD_TONES[quality]:
            chord = Chord(6, quality, 6 + tone, added)
            root, tones, bass = mir_eval.chord.encode(harte(chord), reduce_extended_chords=True)
            assert {(root + step) % 12 for step in tones.nonzero()[0]} == sound(chord), harte(chord)
            assert (root + bass) % 12 == pitch_class(chord.bass)


@pytest.mark.parametrize(
    "case", ["A:min7/b3=Am7/C", "C=C", "C/5=C/G", "C:(1,b3,5)=Cm", "G:sus4(b7,9)=G9sus4", "Db:maj(*5)=Db"]
)
def test_harte_labels(case):
    written, usual = case.split("=")
    assert symbol(parse_harte(written)) == usual


def test_a_symbol_is_respelled_for_a_far_key():
    assert numeral(in_key(parse_symbol("A#"), Key.parse("F"))) == "IV"
    assert numeral(in_key(parse_symbol("Db"), Key.parse("C"))) == "bII"
