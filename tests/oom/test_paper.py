"""The paper's worked example, with values derived by hand."""

from itertools import product

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.oom import (
    OOM,
    characteristic_events,
    equivalence,
    fingerprint,
    from_hmm,
    from_process,
    interpretable,
    learn,
    to_hmm,
    validity,
)
from chordpath.oom.sources import paper_example, probability_clock, random_hmm, random_oom

EXAMPLE = paper_example()
EVENTS = [["aa"], ["ab", "ba", "bb"]]
INTERPRETABLE = np.array([[[7, -1], [5, -3]], [[-3, 9], [-1, 3]]]) / 8
WORDS = {"aa": 2 / 3, "ab": 1 / 6, "ba": 1 / 6, "bb": 0, "aaa": 13 / 24, "aab": 1 / 8, "aba": 1 / 6}
WORDS |= {"baa": 1 / 8, "bab": 1 / 24, "": 1}


def test_equation_4():
    assert EXAMPLE.operators.tolist() == [[[0, 0.5], [0.5, 0.5]], [[0, 0], [0.5, 0]]]
    assert EXAMPLE.initial == pytest.approx([1 / 3, 2 / 3])


def test_equation_2_recovers_the_hmm():
    hmm = to_hmm(EXAMPLE)
    assert hmm.transitions.tolist() == [[0, 1], [0.5, 0.5]]
    assert hmm.emissions.tolist() == [[0.5, 0.5], [1, 0]]
    with pytest.raises(InputError, match="not a transition matrix"):
        to_hmm(probability_clock())


def test_rows_of_an_hmm_must_be_distributions():
    with pytest.raises(InputError, match="transitions"):
        from_hmm([[0.5, 0.6], [0.5, 0.4]], [[1], [1]])


@pytest.mark.parametrize("word", WORDS)
def test_probabilities(word):
    assert EXAMPLE.probability(word) == pytest.approx(WORDS[word], abs=1e-14)


def test_states_and_predictions():
    assert EXAMPLE.state("a") == pytest.approx([2 / 5, 3 / 5])
    assert EXAMPLE.state("b") == pytest.approx([0, 1])
    assert EXAMPLE.states("ab") == pytest.approx(np.array([[2 / 5, 3 / 5], [0, 1]]))
    assert EXAMPLE.predict() == pytest.approx({"a": 5 / 6, "b": 1 / 6})
    assert EXAMPLE.probability("ab", given="b") == pytest.approx(1 / 4)


def test_an_impossible_past():
    assert EXAMPLE.probability("a", given="bb") == 0
    assert EXAMPLE.log_loss("abba") == np.inf
    with pytest.raises(InputError, match="no chance"):
        EXAMPLE.predict("bb")


def test_generation_spends_one_draw_a_step():
    word = ""
    for draw in np.random.default_rng(3).random(200):
        word += "a" if draw < EXAMPLE.predict(word)["a"] else "b"
    assert "".join(EXAMPLE.sample(200, seed=3)) == word


def test_each_condition_of_validity_can_fail():
    operators, initial = EXAMPLE.operators, EXAMPLE.initial
    assert validity(EXAMPLE, 10)
    assert not validity(OOM(operators, initial / 2)).state_sums_to_one
    assert not validity(OOM(operators / 2, initial)).columns_sum_to_one
    assert tuple(validity(OOM(operators, [1, 0]))) == (True, True, False, True)
    shift = np.array([[0.02, -0.01], [-0.02, 0.01]])
    bent = OOM(operators + np.array([-shift, shift]), initial)
    assert validity(bent, 1) and not validity(bent, 4).probabilities_in_range


def test_interpretable_form():
    model = interpretable(EXAMPLE, EVENTS)
    assert model.initial == pytest.approx([2 / 3, 1 / 3])
    assert model.operators == pytest.approx(INTERPRETABLE)
    assert equivalence(EXAMPLE, model) @ EXAMPLE.initial == pytest.approx(model.initial)


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([["aa", "ab", "ba"], ["bb"]], "singular"),
        ([["aa"], ["ab", "ba"]], "each of the 4 words"),
        ([["aa"], ["b"]], "one length"),
        ([["aa"], ["ab"], ["ba", "bb"]], "as many events"),
    ],
)
def test_unusable_partitions(events, cause):
    with pytest.raises(InputError, match=cause):
        interpretable(EXAMPLE, events)


@pytest.mark.parametrize("model", [probability_clock(), random_oom(3, 6), random_hmm(5, 4)])
def test_interpretable_states_are_the_chances_of_chosen_events(model):
    past = model.sample(5)
    chances = [sum(model.probability(w, given=past) for w in event) for event in characteristic_events(model)]
    assert interpretable(model).state(past) == pytest.approx(chances)


@pytest.mark.parametrize("model", [EXAMPLE, probability_clock(), random_oom(4, 9), random_oom(12, 5)])
def test_fingerprints_lie_on_the_triangle(model):
    run = model.sample(300)
    points, events = fingerprint(model, run)
    assert points.min() > -1e-12 and points.sum(axis=1) == pytest.approx(1)
    assert points[6] == pytest.approx([sum(model.probability(w, given=run[:7]) for w in e) for e in events])
    assert np.linalg.matrix_rank(points) == min(model.dim, 3)


def test_counting_recovers_the_interpretable_operators():
    model = learn(EXAMPLE.sample(400_000), events=EVENTS)
    assert model.operators == pytest.approx(INTERPRETABLE, abs=0.04)
    with pytest.raises(InputError, match="singular"):
        learn(EXAMPLE.sample(1000), events=[["aa", "ab", "ba"], ["bb"]])


@pytest.mark.parametrize("source", [EXAMPLE, probability_clock(), random_oom(3, 4)])
def test_the_abstract_oom_of_a_process(source):
    model, pasts = from_process(source.probability, source.symbols, 3)
    assert len(pasts) == source.dim and equivalence(source, model) is not None
    for i, past in enumerate(pasts):
        assert model.state(past) == pytest.approx(np.eye(model.dim)[i], abs=1e-7)


def test_a_process_needs_long_enough_continuations():
    source = random_oom(2, 5)
    with pytest.raises(InputError, match="raise the length"):
        from_process(source.probability, source.symbols, 1)


def test_unions_and_gaps_are_sums_of_words():
    model = random_oom(3, 4)
    expected = sum(model.probability([a, b, 1]) for a, b in product([0, 2], range(3)))
    assert model.probability([{0, 2}, None, 1]) == pytest.approx(expected)
    assert (model.operator(1) @ model.operator({0, 2}, steps=2) @ model.initial).sum() == pytest.approx(
        expected
    )
    assert model.log_loss([0, None, 1]) == pytest.approx(-np.log2(model.probability([0, None, 1])) / 2)
