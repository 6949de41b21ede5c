import pickle
import subprocess
import sys

import numpy as np
import pytest

from chordpath.ldp import NoPathError, Trellis, line_search, region_search, viterbi

NODES, ARCS = np.zeros((3, 2, 1)), np.zeros((2, 2, 1))


def test_textbook_example():
    """Healthy or feverish, having felt normal, cold and dizzy."""
    emissions = np.log([[0.5 * 0.6, 0.1 * 0.4], [0.4, 0.3], [0.1, 0.6]])
    path = viterbi(Trellis.dense(emissions[..., None], np.log([[0.7, 0.3], [0.4, 0.6]])[..., None]), [1])
    assert path.states.tolist() == [0, 0, 1]
    assert np.exp(path.score) == pytest.approx(0.01512)


@pytest.mark.parametrize(
    ("levels", "states"), [(1, 1), (1, 4), (6, 1), (5, 3), (3, 9), (2, 48), (3, 6), (3, 17), (2, 32)]
)
def test_viterbi_takes_the_first_best_of_all_paths(problem, form, levels, states):
    for seed in range(8):
        case = problem(form, seed, levels, states, whole=seed < 6, forbid=0.2 * (seed % 4 == 3), group=4)
        scores = case.planes([1, -2, 1])[:, 0]
        path = viterbi(case.trellis, [1, -2, 1])
        assert path.states.tolist() == case.paths[scores.argmax()].tolist()
        assert path.score == pytest.approx(scores.max())


@pytest.mark.parametrize("states", [*range(1, 14), 17, 21, 25, 33, 50])
def test_vectors_and_tables_agree_with_lists_of_arcs(problem, states):
    for seed in range(4):
        case = problem("dense", seed, 40, states, whole=seed < 3, forbid=0.1 * (seed == 1))
        constants = {"node_constant": case.nodes[..., -1], "arc_constant": case.arcs[..., -1]}
        listed = viterbi(
            Trellis.dense(case.nodes[..., :-1], case.arcs[..., :-1], **constants), [0.1, -0.2, 0.3]
        )
        path = viterbi(case.trellis, [0.1, -0.2, 0.3])
        assert (path.states.tolist(), path.score) == (listed.states.tolist(), pytest.approx(listed.score))


def test_rounding_does_not_settle_a_tie():
    nodes = np.array([[0.3, 0.1], [0.0, 0.2]])[..., None]
    trellis = Trellis.dense(nodes, ARCS, arc_constant=[[0, -np.inf], [-np.inf, 0]])
    assert viterbi(trellis, [1]).states.tolist() == [0, 0]


def test_dense_finds_the_structure_of_its_arcs(problem):
    case = problem("factored", 2, 20, 60, group=5)
    dense = Trellis.dense(case.nodes[..., :-1], case.arcs[0, ..., :-1])
    assert len(dense.shortcut.source) < 10 * 60
    assert viterbi(dense, [1, 2, 3]).states.tolist() == viterbi(case.trellis, [1, 2, 3]).states.tolist()


def test_a_trellis_keeps_a_compact_copy():
    features = np.array([[[1], [2]]], np.int16)
    trellis = Trellis.dense(features, ARCS)
    features[0, 0] = 9
    assert trellis.nodes.features.dtype == np.int16
    assert viterbi(trellis, [1]).score == 2


@pytest.mark.parametrize(
    "search",
    [lambda t: viterbi(t, [1]), lambda t: line_search(t, [1], [1]), lambda t: region_search(t, [1], [[1]])],
)
def test_no_path_names_the_level(search):
    trellis = Trellis.dense(NODES, ARCS, arc_constant=[[-np.inf, 0], [-np.inf, -np.inf]])
    with pytest.raises(NoPathError, match="level 2") as caught:
        search(trellis)
    assert pickle.loads(pickle.dumps(caught.value)).level == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Trellis.dense(NODES[0], ARCS), r"node_features must have shape \[N, S, D\], not \[2, 1\]"),
        (lambda: Trellis.dense(NODES, np.zeros((3, 3, 1))), r"arc_features must have shape \[2, 2, 1\]"),
        (lambda: Trellis.dense(NODES[:0], ARCS), "needs a level and a state"),
        (lambda: Trellis.dense(NODES * np.nan, ARCS), r"must be finite, but holds nan at \[0, 0, 0\]"),
        (lambda: Trellis.dense([[["a"]]], ARCS), "real numbers"),
        (lambda: Trellis.dense([[[1], [1, 2]]], ARCS), "rectangular"),
        (lambda: Trellis.dense(NODES, ARCS, node_constant=np.inf), "finite or -inf"),
        (lambda: Trellis.factored(NODES, [0, 0.5], ARCS, [0]), "whole numbers"),
        (lambda: Trellis.lattice(NODES, np.full((2, 2, 2), 2), ARCS), "below 2, not 2"),
        (lambda: Trellis.sparse(list(NODES), [[[0, 0]]], [[[0]]]), "arcs must have 2 entries"),
        (lambda: Trellis.sparse(list(NODES[:2]), [[[0, 2]]], [[[0]]]), r"arcs\[0\] must hold"),
        (lambda: Trellis.sparse(list(NODES[:2]), [[]], [[]]), "no complete path"),
        (lambda: viterbi(Trellis.dense(NODES, ARCS), [1, 2]), r"theta must have shape \[1\]"),
        (lambda: viterbi(Trellis.dense(NODES + 1e200, ARCS), [1e200]), "must stay below"),
        (lambda: line_search(Trellis.dense(NODES, ARCS), [1], [np.nan]), "direction must be finite"),
        (lambda: line_search(Trellis.dense(NODES, ARCS), [1], [1], bounds=(1, -1)), "low < high"),
        (lambda: line_search(Trellis.dense(NODES, ARCS), [1], [1], np.zeros((2, 3))), "loss must have shape"),
        (lambda: line_search(Trellis.dense(NODES, ARCS), [1], [1], [0, 1, 1]), "for labels, use Estimator"),
        (lambda: line_search(Trellis.dense(NODES, ARCS), [1], [1], beam=True), "finite bounds"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_import_is_light():
    code = "import sys, chordpath.ldp; print({'scipy.spatial', 'rich', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
