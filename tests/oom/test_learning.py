from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from chordpath.files import InputError
from chordpath.oom import OOM, OnlineLearner, from_hmm, holdout, learn, to_hmm, validity
from chordpath.oom.experiments import convergence
from chordpath.oom.learning import METHODS
from chordpath.oom.sources import paper_example, probability_clock, random_oom
from chordpath.report.oom_sources import convergence_slope

SOURCE = random_oom(4, 5, seed=1)


def excess(model, source):
    test = source.sample(50_000, seed=99)
    return model.log_loss(test) - source.log_loss(test)


@pytest.mark.parametrize(("method", "bound"), [("best", 0.004), ("spectral", 0.03), ("counting", 0.08)])
@pytest.mark.parametrize("source", [paper_example(), probability_clock(), SOURCE])
def test_sources_are_learned_back(source, method, bound):
    model = learn(source.sample(50_000), source.dim, method=method)
    assert model.dim == source.dim and model.symbols == source.symbols
    assert excess(model, source) < bound
    assert validity(model, 0)


@pytest.mark.parametrize("source", [paper_example(), probability_clock(), SOURCE])
def test_the_counting_error_falls_as_the_root_of_the_length(source):
    errors = pd.DataFrame(convergence(source, [2000, 20_000, 200_000], 7))
    assert convergence_slope(errors) == pytest.approx(-0.5, abs=0.12)


def test_the_holdout_keeps_the_spectral_estimate_of_a_clock():
    assert learn(probability_clock().sample(50_000), 3).operators.min() < 0


def test_an_hmm_comes_back_as_one():
    source = from_hmm(0.8 * np.eye(4) + 0.05, np.random.default_rng(0).dirichlet(np.full(30, 0.3), 4))
    assert to_hmm(learn(source.sample(5000), 4)).emissions.shape == (4, 30)


@pytest.mark.parametrize("source", [OOM([[[0.3]], [[0.7]]], [1]), probability_clock(), random_oom(8, 6)])
def test_the_dimension_is_estimated(source):
    assert learn(source.sample(50_000)).dim == source.dim


@pytest.mark.parametrize("method", METHODS)
def test_many_short_sequences(method):
    source = random_oom(6, 3)
    model = learn(list(source.sample(48_000).reshape(-1, 6)), 3, method=method)
    assert excess(model, source) < 0.06


@pytest.mark.parametrize("method", ["best", "spectral"])
def test_where_sequences_start_is_learned(method):
    source = replace(SOURCE, initial=np.eye(5)[SOURCE.initial.argmin()])
    model = learn([source.sample(20, seed) for seed in range(1500)], 5, method=method)
    assert model.predict() == pytest.approx(source.predict(), abs=0.07)
    assert SOURCE.predict() != pytest.approx(source.predict(), abs=0.2)


@pytest.mark.parametrize("method", METHODS)
def test_missing_values(method):
    sequence = SOURCE.sample(60_000).astype(float)
    sequence[np.random.default_rng(1).random(len(sequence)) < 0.1] = np.nan
    model = learn(sequence, 5, method=method)
    assert model.symbols == (0, 1, 2, 3) and excess(model, SOURCE) < 0.02


def test_chunks_beyond_those_searched_are_used(monkeypatch):
    monkeypatch.setattr(holdout, "SEARCHED", 20_000)
    sequence = SOURCE.sample(600_000)
    model = learn((chunk for chunk in np.split(sequence, 20)), 5)
    assert excess(model, SOURCE) < excess(learn(sequence[:20_000], 5), SOURCE)


@pytest.mark.parametrize("form", [list, tuple, iter, pd.Series, np.int8, lambda x: x[:, None], lambda x: [x]])
def test_every_container_gives_the_same_model(form):
    sequence = SOURCE.sample(2000)
    assert (learn(form(sequence), 3).operators == learn(sequence, 3).operators).all()


def test_any_hashable_symbols_survive_a_file(tmp_path):
    names = [("V", 7), frozenset({1, 2}), b"\xff", -2.5]
    sequence = [names[i] for i in SOURCE.sample(3000)]
    model = learn(sequence, 3)
    model.save(tmp_path / "model.json")
    loaded = OOM.load(tmp_path / "model.json")
    assert set(loaded.sample(500)) == set(names)
    assert loaded.log_loss([*sequence, "new"]) == pytest.approx(model.log_loss([*sequence, "new"]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dim", [None, 1, 6])
@pytest.mark.parametrize(
    "data",
    [
        "a",
        "ab",
        "a" * 500,
        "ab" * 300,
        "abracadabra",
        "a" * 900 + "b",
        [["a"], [], ["b"]] * 50,
        ["a", None] * 90,
    ],
)
def test_odd_samples_give_proper_models(data, dim, method):
    try:
        model = learn(data, dim, method=method)
    except InputError as error:
        assert method == "counting" and "in a row" in str(error)
        return
    chances = [model.probability(word) for word in product(model.symbols, repeat=3)]
    assert min(chances) > 0 and sum(chances) == pytest.approx(1)
    assert 0 < model.probability("az") < 1 and np.isfinite(model.log_loss("bbzaab" * 50))
    assert set(model.sample(50)) <= set(model.symbols)


def test_a_long_period_is_found():
    sequence = "aaaaaaabaaab" * 500
    assert learn(sequence).log_loss(sequence) < 0.02


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([], {}, "no symbols"),
        ([None], {}, "no symbols"),
        (5, {}, "expected a sequence"),
        ([[0, 1], 2], {}, "every item"),
        ([0, [1]], {}, "hashable"),
        (np.linspace(0, 1, 6000), {}, "bin numbers"),
        ("ab", {"dim": 0}, "dim must"),
        ("ab", {"dim": 2.5}, "dim must"),
        ("ab", {"method": "magic"}, "method must"),
        (range(300), {"dim": 2, "method": "counting"}, "limit"),
    ],
)
def test_bad_input_is_named(data, options, cause):
    with pytest.raises(InputError, match=cause):
        learn(data, **options)


def test_the_online_learner_does_not_depend_on_chunks():
    sequence = SOURCE.sample(3000)
    whole, pieces = (OnlineLearner(range(4), 3, half_life=500) for _ in range(2))
    whole.update(sequence)
    for chunk in np.split(sequence, [1, 2, 2, 700]):
        pieces.update(chunk)
    assert pieces.model().operators == pytest.approx(whole.model().operators)


def test_the_online_learner_follows_a_switch():
    before, after = random_oom(3, 3, seed=1), random_oom(3, 3, seed=2)
    forgetful, faithful = OnlineLearner(range(3), 3, half_life=2000), OnlineLearner(range(3), 3)
    for learner, source in product([forgetful, faithful], [before, after]):
        learner.update(source.sample(20_000))
    assert excess(forgetful.model(), after) < min(0.06, excess(faithful.model(), after) / 3)


@pytest.mark.parametrize(("name", "bound"), [("CLOCK", 0.001), ("HMM8_7", 0.004), ("RANDOM4_32", 0.038)])
def test_the_benchmark_sources(shared, name, bound):
    source = OOM.load(shared / f"oom/{name}.json")
    assert excess(learn(source.sample(100_000), source.dim), source) < bound
