from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.harmony.analyser import label_piece, style_of, unmet_pins
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.model import Model
from chordpath.harmony.pins import span_at
from chordpath.harmony.states import states_of
from chordpath.music.label import Chord, Key, Mark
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
@pytest.mark.parametrize("form", [lambda piece: piece, unspelled], ids=["score", "midi"])
def test_a_textbook_progression_gets_its_labels_and_spelling(full, realise, key, numerals, form):
    written = realise(key, numerals)
    spans = label_piece(form(written.piece), full)
    assert [span[:3] for span in spans] == [span[:3] for span in written.spans]


@pytest.mark.parametrize("key", ["C#", "Db", "Cb", "F#", "Gb"])
def test_a_score_keeps_its_own_spelling(full, realise, key):
    assert {str(span.label.key) for span in label_piece(realise(key, MAJOR).piece, full)} == {key}


@pytest.mark.parametrize("semitones", [-13, -5, 1, 3, 6])
def test_transposing_changes_nothing_else(full, chorale, semitones):
    def heard(piece, fifths):
        spans = label_piece(piece, full)
        return [(s.onset, states_of([s.label.transposed(fifths)]).item(), s.confidence) for s in spans]

    assert heard(chorale.transposed(semitones), 0) == heard(chorale, nearest_spelling(semitones, 0))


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


def test_a_pin_with_an_end_holds_for_its_whole_span(full, chorale):
    for span in label_piece(chorale, full):
        for other, _ in span.runners_up[:1]:
            held = Mark(span.onset, other.key, other, end=span.end)
            under = [
                s
                for s in label_piece(chorale, full, pins=[held])
                if span.onset < s.end and s.onset < span.end
            ]
            assert [s.label for s in under] == [other]
            assert unmet_pins([span._replace(label=other, duration=span.duration / 2), span], [held]) == [
                held
            ]


def test_a_pin_inside_a_held_chord_starts_a_label_there(full, realise):
    spans = label_piece(realise("C", "I IV V I").piece, full, pins=[pin(3, "C", "ii6")])
    assert [(span.onset, numeral(span.label)) for span in spans] == [
        (0, "I"), (2, "IV"), (3, "ii6"), (4, "V"), (6, "I")
    ]  # fmt: skip


def test_a_label_pinned_inside_a_pinned_key_prevails(full, chorale):
    pins = [pin(0, "D")._replace(end=16), pin(8, "b", "i")._replace(end=10)]
    spans = label_piece(chorale, full, pins=pins)
    assert [str(spans[span_at(spans, time)].label.key) for time in (0, 7, 8, 9, 10, 15)] == list("DDbbDD")


def test_a_corrected_span_corrects_the_same_music_elsewhere(full, realise):
    piece = realise("C", "I vi ii6 IV V7 I6 V I " * 3).piece
    spans = label_piece(piece, full, pins=[pin(22, "C", "ii65")._replace(end=24)])
    assert [numeral(spans[span_at(spans, time)].label) for time in (6, 22, 38)] == ["ii65"] * 3


@pytest.mark.parametrize("name", ["full", "paper"])
def test_chord_symbols_decide_the_chords_of_a_bare_tune(realise, name):
    written = realise("Eb", "I vi ii V I IV V I")
    tune = replace(written.piece, notes=written.piece.notes[3::4])
    pins = [Mark(s.onset, None, chord=Chord(*s.label[2:5]), end=s.end) for s in written.spans]
    assert [span[:3] for span in label_piece(tune, Model.load(name), pins=pins)] == [
        s[:3] for s in written.spans
    ]


def test_a_symbol_keeps_its_added_tones_and_a_bass_outside_the_chord(full, realise):
    chords = [Chord(0, "maj", 0), Chord(0, "maj", 0, ("9",)), Chord(-1, "maj", 1), Chord(0, "maj6", 0)]
    pins = [Mark(2 * at, None, chord=chord, end=2 * at + 2) for at, chord in enumerate(chords)]
    spans = label_piece(realise("C", "I I IV I").piece, full, pins=pins)
    assert [Chord(*span.label[2:5], span.added) for span in spans] == chords


def test_a_cadence_can_be_pinned_or_taken_away(full, chorale):
    pins = [Mark(4, None, cadence="DC"), Mark(chorale.end - 0.5, None, cadence="")]
    spans = label_piece(chorale, full, pins=pins)
    assert (spans[span_at(spans, 4)].cadence, spans[-1].cadence, unmet_pins(spans, pins)) == ("DC", "", [])


def test_movements_are_analysed_apart(full, realise):
    first, second = realise("C", "I IV V I").piece, realise("F", "V I V7 I ii6 V I I").piece
    notes, measures = second.notes.copy(), second.measures.copy()
    notes["onset"] += 8
    measures["onset"] += 8
    both = replace(
        first,
        notes=np.append(first.notes, notes),
        measures=np.append(first.measures, measures),
        movements=(0, 2),
    )
    style = style_of(first, full)
    later = [span._replace(onset=span.onset + 8) for span in label_piece(second, full, style=style)]
    assert label_piece(both, full) == label_piece(first, full) + later


@pytest.mark.parametrize(("written", "named"), [("E#", "F"), ("Fb", "E"), ("db", "c#"), ("C#", "C#")])
def test_no_key_has_more_than_seven_sharps_or_flats(full, realise, written, named):
    spans = label_piece(realise(written, MINOR if written.islower() else MAJOR).piece, full)
    assert {str(span.label.key) for span in spans} == {named}


def test_no_weights_pick_a_label_that_is_far_less_likely_than_another(full, chorale):
    def worst(margin):
        scorer = replace(full.scorer, margin=margin)
        perverse = scorer.likelihood_weights + 40 * np.isin(scorer.feature_names, ["inverted", "applied"])
        spans = label_piece(chorale, Model(scorer, perverse))
        return max(span.runners_up[0][1] - span.confidence for span in spans if span.runners_up)

    assert worst(0.3) <= 0.3 < 0.8 < worst(1)


def test_an_unknown_style_is_refused(full, chorale):
    with pytest.raises(InputError, match="'polka' is not a style"):
        label_piece(chorale, full, style="polka")
