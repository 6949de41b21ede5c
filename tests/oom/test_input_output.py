from itertools import product

import numpy as np
import pytest

from benchmarks.oom_sources import POMDP, episode, pomdp_error
from chordpath.files import InputError
from chordpath.oom import InputOutputOOM, learn_input_output, random_oom

MODEL = InputOutputOOM.from_pomdp(*POMDP)


def test_a_pomdp_s_probabilities_are_sums_over_hidden_paths():
    (moves, emissions), pairs = POMDP, [(0, 1), (1, 1), (1, 0), (0, 2)]
    expected = sum(
        MODEL.joint.initial[path[0]]
        * np.prod(
            [moves[a, i, j] * emissions[j, o] for (a, o), i, j in zip(pairs, path, path[1:], strict=False)]
        )
        for path in product(range(3), repeat=5)
    )
    assert MODEL.probability(pairs) == pytest.approx(expected)
    assert MODEL.log_loss(np.array(pairs)) == pytest.approx(-np.log2(expected) / 4)
    assert MODEL.predict(0, given=pairs[:3])[2] == pytest.approx(
        MODEL.probability(pairs[3:], given=pairs[:3])
    )
    assert MODEL.states([np.array(pairs), pairs]).sum(axis=1) == pytest.approx(np.ones(8))


def test_samples_follow_the_given_actions():
    drawn = [tuple(MODEL.sample([1, 0], seed)) for seed in range(1000)]
    for seen in product(range(3), repeat=2):
        assert drawn.count(seen) / 1000 == pytest.approx(
            MODEL.probability(zip([1, 0], seen, strict=True)), abs=0.04
        )


def test_the_error_falls_as_the_root_of_the_length_under_a_policy_that_looks_back():
    short, long = (
        np.median([pomdp_error(learn_input_output(episode(length, seed), 3)) for seed in range(3)])
        for length in (2000, 50_000)
    )
    assert 2.5 < short / long < 10 and long < 0.025


def test_episodes_names_and_files(tmp_path):
    named = [[("ab"[a], "xyz"[o]) for a, o in episode(100, seed)] for seed in range(100)]
    learn_input_output(named).save(tmp_path / "model.json")
    model = InputOutputOOM.load(tmp_path / "model.json")
    assert (model.actions, model.observations, model.dim) == (("a", "b"), ("x", "y", "z"), 3)
    assert list(model.predict("b", given=named[0][:20]).values()) == pytest.approx(
        list(MODEL.predict(1, given=episode(100, 0)[:20]).values()), abs=0.05
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: learn_input_output([0, 1, 0]), "tuples of"),
        (lambda: learn_input_output([(0, None), (0, 1)]), "missing"),
        (lambda: learn_input_output([]), "no symbols"),
        (lambda: MODEL.predict("jump"), "action 'jump'"),
        (lambda: MODEL.log_loss([(0, 0), (7, 0)]), "action 7"),
        (lambda: InputOutputOOM(random_oom(2, 2)), "tuples of"),
        (lambda: InputOutputOOM.from_pomdp(POMDP[0], np.eye(2)), "do not fit"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
