from itertools import product

import pytest
from music21 import roman

from chordpath.files import InputError
from chordpath.music.degrees import DCML, POP, ROMANTEXT
from chordpath.music.label import AUGMENTED_SIXTHS, CHORD_TONES, Key, Label
from chordpath.music.numeral import cadential_six_four, numeral, parse_numeral, symbol
from chordpath.music.pitch import parse_pitch

C, C_MINOR = Key(0, False), Key(0, True)
KEYS = [Key(tonic, minor) for tonic in range(-8, 11) for minor in (False, True)]


def chords(key, tonicized, roots):
    yield cadential_six_four(key, tonicized)
    for root, (quality, tones) in product(roots, CHORD_TONES.items()):
        target = key if quality in AUGMENTED_SIXTHS else tonicized
        for tone in tones:
            yield Label(key, target, tonicized.tonic + root, quality, tonicized.tonic + root + tone)


def assert_music21_agrees(label):
    rule = roman.Minor67Default.CAUTIONARY  # As it reads RomanText.
    read = roman.RomanNumeral(numeral(label), str(label.key), sixthMinor=rule, seventhMinor=rule)
    assert parse_pitch(read.root().name) == label.root, numeral(label)
    assert parse_pitch(read.bass().name) == label.bass or "[on" in numeral(label), numeral(label)
    assert {parse_pitch(pitch.name) for pitch in read.pitches} == set(label.tones), numeral(label)
    if label.quality not in AUGMENTED_SIXTHS:
        assert (
            Key.parse((read.secondaryRomanNumeralKey or read.key).tonicPitchNameWithCase) == label.tonicized
        )


@pytest.mark.parametrize("key", [C, C_MINOR])
def test_every_label_reads_back(key):
    for index, tonicized in enumerate([key, *KEYS]):
        for label in list(chords(key, tonicized, range(-12, 13)))[index % 17 :: 17 if index else 1]:
            assert parse_numeral(numeral(label), key, ROMANTEXT) == label, numeral(label)
            for text in numeral(label), numeral(label, pop=True):
                assert parse_numeral(text, key) == label, text


@pytest.mark.parametrize(("key", "pop"), [*product([C, C_MINOR], [False, True])])
def test_any_bass_reads_back(key, pop):
    for quality, bass, tonicized in product(CHORD_TONES, range(-7, 10), [key, Key(2, True)]):
        label = Label(key, key if quality in AUGMENTED_SIXTHS else tonicized, -1, quality, bass)
        assert parse_numeral(numeral(label, pop), key) == label, numeral(label, pop)


@pytest.mark.parametrize(
    ("key", "figures", "symbols"),
    [
        (C, "bVII IVmaj7 Vsus4 V7sus4 subV7 subV7/ii", "Bb Fmaj7 Gsus4 G7sus4 Db7 Eb7"),
        (C, "I/3 IV/5 ii7/5 Iadd6 IVdom7 V6/vi Isus2/5", "C/E F/G Dm7/G C6 F7 E/G# Csus2/G"),
        (C_MINOR, "bIII bVI bVII7 imaj7 V+7 V7/bIII i/b3", "Eb Ab Bb7 Cm(maj7) G7#5 Bb7 Cm/Eb"),
    ],
)
def test_the_forms_of_pop(key, figures, symbols):
    labels = [parse_numeral(figure, key) for figure in figures.split()]
    assert " ".join(numeral(label, pop=True) for label in labels) == figures
    assert " ".join(map(symbol, labels)) == symbols


def test_a_pop_musician_may_type_a_plain_seventh_and_a_minor_sign():
    typed = [parse_numeral(text, C, POP) for text in ("IV7", "IIm7", "VI-", "IΔ", "Vsus")]
    assert " ".join(map(symbol, typed)) == "F7 Dm7 Am Cmaj7 Gsus4"


@pytest.mark.parametrize(
    "text", ["V654", "ii7542", "V6-5", "im7", "V4-3", "V62", "V86", "V6432", "Np", "Vn7"]
)
def test_rare_figures_have_the_root_and_bass_that_music21_gives(text):
    ours, theirs = parse_numeral(text, C, ROMANTEXT), roman.RomanNumeral(text, "C")
    assert (ours.root, ours.bass) == (parse_pitch(theirs.root().name), parse_pitch(theirs.bass().name))


@pytest.mark.parametrize("key", [C, C_MINOR])
def test_music21_reads_every_chord_of_a_key(key):
    for label in chords(key, key, range(-9, 13)):
        assert_music21_agrees(label)


@pytest.mark.parametrize("key", [C, C_MINOR])
def test_music21_reads_chords_applied_to_every_key(key):
    for index, tonicized in enumerate(KEYS):
        for label in list(chords(key, tonicized, (1, 5, 6, -4)))[index % 7 :: 7]:
            assert_music21_agrees(label)


def test_a_numeral_does_not_depend_on_the_tonic():
    for label, fifths in product(chords(C_MINOR, Key(1, False), range(-6, 7)), (-7, 6)):
        assert numeral(label.transposed(fifths)) == numeral(label)
        assert parse_numeral(numeral(label), Key(fifths, True)) == label.transposed(fifths)


@pytest.mark.parametrize(
    ("key", "figure", "chord"),
    [
        (C, "V65/V", "D7/F#"),
        (C, "viio7/ii", "C#dim7"),
        (C, "IM7", "Cmaj7"),
        (C, "IV7[b7]", "F7"),
        (C, "Cad64", "C/G"),
        (C, "bVI", "Ab"),
        (C, "Fr43/V", "Eb7b5"),
        (C_MINOR, "viio7", "Bdim7"),
        (C_MINOR, "VII", "Bb"),
        (C_MINOR, "vio", "Adim"),
        (C_MINOR, "iiø65", "Dm7b5/F"),
        (C_MINOR, "N6", "Db/F"),
        (C_MINOR, "Ger65", "Ab7"),
        (C_MINOR, "III+6", "Ebaug/G"),
    ],
)
def test_the_forms_that_musicians_expect(key, figure, chord):
    label = parse_numeral(figure, key)
    assert (numeral(label), symbol(label)) == (figure, chord)


@pytest.mark.parametrize(
    "case",
    [
        "V6/5/V=V65/V", "V2=V42", "ii/o6/5=iiø65", "ii%7=iiø7", "vii°⁷=viio7", "#viio7=viio7", "bVII=VII",
        "♭II6=N6", "N=N6", "N53=bII", "Ger6=Ger65", "It+6=It6", "Fr=Fr43", "V(64)=Cad64", "V(+64)=V",
        "V9=V7", "V7b9=V7", "V54=V", "V7[no5]=V7", "V43[b5]=Fr43/iv", "V7/V/V=V7/II", "III6+=III+6",
    ],
)  # fmt: skip
def test_other_ways_to_write_a_chord(case):
    written, usual = case.split("=")
    assert numeral(parse_numeral(written, C_MINOR)) == usual


def test_dcml_counts_from_natural_minor_and_has_no_diatonic_sevenths():
    assert symbol(parse_numeral("vii", C_MINOR, DCML)) == "Bbm"
    assert symbol(parse_numeral("#viio7", C_MINOR, DCML)) == "Bdim7"
    assert symbol(parse_numeral("IV7", C, DCML)) == "F7"
    assert symbol(parse_numeral("IV7", C)) == "Fmaj7"


@pytest.mark.parametrize(
    "text", ["", "G7", "VIII", "Vi", "V/", "V66", "Cad7", "V?", "V[" + "1" * 90, "V" + "/V" * 99]
)
def test_what_is_no_numeral_is_refused(text):
    with pytest.raises(InputError, match="is not a Roman numeral"):
        parse_numeral(text, C)
