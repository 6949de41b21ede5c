"""One-dimensional LDP: the best path and its loss at every step along a line in weight space."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from chordpath.ldp.curve import Curve
from chordpath.ldp.envelope import Envelope
from chordpath.ldp.example import Example, Loss, Table
from chordpath.ldp.passes import Pass
from chordpath.ldp.trellis import Trellis

WHOLE_LINE = (-np.inf, np.inf)
BEAM_STAGES = (1 / 8, 1 / 4, 1 / 2)  # The beam halves the range after these shares of the levels.


def line_search(
    trellis: Trellis,
    theta: ArrayLike,
    direction: ArrayLike,
    loss: Loss | None = None,
    *,
    arc_loss: Table | None = None,
    bounds: tuple[float, float] = WHOLE_LINE,
    beam: bool = False,
) -> Envelope:
    """Every path that is best for `theta + t * direction` on some interval of t within `bounds`.

    It is exact, and settles ties as `viterbi` does. The losses are those of `Example`. With `beam`, the
    bounds close in on where the loss so far is low (Raphael and Nichols, section 4), and the envelope
    covers the eighth of them that is left.

    >>> trellis = Trellis.dense([[[1, 0], [0, 1]]], np.zeros((2, 2, 2)))
    >>> envelope = line_search(trellis, [1, 0], [0, 1], loss=[[5, 0]])
    >>> envelope.breakpoints, envelope.losses
    (array([1.]), array([5., 0.]))
    """
    return search_all([Example(trellis, loss, arc_loss)], theta, direction, bounds, beam)[0]


def search_all(
    examples: Sequence[Example],
    theta: ArrayLike,
    direction: ArrayLike,
    bounds: tuple[float, float],
    beam: bool,
    mapper: Callable = map,
) -> list[Envelope]:
    """Each example's envelope, on the same bounds. A beam follows the loss of all of them together."""

    def envelope_at(share: float, one: Pass) -> Envelope:
        return one.advance(ceil(share * one.trellis.levels)).envelope()

    if not beam:
        return list(mapper(lambda example: envelope_at(1, Pass(example, theta, direction, bounds)), examples))
    passes = [Pass(example, theta, direction, bounds) for example in examples]
    if not np.isfinite(bounds).all():
        raise ValueError(f"a beam needs finite bounds, not {bounds}")
    if any(example.path_loss for example in examples):
        raise ValueError("a beam needs the loss of unfinished paths, which a loss function does not give")
    for share in BEAM_STAGES:
        curve = Curve.total(list(mapper(envelope_at, [share] * len(passes), passes)))
        bounds = curve.best_window((bounds[1] - bounds[0]) / 2)
        for one in passes:
            one.narrow(*bounds)
    return list(mapper(envelope_at, [1] * len(passes), passes))


def paths_by_level(
    trellis: Trellis, theta: ArrayLike, direction: ArrayLike, *, bounds: tuple[float, float] = WHOLE_LINE
) -> tuple[np.ndarray, np.ndarray]:
    """[N] each level's surviving paths (the paper's figure 4), and [N] the pieces `line_search` keeps.

    Counting the first takes time quadratic in the number of levels.
    """
    surviving, kept = (
        Pass(Example(trellis), theta, direction, bounds, share=share).advance(trellis.levels).sizes
        for share in (False, True)
    )
    return surviving, kept
