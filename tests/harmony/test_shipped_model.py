"""What the shipped model must get right. None of it needs a download."""

from dataclasses import replace

import numpy as np
import pytest

import chordpath
from chordpath import Key, corpora, numeral, symbol
from chordpath.corpora.exercises import HELD_OUT, block_chords
from chordpath.corpora.music21_works import write_pairs
from chordpath.harmony import label_piece, style_of
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.voicing import with_added_tones
from chordpath.music.piece import MEASURE, NOTE, UNSPELLED, Piece

CHORALES = ["bach/005", "bach/010", "bach/015", "bach/020"]
MADRIGALS = ["monteverdi/3-5", "monteverdi/3-15", "monteverdi/4-10", "monteverdi/5-5"]


def played(*bars, beats=4):
    """MIDI notes: each bar is a list of chords, which share it equally."""
    notes = [
        (beats * (number + at / len(bar)), beats / len(bar), pitch, UNSPELLED, 0)
        for number, bar in enumerate(bars)
        for at, chord in enumerate(bar)
        for pitch in chord
    ]
    measures = [(beats * number, beats, number + 1, 0, beats, 4, 0, 0) for number in range(len(bars))]
    return Piece(np.array(notes, NOTE), np.array(measures, MEASURE))


@pytest.mark.parametrize(("names", "least"), [(CHORALES, 82), (MADRIGALS, 69)], ids=["chorales", "madrigals"])
def test_real_music_is_labelled_as_well_as_ever(full, tmp_path, names, least):
    write_pairs(names, tmp_path)
    pieces = [corpora.load(entry) for entry in corpora.find("pairs", tmp_path)]
    assert not any(map(full.seen, pieces))
    analyses = {each.name: label_piece(each.piece, full) for each in pieces}
    assert evaluate({each.name: each.spans for each in pieces}, analyses).pooled()["rn"] >= least


@pytest.mark.parametrize("length", [1, 2, 4])
def test_textbook_progressions(full, length):
    missed = []
    for seed, numerals in enumerate(HELD_OUT):
        minor = numerals.startswith("i ")
        exercise = block_chords(numerals, Key(seed % 11 - 5 + 3 * minor, minor), length, seed)
        if [span[:3] for span in label_piece(exercise.piece, full)] != [span[:3] for span in exercise.spans]:
            missed.append(numerals)
    assert len(missed) <= 1, missed


def test_jazz_voicings_get_their_added_tones(full):
    voicings = {
        "Fmaj9": (41, 57, 60, 64, 67),
        "D7#9": (38, 54, 60, 65),
        "Gm9": (43, 58, 62, 65, 69),
        "C7sus4": (36, 55, 58, 65),
        "C13": (36, 58, 64, 69),
        "Fadd9": (41, 57, 60, 67),
        "Gm7": (43, 58, 62, 65),
        "Gb7": (42, 58, 61, 64),
        "F6": (41, 57, 60, 62),
    }
    piece = played(*([chord] for chord in voicings.values()))
    spans = label_piece(piece, full)
    assert style_of(piece, full) == "pop"
    assert [symbol(span.label, span.added) for span in spans] == list(voicings)
    assert numeral(spans[-2].label, pop=True) == "subV7"


@pytest.mark.parametrize(
    ("chords", "key", "numerals"),
    [
        ("A7|A7|A7|A7|D7|D7|A7|A7|E7|D7|A7|E7", "A", "Idom7 IVdom7 Idom7 V7 IVdom7 Idom7 V7"),
        ("C|Ab|Bb|C", "C", "I bVI bVII I"),
        ("Am|F|C|G|Am|F|C|G", "C", "vi IV I V vi IV I V"),
    ],
    ids=["blues", "rock", "three likely keys"],
)
def test_a_song_keeps_its_key(chords, key, numerals):
    found = chordpath.analyze(chords=chords).to_frame()
    assert (set(found["key"]), " ".join(found["numeral"])) == ({key}, numerals)


def test_a_passing_note_is_no_added_tone_but_a_held_bass_is_named(full):
    tune = [(48, 55, 64, top) for top in (72, 74, 76, 72)]
    piece = played(tune, [(48, 59, 62, 67)], [(41, 57, 60, 65)], [(43, 55, 59, 62)], [(48, 55, 60, 64)])
    pins = [chordpath.Mark(4, Key(0, False), chordpath.parse_numeral("V", Key(0, False)), end=8)]
    assert symbol(*label_piece(piece, full, style="pop")[0][2:6:3]) == "C"
    lattice = full.scorer.lattice(piece, pins=pins, style="pop")
    spans = [
        chordpath.Span(0, 4, pins[0].label),
        chordpath.Span(4, 4, pins[0].label),
        chordpath.Span(8, 12, pins[0].label),
    ]
    assert symbol(with_added_tones([*spans], lattice)[1].label) == "G/C"
    assert symbol(with_added_tones(spans, replace(lattice, style="classical"))[1].label) == "G"


def test_the_afterbeats_of_a_waltz_keep_their_bass(full):
    tonic, dominant = [(39,), (58, 63, 67), (58, 63, 67)], [(46,), (56, 62, 65), (56, 62, 65)]
    spans = label_piece(played(*[tonic, tonic, dominant, dominant] * 3, [(39, 58, 63, 67)], beats=3), full)
    assert [numeral(span.label) for span in spans] == ["I", "V7"] * 3 + ["I"]


def test_a_chorale_is_heard_as_one_and_has_its_cadences(full, chorale):
    ends = {span.onset: span.cadence for span in label_piece(chorale, full) if span.phrase_end}
    assert style_of(chorale, full) == "chorale"
    assert ends.items() >= {7: "PAC", 11: "PAC", 27: "HC"}.items()  # Three of its fermatas.


def test_the_cases_that_the_first_model_got_wrong(shared):
    plagal, italian, jazz = (
        chordpath.analyze(shared / f"cases/{name}").to_frame()
        for name in ("plagal.abc", "italian.abc", "jazz_voicings.mid")
    )
    assert (set(plagal["key"]), " ".join(plagal["numeral"])) == ({"C"}, "I IV I")
    assert (set(italian["key"]), " ".join(italian["numeral"])) == ({"c"}, "i It6 V i")
    right = "Cmaj9 C6 Dm9 G7sus4 G13 Cadd9 Fsus2 F/G E7#9 Am Dm7 Db7 C6/9"
    assert " ".join(jazz["symbol"]).replace("G9sus4", "F/G") == right
