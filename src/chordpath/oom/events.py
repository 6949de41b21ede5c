"""Characteristic events: partitions of the words of one length (the paper's "Interpretable OOMs")."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.oom.algebra import word_functionals
from chordpath.oom.model import OOM
from chordpath.oom.symbols import Encoder

Events = Sequence[Iterable[Sequence]]  # For example [["aa"], ["ab", "ba", "bb"]].


class Fingerprint(NamedTuple):
    points: np.ndarray  # [steps, 3]: the probability of each event in each state.
    events: list[list[tuple]]


def interpretable(model: OOM, events: Events | None = None) -> OOM:
    """Find the equivalent model in which entry i of a state is the probability that event i comes next.

    Args:
        model: A minimal OOM.
        events: `dim` lists of words that together hold each word of one length once. By default they are the
            `characteristic_events`.

    >>> model = OOM([[[0, 0.5], [0.5, 0.5]], [[0, 0], [0.5, 0]]], [1 / 3, 2 / 3], "ab")
    >>> interpretable(model, [["a"], ["b"]]).initial.round(2)
    array([0.83, 0.17])
    """
    basis = _functionals(model, characteristic_events(model) if events is None else events)
    if len(basis) != model.dim:
        raise InputError(f"a model of dimension {model.dim} needs as many events, not {len(basis)}")
    if np.linalg.cond(basis) > 1e10:
        raise InputError(
            "the partition is singular: its events' probabilities do not determine the state. "
            "Choose other events, or minimise the model"
        )
    return model.transformed(basis)


def characteristic_events(model: OOM) -> list[list[tuple]]:
    """A partition of short words that tells the model's states well apart."""
    for length in range(1, model.dim + 1):
        if len(model.symbols) ** length > 100_000:
            break
        functionals = word_functionals(model, length)
        if np.linalg.matrix_rank(functionals, rtol=1e-9) == model.dim:
            return _named(partition(functionals), model.symbols, length)
    raise InputError("short words do not determine this model's state: minimise it, or give the events")


def fingerprint(
    model: OOM, data: Any = None, *, events: Events | None = None, steps: int = 20_000, seed: int = 0
) -> Fingerprint:
    """Trace a model's states as the probabilities of three events (the paper's figure 5).

    Args:
        model: The OOM.
        data: The sequences to follow. By default the model generates about `steps` symbols from `seed`.
        events: Three lists of words. By default, those along which the states spread most.

    Returns:
        The `points` [length, 3], and the `events`.
    """
    states = model.states(_run(model, steps, seed) if data is None else data)
    events = _most_varied(model, states) if events is None else events
    named = [[tuple(word) for word in event] for event in events]
    if len(named) != 3:
        raise InputError(f"a fingerprint needs 3 events, not {len(named)}")
    points = states @ _functionals(model, named).T
    if model.floor:  # An estimate's states can stray a little off the triangle.
        points = points.clip(0) / points.clip(0).sum(axis=1, keepdims=True)
    return Fingerprint(points, named)


def partition(rows: np.ndarray) -> np.ndarray:
    """Put the rows of [words, dim] in `dim` groups whose sums span a large volume: [dim, words] of 0 and 1.

    Each group starts from the row farthest from the span of those before. The volume is linear in the
    group of any one row, so each row then moves to where it adds most.
    """
    dim, rest, seeds = rows.shape[1], np.linalg.qr(rows)[0], []
    for _ in range(dim):
        seeds.append(np.square(rest).sum(axis=1).argmax())
        rest = rest - np.outer(rest @ rest[seeds[-1]], rest[seeds[-1]]) / (rest[seeds[-1]] @ rest[seeds[-1]])
    sums, tried = rows[seeds], []
    for _ in range(6):
        groups = (rows @ np.linalg.pinv(sums)).argmax(axis=1)
        groups[seeds] = range(dim)
        tried.append(np.eye(dim)[groups].T)
        sums = tried[-1] @ rows
    return max(tried, key=lambda members: np.linalg.slogdet(members @ rows)[1])


def membership(events: Events, symbols: tuple) -> tuple[np.ndarray, int]:
    """The events as [events, words] of 0 and 1, and the length of their words."""
    groups = [[tuple(word) for word in event] for event in events]
    words = [word for group in groups for word in group]
    length, encoder = len(words[0]) if words else 1, Encoder(symbols)
    for word in words:
        if len(word) != length or (encoder.codes(word) < 0).any():
            raise InputError(
                f"events must hold words of one length over the model's symbols; {word} is not one"
            )
    if not len(set(words)) == len(words) == len(symbols) ** length:
        raise InputError(
            f"the events must hold each of the {len(symbols) ** length} words of length {length} once"
        )
    members = np.zeros((len(groups), *[len(symbols)] * length))
    for i, group in enumerate(groups):
        for word in group:
            members[i, *encoder.codes(word)] = 1
    return members.reshape(len(groups), -1), length


def _run(model: OOM, steps: int, seed: int) -> Any:
    return model.sample_strings(steps // 10, seed) if model.whole else model.sample(steps, seed)


def _most_varied(model: OOM, states: np.ndarray) -> list[list[tuple]]:
    length = 1 if len(model.symbols) > 8 else 2 if len(model.symbols) > 2 else 3
    functionals, mean = word_functionals(model, length), states.mean(axis=0)
    if len(functionals) < 3:
        raise InputError("a fingerprint needs at least two symbols")
    changes = functionals @ np.linalg.qr(states - mean).R.T
    weighted = changes / np.sqrt(np.abs(functionals @ mean) + 1e-3)[:, None]
    main = np.linalg.svd(weighted, full_matrices=False)[2][:2]
    rows = np.column_stack([functionals @ mean, changes @ main.T, np.zeros((len(changes), 2))])[:, :3]
    return _named(partition(rows), model.symbols, length)


def _functionals(model: OOM, events: Events) -> np.ndarray:
    members, length = membership(events, model.symbols)
    return members @ word_functionals(model, length)


def _named(members: np.ndarray, symbols: tuple, length: int) -> list[list[tuple]]:
    words = list(product(symbols, repeat=length))
    return [[words[i] for i in np.flatnonzero(row)] for row in members]
