"""Validity, minimisation and equivalence (the paper's definition 1 and section 2.3).

These concern the operators as they stand: a learned model's floor plays no part.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.oom.model import OOM

MAX_ENTRIES = 50_000_000


class Validity(NamedTuple):
    """The four conditions of definition 1. It is true if they all hold."""

    state_sums_to_one: bool
    columns_sum_to_one: bool
    stationary: bool
    probabilities_in_range: bool

    def __bool__(self) -> bool:
        return all(self)


def validity(model: OOM, length: int = 4, *, tolerance: float = 1e-9) -> Validity:
    """Check the four conditions of the paper's definition 1.

    Args:
        model: The OOM, whose floor plays no part.
        length: Probabilities are checked for the words up to this length, since no finite check covers all.
        tolerance: The error that counts as rounding.

    >>> bool(validity(OOM([[[0.25]], [[0.75]]], [1])))
    True
    """

    def close(values: np.ndarray, to: np.ndarray | float) -> bool:
        return bool(np.abs(values - to).max() <= tolerance)

    step = model.operator()
    return Validity(
        close(model.initial.sum(), 1),
        close(step.sum(axis=0), 1),
        close(step @ model.initial, model.initial),
        all(close(p, p.clip(0, 1)) for p in (word_probabilities(model, k) for k in range(length, 0, -1))),
    )


def word_functionals(model: OOM, length: int) -> np.ndarray:
    """[words, dim]: a row times a state is the word's probability. Words are in `itertools.product` order."""
    if length < 0 or len(model.symbols) ** min(length, 64) * model.dim > MAX_ENTRIES:
        raise InputError(f"cannot list all words of length {length} over {len(model.symbols)} symbols")
    rows = np.ones((1, model.dim))
    for _ in range(length):
        rows = (rows @ model.operators).reshape(-1, model.dim)
    return rows


def word_probabilities(model: OOM, length: int) -> np.ndarray:
    """[symbols ** length] the probability of every word of a length, in the order of `itertools.product`.

    >>> word_probabilities(OOM([[[0.25]], [[0.75]]], [1]), 2)
    array([0.0625, 0.1875, 0.1875, 0.5625])
    """
    return word_functionals(model, length) @ model.initial


def minimise(model: OOM, *, tolerance: float = 1e-9) -> OOM:
    """Find an equivalent model of the least dimension: drop what no word reaches, then what no word reveals.

    >>> minimise(OOM(np.full((2, 3, 3), 1 / 6), [1, 0, 0])).dim
    1
    """
    reached = _span(model.operators, model.initial, tolerance)
    operators, initial, weights = (
        reached.T @ model.operators @ reached,
        model.initial @ reached,
        reached.sum(axis=0),
    )
    seen = _span(operators.transpose(0, 2, 1), weights, tolerance)
    if seen.shape[1] == model.dim:
        return model
    small = OOM.with_sum(seen.T @ operators @ seen, initial @ seen, weights @ seen)
    return replace(model, operators=small.operators, initial=small.initial)


def equivalent(first: OOM, second: OOM, *, tolerance: float = 1e-9) -> bool:
    """Whether two models, of any dimensions, give every word the same probability."""
    return _joint_span(first, second, tolerance) is not None


def equivalence(first: OOM, second: OOM, *, tolerance: float = 1e-9) -> np.ndarray | None:
    """The map that proves two minimal models equivalent, or None if they are not equivalent.

    It keeps sums, takes `first.initial` to `second.initial`, and `map @ a @ inv(map)` is the
    operator of `second` for each operator `a` of `first`.
    """
    span = _joint_span(first, second, tolerance)
    if span is None:
        return None
    if not first.dim == second.dim == span.shape[1]:
        raise InputError(
            "the models are equivalent, but a map is only defined for minimal ones: minimise them"
        )
    return np.linalg.solve(span[first.dim :].T, -span[: first.dim].T)


def _joint_span(first: OOM, second: OOM, tolerance: float) -> np.ndarray | None:
    """Every word's functional in the first model over minus that in the second, if all words agree."""
    symbols, dim = list(dict.fromkeys(first.symbols + second.symbols)), first.dim
    joint = np.zeros((len(symbols), dim + second.dim, dim + second.dim))
    for operator, symbol in zip(joint, symbols, strict=True):
        operator[:dim, :dim], operator[dim:, dim:] = first.operator(symbol).T, second.operator(symbol).T
    span = _span(joint, np.repeat([1.0, -1.0], [dim, second.dim]), tolerance)
    initial = np.concatenate([first.initial, second.initial])
    return span if np.abs(initial @ span).max() <= 1000 * tolerance * np.linalg.norm(initial) else None


def _span(operators: np.ndarray, start: np.ndarray, tolerance: float) -> np.ndarray:
    """Orthonormal columns that span the images of `start` under all words.

    Images are taken of the vectors as found, not as normalised, so that rounding is not blown up.
    """
    found = start[:, None] / np.linalg.norm(start)
    rank = 0
    for _ in range(len(start) + 1):
        basis, sizes, _ = np.linalg.svd(np.hstack([found, *(operators @ found)]), full_matrices=False)
        found, before = basis * sizes / sizes[0], rank
        rank = int((sizes > tolerance * sizes[0]).sum())
        if rank == before:
            break
    return basis[:, :rank]
