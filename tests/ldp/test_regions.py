import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from chordpath.ldp import BudgetError, line_search, region_search, search_tree
from chordpath.report import ldp_figures


def somewhere_best(planes, reach):
    """By a linear program for each distinct plane: the first of those that beat all others somewhere."""
    firsts = np.unique(planes.round(9), axis=0, return_index=True)[1]
    d, found = planes.shape[1] - 1, []
    for k in firsts:
        ahead = planes[firsts[firsts != k]] - planes[k]
        if (ahead[:, 0] > reach * np.abs(ahead[:, 1:]).sum(axis=1)).any():
            continue
        rows = np.column_stack([ahead[:, 1:], np.ones(len(ahead))])
        if (
            linprog([0] * d + [-1], rows, -ahead[:, 0], bounds=[(-reach, reach)] * d + [(None, 1)]).fun
            < -1e-7
        ):
            found.append(k)
    return found


@pytest.mark.parametrize("d", [2, 3])
def test_both_methods_equal_brute_force(problem, form, d):
    for seed, (levels, states) in enumerate([(1, 1), (4, 2), (3, 3), (5, 2), (3, 3)]):
        case = problem(form, seed, levels, states, whole=seed < 3, forbid=0.2 * (seed == 4), arc_loss=True)
        theta, directions = [0.5, -1, 1], np.eye(3)[:d]
        expected = case.paths[somewhere_best(case.planes(theta, *directions), 2)]
        for method in ("vertices", "levels"):
            found = region_search(
                case.trellis, theta, directions, bounds=(-2, 2), method=method, **case.losses
            )
            assert sorted(found.paths.tolist()) == sorted(expected.tolist())
            assert found.losses.tolist() == case.loss_of(found.paths).tolist()
            assert found.locate(found.steps).tolist() == list(range(len(expected)))
            assert sum(ConvexHull(corners).volume for corners in found.vertices) == pytest.approx(4**d)


def test_the_methods_agree_through_hubs(problem):
    case = problem("factored", 1, 3, 48, group=4)
    search = (case.trellis, [0.3, 1.1, -0.7], np.eye(3)[:2])
    one, other = (
        region_search(*search, bounds=[(0, 2), (-1, 0.5)], method=m) for m in ("vertices", "levels")
    )
    assert case.trellis.shortcut.hubs
    assert sorted(one.paths.tolist()) == sorted(other.paths.tolist())
    scores = (
        case.features_of(one.paths)
        @ np.column_stack([search[1] + one.steps @ search[2], [1] * len(one.steps)]).T
    )
    assert one.intercepts + (one.slopes * one.steps).sum(axis=1) == pytest.approx(scores.diagonal())


def test_one_direction_is_the_line_search(problem):
    case = problem("dense", 1, 40, 4)
    envelope = line_search(case.trellis, [0.3, 1.1, -0.7], [1, 0, 0], case.node_loss, bounds=(-1, 3))
    found = region_search(case.trellis, [0.3, 1.1, -0.7], [[1, 0, 0]], case.node_loss, bounds=(-1, 3))
    order = found.steps[:, 0].argsort()
    assert found.steps[order, 0] == pytest.approx(envelope.steps)
    assert found.losses[order].tolist() == envelope.losses.tolist()


def test_the_search_tree_ends_in_each_nodes_survivors(problem):
    case, paths = problem("dense", 1, 5, 2, whole=False), [[]]
    for level in search_tree(case.trellis, [0, 0, 1], np.eye(3)[:2]):
        paths = [[*paths[parent], state] for parent, state in zip(level.parents, level.states, strict=True)]
    planes, ends = case.planes([0, 0, 1], *np.eye(3)[:2]), case.paths[:, -1]
    expected = [case.paths[ends == s][somewhere_best(planes[ends == s], 1)] for s in (0, 1)]
    assert sorted(paths) == sorted(np.concatenate(expected).tolist())


@pytest.mark.parametrize("method", ["vertices", "levels"])
def test_the_budget_stops_the_search(problem, method):
    with pytest.raises(BudgetError, match="more than 10 paths survive"):
        region_search(problem("dense", 1, 50, 4).trellis, [0, 0, 1], np.eye(3)[:2], budget=10, method=method)


def test_figures_2_and_3_show_the_survivors(problem):
    found = region_search(problem("dense", 1, 6, 2, whole=False).trellis, [0, 0, 1], np.eye(3)[:2])
    assert len(ldp_figures.regions_figure(found).axes[0].collections[0].get_paths()) == len(found.paths)
    assert len(ldp_figures.regions_figure().axes[0].texts) > 4
    assert {text.get_color() for text in ldp_figures.search_tree_figure().axes[0].texts} == {"white", "0.6"}
