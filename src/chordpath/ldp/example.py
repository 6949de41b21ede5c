"""A trellis with the loss that each of its paths would incur."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.decoding import decode
from chordpath.ldp.trellis import Trellis

Table = ArrayLike | Sequence[ArrayLike]
Loss = Table | Callable[[np.ndarray], float]


class Example:
    """A sequence to train on. A path's loss is the sum of `loss` on its nodes and `arc_loss` on its arcs.

    `loss` is [N, S], and `arc_loss` [S, S] or [N - 1, S, S]. For a sparse trellis they are lists, shaped
    as its constants. `loss` may instead be any function of a path's states.
    """

    def __init__(self, trellis: Trellis, loss: Loss | None = None, arc_loss: Table | None = None) -> None:
        if not isinstance(trellis, Trellis):
            raise TypeError(f"expected a Trellis, not {type(trellis).__name__}")
        self.trellis = trellis
        self.path_loss = loss if callable(loss) else None
        self.node_loss = np.zeros(trellis.wiring.node[-1], np.uint8)
        self.arc_loss, self.arc_stride = np.empty(0), 0  # In the order of `trellis.wiring`.
        wiring, levels, states = trellis.wiring, trellis.levels, trellis.states
        if loss is not None and not callable(loss):
            if states:
                self.node_loss = checks.numbers("loss", loss, (levels, states)).flatten()  # type: ignore[arg-type]
            else:
                self.node_loss = checks.joined("loss", loss, np.diff(wiring.node).tolist())
        if arc_loss is not None and states:
            table = checks.numbers("arc_loss", arc_loss, (states, states), (levels - 1, states, states))  # type: ignore[arg-type]
            self.arc_loss = table.swapaxes(-1, -2).astype(np.float64, order="C").ravel()
            self.arc_stride = states * states if table.ndim == 3 else 0
        elif arc_loss is not None:
            counts = np.diff(wiring.first[wiring.node[1:]]).tolist()
            self.arc_loss = checks.joined("arc_loss", arc_loss, counts)[wiring.kind].astype(np.float64)
        # A hub forgets which node a path came from, and the loss of an arc depends on it.
        self.wiring = wiring if len(self.arc_loss) else trellis.shortcut or wiring

    def loss_at(self, theta: np.ndarray) -> float:
        """The loss of the best path."""
        path, arcs = decode(self.trellis, theta)
        return self.loss_of(path.states, arcs)

    def features_at(self, theta: np.ndarray, bonus: float = 0.0) -> np.ndarray:
        """[D] the summed features of the best path, when each node also scores `bonus` times its loss."""
        trellis, wiring = self.trellis, self.trellis.wiring
        path, arcs = decode(trellis, theta, np.float64(bonus) * self.node_loss if bonus else None)
        of_nodes = trellis.nodes.features[:, wiring.node[:-1] + path.states]
        of_arcs = trellis.arcs.features[:, wiring.rows(arcs, np.arange(len(arcs)))]
        return of_nodes.sum(axis=1, dtype=np.float64) + of_arcs.sum(axis=1, dtype=np.float64)

    def loss_of(self, states: np.ndarray, arcs: np.ndarray) -> float:
        total = self.node_loss[self.wiring.node[:-1] + states].sum(dtype=np.float64)
        if len(self.arc_loss):
            total += self.arc_loss[arcs + np.arange(len(arcs)) * self.arc_stride].sum()
        if self.path_loss:
            total += checks.numbers("the result of the loss function", self.path_loss(states), ())
        return float(total)


def summed_loss(examples: Sequence[Example], theta: np.ndarray, mapper: Callable = map) -> float:
    return float(sum(mapper(lambda example: example.loss_at(theta), examples)))
