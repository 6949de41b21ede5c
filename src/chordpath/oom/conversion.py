"""OOMs from hidden Markov models and back (the paper's section 2.1), and from any process (section 3)."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from itertools import product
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
    """Make the OOM of a hidden Markov model. Its operators are M' O_a.

    Args:
        transitions: [from, to] the probability of each next state.
        emissions: [state, symbol] the probability of each symbol.
        initial: [state]; by default, the stationary state.
        symbols: Their names; by default 0, 1 and so on.

    >>> from_hmm([[0, 1], [1, 0]], [[1, 0], [0, 1]], [1, 0], symbols="ab").probability("aba")
    1.0
    """
    moves, emits = distributions("transitions", transitions), distributions("emissions", emissions)
    if emits.ndim != 2 or moves.shape != (len(emits),) * 2:
        shapes = f"{list(moves.shape)} and {list(emits.shape)}"
        raise InputError(
            f"transitions and emissions must be [states, states] and [states, symbols], not {shapes}"
        )
    model = OOM(moves.T * emits.T[:, None, :], np.full(len(moves), 1 / len(moves)), tuple(symbols))
    return replace(
        model, initial=model.stationary if initial is None else distributions("initial", initial)[0]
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


def distributions(name: str, rows: ArrayLike) -> np.ndarray:
    rows = np.atleast_2d(np.asarray(rows, float))
    if not ((rows >= 0).all() and np.allclose(rows.sum(axis=-1), 1)):
        raise InputError(
            f"each row of {name} must be probabilities that sum to 1; they sum to {rows.sum(axis=-1)}"
        )
    return rows


MAX_FUTURES = 10_000


class AbstractOOM(NamedTuple):
    model: OOM
    pasts: list[tuple]  # Entry i of a state is the weight of the continuations of pasts[i].


def from_process(
    probability: Callable[[tuple], float],
    symbols: Iterable[Hashable],
    length: int = 4,
    *,
    tolerance: float = 1e-9,
) -> AbstractOOM:
    """Build the OOM of the process that gives each word, a tuple of symbols, its `probability`.

    A past is known by the probabilities of its continuations of `length` symbols (equation 6). Pasts are
    tried from the shortest on, and join the basis if they are independent of those in it. The result is
    checked on continuations one symbol longer, and refused if these tell more pasts apart.
    """
    symbols = tuple(symbols)
    if not (0 < length < 64 and 0 < len(symbols) ** length <= MAX_FUTURES):
        raise InputError(
            f"{len(symbols)} symbols and length {length} must give 1 to {MAX_FUTURES:,} continuations"
        )

    def joint(past: tuple) -> np.ndarray:
        """[future, one more symbol]"""
        return np.reshape(
            [probability(past + f) for f in product(symbols, repeat=length + 1)], (-1, len(symbols))
        )

    pasts: list[tuple] = [()]
    basis, images = [joint(())], []
    if not np.isclose(basis[0].sum(), 1):
        raise InputError(
            f"the words of length {length + 1} have probabilities that sum to {basis[0].sum():g}, not 1"
        )
    for past in pasts:
        for symbol in symbols:
            images.append(joint((*past, symbol)) / probability(past))  # Equation 7.
            known, image = np.sum(basis, axis=2).T, images[-1].sum(axis=1)
            if np.abs(known @ np.linalg.lstsq(known, image)[0] - image).max() > tolerance:
                pasts.append((*past, symbol))
                basis.append(images[-1] / image.sum())
    coordinates = np.linalg.lstsq(np.sum(basis, axis=2).T, np.sum(images, axis=2).T)[0]
    if np.abs(np.tensordot(coordinates.T, basis, 1) - images).max() > 1000 * tolerance:
        raise InputError(f"continuations of length {length} do not determine the process: raise the length")
    operators = coordinates.reshape(len(pasts), len(pasts), len(symbols)).transpose(2, 0, 1)
    return AbstractOOM(OOM(operators, np.eye(len(pasts))[0], symbols), pasts)
