import numpy as np
import pytest

from chordpath.ldp import Example, Trellis, total_loss, train, viterbi
from chordpath.ldp.curve import Curve
from chordpath.ldp.example import pack
from chordpath.ldp.search import search_all

TRUTH, START = np.array([1.0, -0.5, 0.5, 1.5]), np.array([-0.3, 1.0, 0.2, -0.4])


def taught(seed, count=3, levels=30, noise=0.0, units=1.0):
    """Examples whose right answers are the best paths for TRUTH."""
    random, examples = np.random.default_rng(seed), []
    for _ in range(count):
        nodes, arcs = random.normal(size=(levels, 4, 4)) * [1, 1, 1, 0], np.eye(4)[..., None] * [0, 0, 0, 1]
        right = viterbi(Trellis.dense(nodes + noise * random.normal(size=nodes.shape), arcs), TRUTH).states
        examples.append(Example(Trellis.dense(nodes * units, arcs * units), 0.1 - 0.1 * np.eye(4)[right]))
    return examples


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"directions": "coordinate"},
        {"directions": "random"},
        {"search": "beam"},
        {"block": 2, "sweeps": 6},
    ],
)
def test_the_loss_falls_and_no_step_raises_it(options):
    examples = taught(0)
    result = train(examples, START, jump=False, threads=1, **options)
    losses = [step.loss for step in result.history]
    assert losses == sorted(losses, reverse=True)
    assert result.loss == losses[-1] == total_loss(examples, result.theta) <= losses[0] / 8
    assert np.linalg.norm(result.theta) == pytest.approx(np.linalg.norm(START))


@pytest.mark.parametrize("seed", range(3))
def test_a_beam_follows_all_of_several_short_examples(seed):
    assert train(taught(0), START, search="beam", jump=False, seed=seed, threads=1).loss < 0.5


def test_a_large_set_starts_from_a_sample():
    examples = taught(0, count=24, levels=500, noise=0.2)
    start, first, *_ = train(examples, START, sweeps=3, threads=1).history
    assert first.loss == total_loss(examples, first.theta) < start.loss / 4


def test_three_weights_at_once():
    result = train(taught(0, count=1, levels=8), START, block=3, sweeps=4)
    assert result.loss < result.history[0].loss / 2


def test_the_units_of_features_do_not_matter():
    units = np.array([1e-8, 1, 1e8, 1e3])
    result = train(taught(0, units=units), START / units, threads=1)
    assert result.loss <= result.history[0].loss / 8


def test_training_can_start_from_zero():
    result = train(taught(0), np.zeros(4), threads=1)
    assert result.loss <= result.history[0].loss / 8


@pytest.mark.parametrize("search", ["exact", "beam"])
def test_the_seed_decides_the_result_and_threads_do_not(search):
    examples = taught(1, count=5, noise=0.3)
    one, many, other = (
        train(examples, START, search=search, sweeps=2, seed=seed, threads=threads).theta.tolist()
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert one == many != other


@pytest.mark.parametrize("directions", ["conjugate", "coordinate", "random"])
def test_constraints_and_fixed_weights_hold(directions):
    result = train(taught(2), START, constraints=[[1, 1, 0, 1]], fixed=[2], directions=directions, threads=1)
    assert result.loss < result.history[0].loss
    for step in result.history:
        assert step.theta[2] == START[2]
        assert step.theta @ [1, 1, 0, 1] == pytest.approx(0.3)


def test_nothing_moves_when_all_is_fixed():
    assert train(taught(0), START, fixed=range(4)).theta.tolist() == START.tolist()


def test_validation_stops_training_and_picks_the_weights():
    held_out = taught(4)
    result = train(taught(3, noise=1.0), TRUTH + 0.01, validation=held_out, patience=1, threads=1)
    assert result.history[-1].validation_loss > result.validation_loss == total_loss(held_out, result.theta)
    assert result.validation_loss == min(step.validation_loss for step in result.history)
    assert len(result.history) <= 7


def test_a_loss_function_and_a_progress_bar(capsys):
    trellis = taught(0, count=1)[0].trellis
    result = train(
        [Example(trellis, lambda states: abs(np.count_nonzero(np.diff(states)) - 5))], START, progress=True
    )
    assert result.loss == 0 < result.history[0].loss
    assert "Training" in capsys.readouterr().err


def test_a_wide_low_interval_beats_a_narrow_lucky_one():
    curve = Curve(np.array([-4, -2.01, -2, 1, 3, 4]), np.array([9.0, 0, 9, 2, 9]))
    assert curve.best_step(ceiling=9, window=0.4) == 2
    assert (
        curve.best_step(ceiling=9, window=0)
        == curve.best_step(ceiling=1, window=0.4)
        == pytest.approx(-2.005)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"directions": "up"}, "directions must be one of 'conjugate'"),
        ({"block": 4}, "block must be one of"),
        ({"fixed": [4]}, "fixed must hold"),
        ({"fixed": [True, False, False, False]}, "mask"),
        ({"constraints": [[1, 1]]}, "constraints must have shape"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        train(taught(0, count=1), START, **options)


@pytest.mark.parametrize("arc_loss", [False, True])
@pytest.mark.parametrize("seeds", [[0, 0, 0], [1, 2, 3, 1, 5]])
def test_a_pack_is_the_sum_of_its_examples(problem, form, seeds, arc_loss):
    states = 48 if form == "factored" else 5
    cases = [problem(form, seed, 1 + 3 * seed % 7, states, arc_loss=arc_loss, group=4) for seed in seeds]
    cases += [problem(form, 0, 6, states, arc_loss=arc_loss, group=4)] * 2
    examples = [Example(case.trellis, **case.losses) for case in cases]
    packs, theta = pack(examples), np.array([1.0, -2, 1])
    assert len(packs) < len(examples)
    paths = [viterbi(case.trellis, theta).states for case in cases]
    assert total_loss(packs, theta) == sum(
        case.loss_of([path])[0] for case, path in zip(cases, paths, strict=True)
    )
    assert sum(each.best_at(theta) for each in packs) == pytest.approx(
        sum(each.best_at(theta) for each in examples)
    )
    together, apart = (
        Curve.total(search_all(each, theta, [1, 0.5, 0], (-3, 3), False)) for each in (packs, examples)
    )
    assert together.edges == pytest.approx(apart.edges)
    assert together.losses.tolist() == apart.losses.tolist()


def test_the_jump_makes_the_start_irrelevant():
    examples, starts = taught(5, count=6, noise=0.3), np.random.default_rng(0).normal(size=(5, 4))
    firsts = [train(examples, start, sweeps=1, threads=1).history[1].loss for start in (-TRUTH, *starts)]
    assert max(firsts) <= 1.1 * total_loss(examples, TRUTH)


def test_good_weights_are_not_abandoned():
    examples = taught(3, count=1, levels=12, noise=1.0)
    result = train(examples, TRUTH, validation=taught(4), fixed=[3], sweeps=1, threads=1)
    assert np.count_nonzero(result.history[1].theta != TRUTH) <= 1
