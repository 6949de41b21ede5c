"""The loop that moves a state along a sequence, to predict it, to trace it or to generate it.

A model with negative entries that was estimated from data can predict a negative probability.
With a `floor` above zero, each prediction p becomes (p + sqrt(p^2 + 4 f^2)) / 2, where f is the floor
times the root of the symbol's frequency, and the lot is renormalised. After a symbol whose p was not well
above f, the state is mostly noise. It is then pulled toward the symbol's own state: that of knowing only it.
"""

from typing import NamedTuple

import numpy as np

from chordpath.oom import kernels
from chordpath.oom.symbols import CUT, GAP, START, UNKNOWN


class Tables(NamedTuple):
    """A model as the loops read it. Events are the symbols, then unions; negative codes count backwards."""

    operators: np.ndarray  # [events, dim, dim], transposed
    reverse: np.ndarray  # The same, not transposed.
    predictor: np.ndarray  # [1, dim, symbols]; without a floor, summed along the symbols
    unions: np.ndarray  # [events - symbols, symbols]: the weight of each symbol in the other events
    own_states: np.ndarray  # [events, dim]
    floors: np.ndarray  # [symbols]

    @classmethod
    def of(
        cls,
        operators: np.ndarray,
        initial: np.ndarray,
        stationary: np.ndarray,
        floor: float,
        novelty: float,
        unions: np.ndarray,
        whole: bool,
    ) -> Tables:
        count = len(operators)
        unions = np.vstack([unions, np.ones((-CUT, count))])
        unions[[GAP, UNKNOWN], -1] = not whole  # A missing symbol of a whole string is not its end.
        events = np.concatenate([operators, np.tensordot(unions, operators, 1)])
        events[START], events[CUT] = initial[:, None], stationary[:, None]
        images = events @ stationary
        shares = images.sum(axis=1, keepdims=True)
        own_states = np.where(shares > 1e-12, images / np.maximum(shares, 1e-12), stationary)
        floors = floor * np.sqrt(np.maximum(shares[:count, 0], floor**2))
        events[UNKNOWN] *= novelty
        unions[UNKNOWN] *= novelty
        predictor = operators.sum(axis=1).T[None]
        predictor = kernels.padded(predictor if floor else predictor.cumsum(axis=2))
        return cls(
            kernels.padded(events.transpose(0, 2, 1)),
            kernels.padded(events),
            predictor,
            unions,
            kernels.padded(own_states[None])[0, : len(events)],
            floors,
        )


class Run(NamedTuple):
    bits: float  # Minus the binary logarithm of the probability.
    state: np.ndarray  # After the last code.
    states: np.ndarray  # After each code, if traced.
    next: np.ndarray  # The distribution of the next symbol.


def run(
    tables: Tables,
    codes: np.ndarray,
    state: np.ndarray,
    *,
    draws: np.ndarray | None = None,
    trace: bool = False,
) -> Run:
    """Follow `codes` from `state`; or, given uniform `draws`, fill `codes` with one symbol for each."""
    dim, count = len(state), len(tables.floors)
    pair, chances = kernels.zeros((2, dim)), kernels.zeros((2, count))
    pair[0, :dim] = state
    states = np.empty((len(codes) if trace else 0, dim))
    bits = kernels.follow(
        tables.operators, *tables[2:], codes, np.empty(0) if draws is None else draws, pair, chances, states
    )
    last, following = pair[len(codes) % 2, :dim], np.diff(chances[0, :count], prepend=0).clip(0)
    return Run(bits, last / last.sum(), states, following / following.sum())


def score(tables: Tables, codes: np.ndarray, state: np.ndarray) -> float:
    """The same as `run(tables, codes, state).bits`. Without a floor it is a plain product of operators."""
    if not tables.floors[0]:
        ends = kernels.zeros((4, len(state)))  # A state, a functional, and a spare row for each.
        ends[0, : len(state)], ends[2, : len(state)] = state, 1
        bits = kernels.multiply_out(tables.operators, tables.reverse, codes, ends)
        if np.isfinite(bits):
            return max(bits, 0.0)
    return run(tables, codes, state).bits


def likeliest_path(tables: Tables, codes: np.ndarray, dim: int) -> np.ndarray | None:
    """The hidden state in which each code was emitted, or None if the codes are impossible."""
    moves = tables.operators[:, :dim].clip(0)
    with np.errstate(divide="ignore"):
        log_moves, log_emissions = kernels.padded(np.log(moves)), np.log(moves.sum(axis=2))
    best, path = kernels.zeros((len(codes) + 1, dim)), np.empty(len(codes), np.int64)
    return path if kernels.likeliest_path(log_moves, log_emissions, codes, best, path) else None
