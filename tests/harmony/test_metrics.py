import json
import random
from collections import Counter

import pytest

from chordpath.files import InputError
from chordpath.harmony.metrics import ACCURACIES, evaluate
from chordpath.music.label import Key, Label, Span
from chordpath.music.numeral import parse_numeral


def spans(*rows):
    return [
        Span(onset, length, parse_numeral(text, Key.parse(key)), *rest)
        for onset, length, key, text, *rest in rows
    ]


def random_spans(rng):
    result, time = [], 0
    for _ in range(rng.randrange(1, 12)):
        key, tonicized = (Key(rng.choice([0, 12, 1]), rng.random() < 0.2) for _ in range(2))
        label = Label(
            key, tonicized, rng.choice([0, 12, 1]), rng.choice(["maj", "maj", "other"]), rng.choice([0, 4])
        )
        time += rng.choice([0, 0, 0, 2])
        result.append(Span(time, rng.randrange(1, 5), label))
        time = result[-1].end
    return result


def hits(truth, guess):
    same = {name: (getattr(truth, name) - getattr(guess, name)) % 12 == 0 for name in ("root", "bass")}
    for name, ours, theirs in (
        ("key", truth.key, guess.key),
        ("tonicized_key", truth.tonicized, guess.tonicized),
    ):
        same[name] = (ours.tonic - theirs.tonic) % 12 == 0 and ours.minor == theirs.minor
    same["quality"] = truth.quality == guess.quality != "other"
    rn = all(same.values())
    same["full"] = same["root"] and same["quality"] and same["bass"]  # No two of these chords sound alike.
    return same | {"rn": rn, "chord": same["root"] and same["quality"], "rn_spelled": rn and truth == guess}


@pytest.mark.parametrize("seed", range(10))
def test_accuracies_equal_a_count_of_quarter_notes(seed):
    rng = random.Random(seed)
    references = {name: random_spans(rng) for name in "abcdefgh"}
    analyses = {name: random_spans(rng) for name in "bcdefghi"}
    right, total = Counter(), 0
    for name, reference in references.items():
        guesses = {
            time: span.label for span in analyses.get(name, []) for time in range(span.onset, span.end)
        }
        for span in reference:
            for time in range(span.onset, span.end):
                total += 1
                right.update(hits(span.label, guesses[time]) if time in guesses else {})
    result = evaluate(references, analyses)
    assert result.missing == ["a"]
    assert [result.pooled()[name] for name in ACCURACIES] == pytest.approx(
        [100 * right[n] / total for n in ACCURACIES]
    )


def test_the_papers_errors_count_pitch_classes():
    reference = spans((0, 4, "C", "ii"), (4, 4, "C", "V7"), (8, 4, "C", "I"), (12, 4, "C", "I"))
    analysis = spans((0, 4, "C", "IV"), (4, 4, "G", "I"), (8, 4, "a", "III"))
    pooled = evaluate({"x": reference}, {"x": analysis}).pooled()
    assert pooled["chord_errors"] == (2 + 1 + 0 + 3) / 4
    assert pooled["scale_errors"] == (0 + 2 + 2 + 7) / 4


def test_pooling_weighs_time_and_the_interval_draws_pieces():
    references = {f"p{i}": spans((0, 3 if i % 2 else 1, "C", "I")) for i in range(100)}
    result = evaluate(references, {name: each for name, each in references.items() if each[0].duration == 3})
    assert result.pooled()["rn"] == 75
    assert [row["rn"] for row in result.by_piece()[:2]] == [0, 100]
    # 40 and 60 right pieces bound the binomial's 95%.
    assert result.intervals()["rn"] == pytest.approx((100 * 120 / 180, 100 * 180 / 220), abs=1)
    assert result.intervals() == result.intervals()


def test_calibration_error_is_the_gap_in_each_bin():
    reference = {"x": spans((0, 20, "C", "I"))}
    analysis = spans(
        (0, 9, "C", "I", 0.9), (9, 1, "C", "V", 0.9), (10, 5, "C", "I", 0.2), (15, 5, "C", "V", 0.2)
    )
    assert evaluate(reference, {"x": analysis}).calibration_error() == pytest.approx(0.15)
    unrated = [span._replace(confidence=float("nan")) for span in analysis]
    assert evaluate(reference, {"x": unrated}).calibration_error() is None


def test_mistakes_are_ranked_and_named():
    reference = spans((0, 1, "C", "V7"), (1, 2, "C", "I"), (3, 3, "C", "V7"), (6, 4, "C", "vi"))
    analysis = spans((0, 1, "C", "V"), (1, 2, "C", "I"), (3, 3, "C", "V"), (6, 4, "a", "i"))
    result = evaluate({"x": reference}, {"x": analysis})
    assert result.confusion() == [{"reference": "V7", "analysis": "V", "quarters": 4, "percent": 40}]
    assert result.confusion(by="key") == [{"reference": "I", "analysis": "vi", "quarters": 4, "percent": 40}]
    assert result.confusion(by="quality")[0]["reference"] == "dom7"
    assert result.worst_passages() == [
        {"piece": "x", "onset": 3, "end": 10, "reference": "C: V7 vi", "analysis": "C: V a: i"},
        {"piece": "x", "onset": 0, "end": 1, "reference": "C: V7", "analysis": "C: V"},
    ]


def test_a_perfect_analysis_has_no_mistakes():
    both = {"x": spans((0, 1, "C", "V7")), "unlabelled": []}
    result = json.loads(json.dumps(evaluate(both, both).to_dict(), allow_nan=False))
    assert (result["rn"], result["worst_passages"], result["confusion"]["key"]) == (100, [], [])


def test_no_labelled_time_is_refused():
    with pytest.raises(InputError, match="no labelled time"):
        evaluate({"x": []}, {})


def test_each_metric_is_taken_over_the_time_that_gives_what_it_needs():
    whole, chord, key = spans((0, 1, "C", "I"), (1, 1, "F", "I"), (2, 2, "G", "I"))
    reference = [whole, chord._replace(given="chord"), key._replace(given="key")]
    analysis = {"x": spans((0, 1, "C", "I"), (1, 3, "C", "IV"))}
    pooled = evaluate({"x": reference}, analysis).pooled()
    assert (pooled["rn"], pooled["chord"], pooled["key"]) == (100, 100, pytest.approx(100 / 3))
    result = evaluate({"x": reference[1:2]}, analysis).to_dict()
    assert (result["key"], result["root"], result["worst_passages"]) == (None, 100, [])


def test_full_takes_one_sound_under_two_names():
    pooled = evaluate({"x": spans((0, 1, "C", "Iadd6"))}, {"x": spans((0, 1, "C", "vi65"))}).pooled()
    assert (pooled["full"], pooled["chord"]) == (100, 0)


def test_cadences_are_scored_where_the_reference_has_them():
    def ending(*marks):
        return [spans((onset, 1, "C", "I"))[0]._replace(cadence=kind) for onset, kind in marks]

    references = {"x": ending((4, "HC"), (8, "PAC"), (16, "PAC")), "plain": ending((0, ""))}
    analyses = {"x": ending((6, "IAC"), (7, "PAC"), (9, "PAC"), (19, "PAC")), "plain": ending((0, "PAC"))}
    assert evaluate(references, analyses).cadences() == {
        "cadence": {"f_measure": 400 / 7, "precision": 50, "recall": 200 / 3, "count": 3},
        "PAC": {"f_measure": 40, "precision": 100 / 3, "recall": 50, "count": 2},
        "HC": {"f_measure": 0, "precision": 0, "recall": 0, "count": 1},
    }
