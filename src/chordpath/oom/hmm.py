"""Hidden Markov models as OOMs, and back (the paper's section 2.1)."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from chordpath.files import InputError
from chordpath.oom.model import OOM


class HMM(NamedTuple):
    transitions: np.ndarray  # [from, to]
    emissions: np.ndarray  # [state, symbol]
    initial: np.ndarray


def from_hmm(
    transitions: ArrayLike,
    emissions: ArrayLike,
    initial: ArrayLike | None = None,
    *,
    symbols: Iterable[Hashable] = (),
) -> OOM:
    """The OOM with operators M' O_a. Without `initial` it starts in the stationary state."""
    moves, emits = _distributions("transitions", transitions), _distributions("emissions", emissions)
    if moves.shape != (len(emits),) * 2:
        shapes = f"{list(moves.shape)} and {list(emits.shape)}"
        raise InputError(
            f"transitions and emissions must be [states, states] and [states, symbols], not {shapes}"
        )
    model = OOM(moves.T * emits.T[:, None, :], np.full(len(moves), 1 / len(moves)), tuple(symbols))
    return replace(
        model, initial=model.stationary if initial is None else _distributions("initial", initial)[0]
    )


def to_hmm(model: OOM) -> HMM:
    """The matrices behind operators of the form M' O_a (equation 2)."""
    hmm = HMM(model.operator().T, model.operators.sum(axis=1).T, model.initial)
    negative = min(part.min() for part in hmm) < -1e-12
    if negative or not np.allclose(
        hmm.transitions.T * hmm.emissions.T[:, None, :], model.operators, atol=1e-9
    ):
        raise InputError(
            "in this basis the operators are not a transition matrix times emission probabilities"
        )
    return hmm


def _distributions(name: str, rows: ArrayLike) -> np.ndarray:
    rows = np.atleast_2d(np.asarray(rows, float))
    if rows.ndim != 2 or not ((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1)):
        raise InputError(
            f"each row of {name} must be probabilities that sum to 1; they sum to {rows.sum(axis=-1)}"
        )
    return rows
