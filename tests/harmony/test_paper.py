import json
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

from chordpath.files import InputError
from chordpath.harmony.analyser import label_piece
from chordpath.harmony.baseline import music21_analysis
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.metrics import evaluate
from chordpath.harmony.model import Model
from chordpath.harmony.paper import PaperScorer, features
from chordpath.harmony.paper import training as experiment
from chordpath.harmony.paper.features import position_counts
from chordpath.harmony.paper.scorer import every_triad, label_set
from chordpath.harmony.paper.training import train_paper
from chordpath.harmony.paper.weights import named_weights, random_weights, weights_in_words
from chordpath.harmony.spelling import label_of
from chordpath.harmony.training import fit_weights
from chordpath.ldp import viterbi
from chordpath.music.label import Key, Mark, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import numeral, parse_numeral
from chordpath.music.piece import MEASURE, NOTE, UNSPELLED, Piece
from chordpath.music.pitch import pitch_class

C = Key.parse("C")


def waltz(notes, bars):
    measures = np.array([(3 * bar, 3, bar + 1, 0, 3, 4, 0, 0) for bar in range(bars)], MEASURE)
    return Piece(np.array([(*note, UNSPELLED, 0) for note in notes], NOTE), measures)


def progression(text):
    """A bar for each chord: the bass is held, and the chord is struck on every beat."""
    spans, notes = [], []
    for word in text.split():
        if word.endswith(":"):
            key = Key.parse(word[:-1])
            continue
        onset, label = 3.0 * len(spans), parse_numeral(word, key)
        spans.append(Span(onset, 3.0, label))
        notes.append((onset, 3, 36 + pitch_class(label.bass)))
        notes += [(onset + beat, 1, 60 + pitch_class(tone)) for beat in range(3) for tone in label.tones]
    return LabelledPiece(text, waltz(notes, len(spans)), spans)


TRAINING = progression("C: I IV ii V I vi IV V I E: I IV ii V I IV V I g: i iv V i VI iio V i")
TEST = progression("Eb: I vi IV V I ii V I b: i iv V i iio V i")


def test_notes_are_counted_by_where_they_begin():
    piece = waltz([(0, 2, 60), (1, 1, 64), (1.5, 0.5, 76), (2, 0, 61), (2.98, 1, 67)], 2)
    counts = position_counts(piece, frame_bounds(piece, "beat"))
    # Frame, position, pitch class. The C is held into the second beat, and the G is an early downbeat.
    assert np.argwhere(counts).tolist() == [[0, 0, 0], [1, 1, 4], [1, 2, 0], [1, 2, 4], [3, 0, 7]]
    live = position_counts(replace(piece, live=True), np.array([0, 4.0]))
    assert live.sum(axis=2).tolist() == [[0, 4, 0]]


def test_too_many_frames_are_refused():
    with pytest.raises(InputError, match="100,000 frames"):
        PaperScorer().lattice(waltz([(0, 120_000, 60)], 40_000))


def test_every_key_has_seven_triads_and_a_major_dominant():
    labels = [label_of(state) for state in every_triad()]
    assert len(set(labels)) == 168
    assert {numeral(label) for label in labels if label.key.minor} == {
        "i",
        "iio",
        "III",
        "iv",
        "V",
        "VI",
        "viio",
    }


def test_seen_labels_are_the_references_triads():
    seen = label_set("seen", [progression("C: I I6 V7 V65/V V/V")])
    assert sorted(numeral(label_of(state)) for state in seen) == ["I", "V", "V/V"]


def papers_score(piece, labels, weights):
    """Equations 5 and 6, a note and a step at a time."""
    total = 0
    for onset, pitch in piece.notes[["onset", "pitch"]].tolist():
        label = labels[int(onset // 3)]
        steps = (0, 2, 3, 5, 7, 8, 11) if label.key.minor else (0, 2, 4, 5, 7, 9, 11)
        roles = dict.fromkeys([(pitch_class(label.key.tonic) + step) % 12 for step in steps], "scale")
        roles |= dict.fromkeys(map(pitch_class, label.tones), "chord") | {pitch_class(label.root): "root"}
        position = "offbeat" if onset % 1 else "beat" if onset % 3 else "downbeat"
        total += weights[f"{position}_{roles.get(pitch % 12, 'outside')}"]
    for before, after in pairwise(labels):
        motion = {1: "up_a_fifth", 11: "down_a_fifth"}.get((after.root - before.root) % 12, "other_motion")
        total += weights["modulation" if before.key != after.key else motion] * (before != after)
    return total


@pytest.mark.parametrize("seed", range(6))
def test_the_best_path_has_the_papers_best_score(seed):
    rng = np.random.default_rng(seed)
    piece = waltz([(time / 2, 0.5, rng.integers(48, 72)) for time in range(18)], 3)
    states, theta = label_set("seen", [progression("C: I ii V V/V a: i V iv")]), random_weights(seed)
    paths = product(map(label_of, states), repeat=3)
    best = max(papers_score(piece, path, named_weights(theta)) for path in paths)
    assert viterbi(PaperScorer(states, "measure").lattice(piece).trellis, theta).score == pytest.approx(best)


def test_twelve_free_weights_keep_each_group_at_zero():
    weights = list(named_weights(np.arange(12.0)).values())
    assert [sum(weights[a:b]) for a, b in pairwise([0, 4, 8, 12, 13, 16])] == [0, 0, 0, 9, 0]
    assert "A change of key scores +9.00." in weights_in_words(np.arange(12.0))


def test_weights_learned_on_seen_labels_find_other_keys():
    scorer = PaperScorer(label_set("seen", [TRAINING]), "measure")
    training = train_paper(scorer, [features.extract(TRAINING, "measure")], seed=4)
    losses = [step.loss for step in training.history]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] / 4
    before, after = (
        evaluate(
            {"x": TEST.spans}, {"x": label_piece(TEST.piece, Model(PaperScorer(level="measure"), theta))}
        )
        for theta in (training.history[0].theta, training.theta)
    )
    assert before.pooled()["chord"] < 30 < 70 < after.pooled()["chord"]


def test_stored_features_train_to_the_same_weights_as_the_pieces(tmp_path):
    features.save([features.extract(piece, "beat") for piece in (TRAINING, TEST)], tmp_path / "f.parquet")
    stored, scorer = features.load(tmp_path / "f.parquet"), PaperScorer(label_set("seen", [TRAINING, TEST]))
    assert stored[1].spans == TEST.spans
    direct = fit_weights(scorer, [TRAINING, TEST], random_weights(3), loss="numeral", seed=3, sweeps=1)
    assert (
        train_paper(scorer, stored, loss="numeral", seed=3, sweeps=1).theta.tolist() == direct.theta.tolist()
    )
    found = {each.name: label_piece(each.piece, Model(scorer, direct.theta)) for each in (TRAINING, TEST)}
    right = evaluate({each.name: each.spans for each in stored}, found).pooled()["rn"] / 100
    assert direct.loss == pytest.approx((1 - right) * (TRAINING.piece.end + TEST.piece.end))


def test_the_shipped_model_follows_a_transposition():
    for semitones in range(12):
        found = label_piece(TEST.piece.transposed(semitones), Model.load("paper"))
        assert [numeral(span.label) for span in found] == [numeral(span.label) for span in TEST.spans]


def test_a_pin_from_outside_the_label_set_stands_only_where_it_is_pinned():
    pin = Mark(3, C, parse_numeral("V65", C))
    found = label_piece(
        progression("C: I V65 I IV V7 I").piece, Model.load("paper"), level="measure", pins=[pin]
    )
    assert [numeral(span.label) for span in found] == ["I", "V65", "I", "IV", "V", "I"]


def test_a_key_that_the_label_set_lacks_is_named():
    with pytest.raises(InputError, match="key of f#"):
        PaperScorer(label_set("seen", [TRAINING])).lattice(TEST.piece, key=Key.parse("f#"))


def test_a_scorer_survives_json_and_refuses_damage():
    scorer = PaperScorer(label_set("seen", [TEST]), "measure")
    stored = json.loads(json.dumps(scorer.to_dict()))
    again = PaperScorer.from_dict(stored)
    assert (again.level, again.states.tolist()) == ("measure", scorer.states.tolist())
    with pytest.raises(ValueError, match="out of range"):
        PaperScorer.from_dict(stored | {"states": [[0, 0, 0, 0, 12, 0, 0]]})


def test_the_baseline_reads_plain_chords_without_spelling():
    labelled = progression("c: i iv6 V7 i VI iiø65 V i")
    assert [span[:3] for span in music21_analysis(labelled.piece)] == [span[:3] for span in labelled.spans]


def test_the_experiment_gives_a_measure_its_longest_triad():
    spans = [
        Span(0, 1, parse_numeral("ii", C)),
        Span(1, 1, parse_numeral("V", C)),
        Span(2, 4, parse_numeral("V7", C)),
    ]
    measured = experiment.by_measure(replace(TEST, spans=spans))
    assert [(span.onset, span.duration, numeral(span.label)) for span in measured.spans] == [
        (0, 1, "V"),
        (1, 1, "V"),
    ]


@pytest.mark.parametrize("method", experiment.METHODS)
def test_the_experiment_reports_errors_a_measure_beside_the_papers(method):
    (trial,) = experiment.trials([TEST, TRAINING], "small", method, count=1)
    assert (trial["training"], trial["test"]) == (TEST.name, TRAINING.name)
    assert trial["training_chord"] + trial["training_scale"] == pytest.approx(trial["final_loss"] / 15)
    assert trial["final_loss"] < trial["start_loss"]
    summary = experiment.summary(pd.DataFrame([trial])).set_index("method")
    assert summary["test_chord"].to_dict() == {method: trial["test_chord"], "published": 1.33}
