"""The abstract OOM of any process, from its conditioned continuations (the paper's section 3)."""

from collections.abc import Callable, Hashable, Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.oom.model import OOM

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
