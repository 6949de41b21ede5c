import numpy as np
import pytest

from chordpath.ldp import Trellis, line_search, paths_by_level, viterbi
from chordpath.report import ldp_figures

BOUNDS = [(-4, 4), (-np.inf, np.inf), (0, np.inf), (-1, -0.5)]


def assert_equals_brute_force(case, theta, direction, bounds):
    envelope = line_search(case.trellis, theta, direction, bounds=bounds, **case.losses)
    breakpoints, paths = case.envelope(theta, direction, bounds)
    assert envelope.breakpoints == pytest.approx(
        breakpoints, rel=1e-8, abs=1e-12 * np.abs(breakpoints).max(initial=0)
    )
    assert envelope.losses.tolist() == case.loss_of(paths).tolist()
    assert [envelope.path(k).states.tolist() for k in range(len(paths))] == np.array(paths).tolist()


def assert_agrees_with_viterbi(case, envelope):
    """A convex function that meets the best score at every edge leaves out no path."""
    assert (np.diff(envelope.slopes) > 0).all()
    assert case.loss_of([envelope.path(k).states for k in range(len(envelope.losses))]) == pytest.approx(
        envelope.losses
    )
    for k, t in enumerate(envelope.finite_edges):
        best = viterbi(case.trellis, envelope.theta + t * envelope.direction).score
        lines = slice(max(k - 1, 0), k + 1)
        assert envelope.intercepts[lines] + t * envelope.slopes[lines] == pytest.approx(
            best, rel=1e-9, abs=1e-9
        )


@pytest.mark.parametrize(("levels", "states"), [(1, 1), (1, 4), (5, 1), (7, 2), (4, 3)])
def test_equals_brute_force_with_ties_and_parallel_lines(problem, form, levels, states):
    for seed in range(24):
        case = problem(form, seed, levels, states, forbid=0.2 * (seed % 3 == 0), arc_loss=seed % 5 < 2)
        random = np.random.default_rng(seed)
        theta = random.integers(-2, 3, 3) if seed < 12 else random.normal(size=3)
        assert_equals_brute_force(case, theta.tolist(), random.integers(-1, 2, 3).tolist(), BOUNDS[seed % 4])


@pytest.mark.parametrize("scales", [(1, 1, 1), (1e-9, 1, 1e9), (1e-30,) * 3, (1e30,) * 3])
def test_equals_brute_force_with_badly_scaled_features(problem, form, scales):
    for seed in range(0, 12, 2):
        case = problem(form, seed, 4, 3, whole=False, scales=scales)
        theta, direction = np.random.default_rng(seed).normal(size=(2, 3))
        assert_equals_brute_force(case, theta / scales, np.eye(3)[seed % 3], (-np.inf, np.inf))
        assert_equals_brute_force(case, theta, direction, (-4, 4))


def test_a_huge_penalty_costs_no_precision_elsewhere(problem):
    case = problem("dense", 0, 30, 4, whole=False)
    banned = np.random.default_rng(0).random((30, 4)) < [0, 0.3, 0.3, 0.3]
    nodes, arcs = case.nodes[..., :-1], case.arcs[0, ..., :-1]
    forbidden, penalised = (
        line_search(Trellis.dense(nodes, arcs, node_constant=np.where(banned, cost, 0)), [1, 0, 1], [0, 1, 0])
        for cost in (-np.inf, -1e30)
    )
    near = np.abs(penalised.breakpoints) < 1e20
    assert penalised.breakpoints[near] == pytest.approx(forbidden.breakpoints)
    assert penalised.intercepts[1:][near] == pytest.approx(forbidden.intercepts[1:])


@pytest.mark.parametrize("whole", [True, False])
def test_long_trellises_agree_with_viterbi(problem, form, whole):
    for seed in range(8):
        states = 48 if form == "factored" else 9
        case = problem(
            form, seed, 60, states, whole=whole, forbid=0.2 * (seed > 5), arc_loss=seed == 3, group=4
        )
        theta, direction = np.random.default_rng(seed).normal(size=(2, 3))
        envelope = line_search(case.trellis, theta, direction, bounds=BOUNDS[seed % 4], **case.losses)
        assert_agrees_with_viterbi(case, envelope)


def test_lines_that_all_meet_give_one_breakpoint(problem, form):
    case, theta = problem(form, 0, 50, 5, whole=False), np.array([0.1, -0.7, 0.3])
    assert line_search(case.trellis, theta, theta / 3).breakpoints == pytest.approx([-3])
    assert line_search(case.trellis, theta, [0, 0, 0]).breakpoints.size == 0


def test_the_beam_is_exact_on_the_range_it_keeps(problem, form):
    case = problem(form, 1, 80, 48 if form == "factored" else 6, group=4)
    envelope = line_search(
        case.trellis, [0.3, 1.1, -0.7], [1, 0, 0.4], bounds=(-4, 4), beam=True, **case.losses
    )
    assert np.ptp(envelope.edges) == pytest.approx(1)
    assert_agrees_with_viterbi(case, envelope)


def test_the_beam_closes_in_on_low_loss(problem):
    case = problem("dense", 0, 200, 5, whole=False)
    loss = 1 - np.eye(5)[viterbi(case.trellis, [1, 1, 1]).states]
    envelope = line_search(case.trellis, [-1, 1, 1], [1, 0, 0], loss, bounds=(-4, 4), beam=True)
    assert envelope.edges[0] < 2 < envelope.edges[-1]
    assert envelope.losses.min() == 0


def test_a_loss_function_sees_whole_paths(problem):
    case = problem("dense", 0, 12, 4)
    envelope = line_search(case.trellis, [1, 0.3, 0.7], [0, 1, 0], lambda states: len(set(states)))
    assert envelope.losses.tolist() == [
        len(set(envelope.path(k).states)) for k in range(len(envelope.losses))
    ]


def test_survivors_grow_and_what_is_kept_does_not(problem):
    surviving, kept = paths_by_level(problem("dense", 0, 400, 4, whole=False).trellis, [1, 0, 1], [0, 1, 0])
    assert surviving[300:].mean() > 5 * surviving[:100].mean()
    assert kept[300:].mean() < 1.5 * kept[:100].mean()


def test_survivors_are_those_of_each_node(problem):
    case = problem("dense", 0, 5, 3, whole=False)
    ends = [
        np.where(np.arange(15).reshape(5, 3) < 12, 0, np.where(np.arange(3) == s, 0, -np.inf))
        for s in range(3)
    ]
    trellises = [
        Trellis.dense(case.nodes[..., :-1], case.arcs[0, ..., :-1], node_constant=end) for end in ends
    ]
    counts = [len(line_search(trellis, [1, 0, 1], [0, 1, 0]).losses) for trellis in trellises]
    assert paths_by_level(case.trellis, [1, 0, 1], [0, 1, 0])[0][-1] == sum(counts)


def test_figures_4_and_5_show_the_search(problem):
    case = problem("dense", 0, 20, 3, whole=False)
    envelope = line_search(case.trellis, [1, 0, 1], [0, 1, 0], case.node_loss)
    top, bottom = ldp_figures.envelope_figure(envelope).axes
    assert top.lines[0].get_xdata()[1:-1].tolist() == envelope.breakpoints.tolist()
    assert bottom.patches[0].get_data().values.tolist() == envelope.losses.tolist()
    left, _ = ldp_figures.survivors_figure(case.trellis, [1, 0, 1], {"b": [0, 1, 0]}).axes
    assert left.lines[0].get_ydata()[0] == 3
