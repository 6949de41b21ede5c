import numpy as np
import pytest

from chordpath.ldp import Estimator, Trellis

ARCS = np.eye(3)[..., None] * [0, 0, 1]


def sentences(seed, count=30):
    """The first feature is a noisy sign of the right state, the second a bias to state 0."""
    random, trellises, labels = np.random.default_rng(seed), [], []
    for length in random.integers(1, 15, count):
        labels.append(np.cumsum(random.random(length) < 0.2) % 3)
        nodes = np.zeros((length, 3, 3))
        nodes[..., 0], nodes[:, 0, 1] = random.normal(size=(length, 3)) - 2 * np.eye(3)[labels[-1]], 1
        trellises.append(Trellis.dense(nodes, ARCS))
    return trellises, labels


def test_the_score_is_the_accuracy_on_new_sequences():
    estimator, (trellises, labels) = Estimator().fit(*sentences(0)), sentences(1)
    right = np.concatenate(estimator.predict(trellises)) == np.concatenate(labels)
    assert estimator.score(trellises, labels) == pytest.approx(right.mean())
    assert right.mean() > 0.88 and estimator.theta_[0] < 0 < estimator.theta_[2]


@pytest.mark.parametrize("form", ["matrix", "function"])
def test_a_dear_mistake_is_avoided(form):
    trellises, labels = sentences(0)
    costs = (1 - np.eye(3)) * [[50], [1], [1]]
    loss = costs if form == "matrix" else lambda truth, guess: costs[truth, guess]
    estimator = Estimator(loss=loss, sweeps=4, threads=1).fit(trellises, labels)
    spent = costs[np.concatenate(labels), np.concatenate(estimator.predict(trellises))].sum()
    plain = Estimator(sweeps=4, threads=1).fit(trellises, labels)
    assert spent == estimator.training_.loss
    assert estimator.score(trellises, labels) > plain.set_params(loss=loss).score(trellises, labels)


def test_unlabelled_levels_and_sparse_trellises():
    nodes = [np.array([[0.0], [1]]), np.array([[5.0], [0], [1]]), np.array([[1.0], [0]])]
    arcs = [np.argwhere(np.ones(shape)) for shape in [(2, 3), (3, 2)]]
    trellis = Trellis.sparse(nodes, arcs, [np.zeros((6, 1))] * 2)
    estimator = Estimator().fit([trellis], [[0, -1, 1]])
    assert estimator.predict([trellis])[0].tolist() == [0, 1, 1]
    assert estimator.score([trellis], [[0, -1, 0]]) == 0.5


def test_scikit_learn_can_search_its_parameters():
    selection = pytest.importorskip("sklearn.model_selection")
    search = selection.GridSearchCV(Estimator(threads=1), {"sweeps": [0, 2]}, cv=2).fit(*sentences(0))
    assert search.best_params_ == {"sweeps": 2}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: Estimator().predict(x), "not fitted"),
        (lambda x, y: Estimator().fit(x, y[1:]), "2 trellises need as many"),
        (lambda x, y: Estimator().fit(x, [y[0], [0] * 99]), r"labels\[1\] must have shape"),
        (lambda x, y: Estimator().fit(x, [y[0], y[1] + 3]), "from 0 to below 3"),
        (lambda x, y: Estimator().fit(x, [y[0].astype(str), y[1]]), "numbers"),
        (lambda x, y: Estimator().fit([], []), "no labelled"),
        (lambda x, y: Estimator().fit(x[0], y[0]), "a list of trellises"),
        (lambda x, y: Estimator(loss=np.eye(2)).fit(x, y), r"loss must have shape \[3, 3\]"),
        (lambda x, y: Estimator().set_params(speed=1), "not 'speed'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(*sentences(0, 2))
