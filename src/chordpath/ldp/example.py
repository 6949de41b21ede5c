"""A trellis with the loss that each of its paths would incur."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence, Sized
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp import checks
from chordpath.ldp.decoding import Path, arcs_of, decode
from chordpath.ldp.trellis import Trellis, packed
from chordpath.ldp.wiring import shared

# In nodes. Packs stay in the cache, and there are enough to share among threads.
_SHORT, _PACK = 1 << 15, 1 << 17

Table = ArrayLike | Sequence[ArrayLike]
Loss = Table | Callable[[np.ndarray], float]


class Example:
    """A sequence to train on: a trellis, and the loss that each of its paths would incur.

    Args:
        trellis: N levels of S states.
        loss: [N, S] the loss of each node, which a path adds up; or any function of a path's states [N].
        arc_loss: [S, S] or [N - 1, S, S] a further loss for each arc. For a sparse trellis both tables are
            lists of arrays, by level and by step.

    >>> right = np.array([1, 0, 1])
    >>> example = Example(Trellis.dense(np.ones((3, 2, 1)), np.ones((2, 2, 1))), right[:, None] != [0, 1])
    """

    def __init__(self, trellis: Trellis, loss: Loss | None = None, arc_loss: Table | None = None) -> None:
        if not isinstance(trellis, Trellis):
            raise TypeError(f"expected a Trellis, not {type(trellis).__name__}")
        self.trellis = trellis
        self.path_loss = loss if callable(loss) else None
        self.node_loss = np.zeros(trellis.wiring.node[-1], np.uint8)
        # Arc a of `trellis.wiring`, as it leaves level n, loses `arc_loss[a + arc_shift[n]]`.
        self.arc_loss, self.arc_shift = np.empty(0), np.zeros(trellis.levels, np.int64)
        wiring, levels, states = trellis.wiring, trellis.levels, trellis.states
        if loss is not None and not callable(loss):
            if isinstance(loss, Sized) and len(loss) == levels and np.isscalar(next(iter(loss))):  # type: ignore[call-overload]
                raise ValueError(
                    "loss must have a cost for each state of each level; for labels, use Estimator"
                )
            if states:
                self.node_loss = checks.numbers("loss", loss, (levels, states)).flatten()  # type: ignore[arg-type]
            else:
                self.node_loss = checks.joined("loss", loss, np.diff(wiring.node).tolist())
        if arc_loss is not None and states:
            table = checks.numbers("arc_loss", arc_loss, (states, states), (levels - 1, states, states))  # type: ignore[arg-type]
            self.arc_loss = table.swapaxes(-1, -2).astype(np.float64, order="C").ravel()
            self.arc_shift = np.arange(levels) * (states * states if table.ndim == 3 else 0)
        elif arc_loss is not None:
            counts = np.diff(wiring.first[wiring.node[1:]]).tolist()
            self.arc_loss = checks.joined("arc_loss", arc_loss, counts)[wiring.kind].astype(np.float64)
        # A hub forgets which node a path came from, and the loss of an arc depends on it.
        self.wiring = wiring if len(self.arc_loss) else trellis.shortcut or wiring

    def losses_at(self, theta: np.ndarray) -> np.ndarray:
        """The loss of the best path through each sequence."""
        return self.losses_of(decode(self.trellis, theta))

    def losses_of(self, path: Path) -> np.ndarray:
        losses = self.node_loss[self.wiring.node[:-1] + path.states].astype(np.float64)
        if len(self.arc_loss):
            arcs = arcs_of(self.trellis, path)
            losses[arcs >= 0] += self.arc_loss[(arcs + self.arc_shift)[arcs >= 0]]
        if self.path_loss:
            losses[0] += checks.numbers("the result of the loss function", self.path_loss(path.states), ())
        return np.add.reduceat(losses, self.trellis.starts[:-1])

    def best_at(self, theta: np.ndarray, bonus: float = 0.0, noise: np.ndarray | None = None) -> np.ndarray:
        """[1 + D] the best path's score and features, if nodes also score `noise` and `bonus` x loss."""
        extra = np.float64(bonus) * self.node_loss if bonus else None
        if noise is not None:
            extra = noise[: len(self.node_loss)] + (0 if extra is None else extra)
        path = decode(self.trellis, theta, extra)
        return np.append(path.score, self.trellis.features_of(path.states, arcs_of(self.trellis, path)))


def summed_loss(examples: Sequence[Example], theta: np.ndarray, mapper: Callable = map) -> float:
    """The sum is exact, so it is the same however the examples are packed."""
    losses = mapper(lambda example: example.losses_at(theta), examples)
    return math.fsum(np.concatenate(list(losses)).tolist())


def pack(examples: Sequence[Example]) -> list[Example]:
    """Join short examples end to end, since a call costs them more than their levels do."""
    alone, alike = [], defaultdict(list)
    for example in examples:
        trellis = example.trellis
        if example.path_loss or trellis.wiring.node[-1] > _SHORT or len(trellis.wiring.kind) > 2 * _SHORT:
            alone.append(example)
        else:
            arcs = trellis.shortcut and (trellis.wiring.kind, trellis.arcs.features, trellis.arcs.constants)
            kind = trellis.states, bool(len(example.arc_loss)), *(part.tobytes() for part in arcs or ())
            alike[kind].append(example)
    for group in alike.values():
        nodes = sum(len(example.node_loss) for example in group)
        edges = np.linspace(0, len(group), nodes // _PACK + 2).astype(int)
        alone += [_joined(group[begin:end]) for begin, end in pairwise(edges)]
    return alone


def _joined(examples: Sequence[Example]) -> Example:
    if len(examples) == 1:
        return examples[0]
    whole = Example(packed([example.trellis for example in examples]))
    whole.node_loss = np.concatenate([example.node_loss for example in examples])
    if len(examples[0].arc_loss):
        whole.wiring = whole.trellis.wiring
        whole.arc_loss, loss_at = shared([example.arc_loss for example in examples])
        _, arcs_at = shared([example.wiring.source for example in examples])
        whole.arc_shift = np.concatenate(
            [each.arc_shift + at for each, at in zip(examples, loss_at - arcs_at, strict=True)]
        )
    return whole
