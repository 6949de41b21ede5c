from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from chordpath.harmony.analyser import label_piece, unmet_pins
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.model import Model
from chordpath.harmony.pins import span_at
from chordpath.harmony.states import states_of
from chordpath.music.label import Key, Mark
from chordpath.music.numeral import numeral, parse_numeral
from chordpath.music.performance import as_if_played
from chordpath.music.piece import UNSPELLED
from chordpath.music.pitch import nearest_spelling

MAJOR = "I V65 I IV ii65 V7/V V V42 I6 ii6 Cad64 V7 I"
MINOR = "i V43 i6 viio7 i iiø65 V i VI Ger65 Cad64 V7 i"


def unspelled(piece):
    notes, measures = piece.notes.copy(), piece.measures.copy()
    notes["spelling"], measures["signature"] = UNSPELLED, 0
    return replace(piece, notes=notes, measures=measures)


def pin(onset, key, text=None):
    return Mark(onset, Key.parse(key), text and parse_numeral(text, Key.parse(key)))


@pytest.mark.parametrize(
    ("key", "numerals"), [("C", MAJOR), ("Db", MAJOR), ("B", MAJOR), ("g#", MINOR), ("bb", MINOR)]
)
@pytest.mark.parametrize("guise", [lambda piece: piece, unspelled], ids=["score", "midi"])
def test_a_textbook_progression_gets_its_labels_and_spelling(full, realise, key, numerals, guise):
    written = realise(key, numerals)
    spans = label_piece(guise(written.piece), full)
    assert [span[:3] for span in spans] == [span[:3] for span in written.spans]


@pytest.mark.parametrize("key", ["C#", "Db", "Cb", "F#", "Gb"])
def test_a_score_keeps_its_own_spelling(full, realise, key):
    assert {str(span.label.key) for span in label_piece(realise(key, MAJOR).piece, full)} == {key}


@pytest.mark.parametrize("semitones", [-13, -5, 1, 3, 6])
def test_transposing_changes_nothing_else(full, chorale, semitones):
    fifths = nearest_spelling(semitones, 0)
    expected = [(s.onset, s.label.transposed(fifths), s.confidence) for s in label_piece(chorale, full)]
    assert [
        (s.onset, s.label, s.confidence) for s in label_piece(chorale.transposed(semitones), full)
    ] == expected


@pytest.mark.parametrize("name", ["full", "paper"])
@pytest.mark.parametrize("level", ["onset", "beat", "measure"])
def test_spans_tile_the_piece_on_the_level_asked_for(chorale, name, level):
    spans = label_piece(chorale, Model.load(name), level=level)
    assert (spans[0].onset, spans[-1].end) == (0, chorale.end)
    assert all(a.end == b.onset and a.label != b.label for a, b in pairwise(spans))
    assert {span.onset for span in spans} <= set(frame_bounds(chorale, level))
    assert all(0 < s.confidence + sum(chance for _, chance in s.runners_up) <= 1 + 1e-6 for s in spans)


def test_one_chord_is_a_piece(full, realise):
    (span,) = label_piece(realise("D", "I").piece, full)
    assert (span.label.root, span.label.quality) == (2, "maj")


def test_live_playing_is_heard_much_as_the_score(full, realise):
    written = realise("Eb", MAJOR)
    played, warp = as_if_played(written.piece, seed=3)
    spans = label_piece(played, full)
    heard = [spans[span_at(spans, time)].label for time in warp(np.arange(0.7, 26, 2))]
    assert np.mean(states_of(heard) == states_of(span.label for span in written.spans)) > 0.8


def test_a_long_piece_has_no_seams(full, realise):
    written = realise("A", " ".join([MAJOR] * 350))
    spans = label_piece(written.piece, full)
    assert evaluate({"long": written.spans}, {"long": spans}).pooled()["chord"] == 100


@pytest.mark.parametrize("name", ["full", "paper"])
@pytest.mark.parametrize("level", [None, "measure"])
def test_key_and_pins_are_obeyed(chorale, name, level):
    model = Model.load(name)
    assert {str(s.label.key) for s in label_piece(chorale, model, level=level, key=Key.parse("Gb"))} == {"Gb"}
    pins = [pin(5, "D", "V"), pin(17, "b")]
    assert unmet_pins(label_piece(chorale, model, level=level), pins) == pins
    assert unmet_pins(label_piece(chorale, model, level=level, pins=pins), pins) == []


def test_a_pin_may_be_a_label_that_the_network_never_learned(full, chorale):
    odd = pin(9, "A", "III+6/bII")
    spans = label_piece(chorale, full, pins=[odd])
    assert spans[span_at(spans, 9)].label == odd.label


def test_pins_that_cannot_be_met_are_named(full, chorale):
    pins = [pin(9, "A", "I"), pin(9, "A", "V"), pin(13, "E", "I"), pin(999, "A", "I")]
    assert unmet_pins(label_piece(chorale, full, key=Key.parse("A"), pins=pins), pins) == pins[1:]


def test_one_pin_mends_its_neighbours(full, realise):
    piece = realise("C", "I IV I IV I IV I").piece
    for key, text, expected in [("C", "IV", {"I", "IV"}), ("F", "I", {"V", "I"})]:
        spans = label_piece(piece, full, pins=[pin(6, key, text)])
        assert {numeral(span.label) for span in spans} == expected
