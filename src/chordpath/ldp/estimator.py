"""LDP behind scikit-learn's verbs, for those who have trellises and their right states."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.decoding import viterbi
from chordpath.ldp.example import Example
from chordpath.ldp.training import Directions, total_loss, train
from chordpath.ldp.trellis import Trellis

UNLABELLED = -1
Cost = ArrayLike | Callable[[np.ndarray, np.ndarray], ArrayLike] | None


@dataclass(eq=False)
class Estimator:
    """Label sequences by their best paths, with weights that are trained on the loss that you name.

    It works with scikit-learn's `clone`, `cross_val_score` and `GridSearchCV`, but does not need them.

    Args:
        loss: By default, the count of wrong states. A matrix [S, S] is the cost of each guess (column) for
            each right state (row). A function takes the right states [N] and the guessed states [N] of one
            sequence and returns their cost, or an array of costs to add up. A matrix is much faster.
        theta: [D] the weights to start from, by default zeros.
        constraints, fixed, directions, search, smoothing, sweeps, patience, seed, threads: As in `train`.

    Attributes:
        theta_: [D] the weights that `fit` chose.
        training_: The `Training` that led to them.

    >>> arcs = np.zeros((2, 2, 1))
    >>> trellises = [Trellis.dense(nodes, arcs) for nodes in ([[[0], [2]], [[3], [1]]], [[[1], [0]]])]
    >>> estimator = Estimator().fit(trellises, [[0, 1], [1]])
    >>> estimator.predict(trellises)
    [array([0, 1]), array([1])]
    """

    loss: Cost = None
    theta: ArrayLike | None = None
    constraints: ArrayLike | None = None
    fixed: ArrayLike = ()
    directions: Directions = "conjugate"
    search: Literal["exact", "beam"] = "exact"
    smoothing: float = 0.05
    sweeps: int = 20
    patience: int = 3
    seed: int = 0
    threads: int | None = None

    def fit(self, trellises: Iterable[Trellis], labels: Iterable[ArrayLike]) -> Self:
        """Train on trellises and, for each, the number of the right state on each level, or -1 if unknown."""
        trellises, labels, options = _listed(trellises), list(labels), self.get_params()
        loss, theta = options.pop("loss"), options.pop("theta")
        examples = _examples(trellises, labels, loss)
        if theta is None:
            theta = np.zeros(trellises[0].dimension)
            if callable(loss):  # Counting wrong states finds the right neighbourhood in far less time.
                theta = train(_examples(trellises, labels, None), theta, **options).theta
        self.training_ = train(examples, theta, **options)
        self.theta_ = self.training_.theta
        return self

    def predict(self, trellises: Iterable[Trellis]) -> list[np.ndarray]:
        """The states [N] of each trellis's best path."""
        return [viterbi(trellis, self._fitted()).states for trellis in _listed(trellises)]

    def score(self, trellises: Iterable[Trellis], labels: Iterable[ArrayLike]) -> float:
        """One minus the loss for each labelled level. With the default loss, that is the accuracy."""
        labels = list(labels)
        loss = total_loss(_examples(_listed(trellises), labels, self.loss), self._fitted())
        return 1 - loss / sum(int(np.not_equal(states, UNLABELLED).sum()) for states in labels)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change arguments of the constructor."""
        for name in params:
            checks.choice("a parameter", name, tuple(self.get_params()))
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def _fitted(self) -> np.ndarray:
        if not hasattr(self, "theta_"):
            raise ValueError("the estimator is not fitted yet: call fit first")
        return self.theta_


def _listed(trellises: Iterable[Trellis]) -> list[Trellis]:
    if not isinstance(trellises, Iterable):
        raise TypeError(f"expected a list of trellises, not one {type(trellises).__name__}")
    trellises = list(trellises)
    for trellis in trellises:
        if not isinstance(trellis, Trellis):
            raise TypeError(f"expected a Trellis, as from Trellis.dense, not {type(trellis).__name__}")
    return trellises


def _examples(trellises: Sequence[Trellis], labels: Sequence[ArrayLike], cost: Cost) -> list[Example]:
    if len(trellises) != len(labels):
        raise ValueError(f"{len(trellises)} trellises need as many lists of labels, not {len(labels)}")
    if all(np.all(np.asarray(states, object) == UNLABELLED) for states in labels):
        raise ValueError("there are no labelled levels")
    return [_example(trellises[i], f"labels[{i}]", labels[i], cost) for i in range(len(labels))]


def _example(trellis: Trellis, name: str, labels: ArrayLike, cost: Cost) -> Example:
    sizes, given = np.diff(trellis.wiring.node), checks.numbers(name, labels, (trellis.levels,))
    known = given != UNLABELLED
    truth = checks.indices(name, given * known, (trellis.levels,), sizes)
    if callable(cost):
        return Example(trellis, lambda states: float(np.asarray(cost(truth[known], states[known])).sum()))
    if cost is None:
        table = ((truth[:, None] != np.arange(sizes.max())) & known[:, None]).view(np.uint8)
    else:
        matrix = checks.numbers("loss", cost, (trellis.states or "S",) * 2)
        if min(matrix.shape) < sizes.max():
            raise ValueError(f"loss must have a row and a column for each of {sizes.max()} states")
        table = matrix[truth] * known[:, None]
    return Example(
        trellis, table if trellis.states else [row[:n] for row, n in zip(table, sizes, strict=True)]
    )
