"""The loop that moves a state along a sequence, to predict it, to trace it or to generate it.

A model with negative entries that was estimated from data can predict a negative probability.
With a `floor` above zero, each prediction p becomes (p + sqrt(p^2 + 4 f^2)) / 2, where f is the floor
times the root of the symbol's frequency, and the lot is renormalised. After a symbol whose p was not well
above f, the state is mostly noise. It is then pulled toward the symbol's own state: that of knowing only it.
"""

from typing import NamedTuple

import numpy as np

from chordpath.oom import simd
from chordpath.oom.symbols import CUT, GAP, START, UNKNOWN

RUNAWAY = 1e4  # Predictions that sum to this mean that the state is lost.
TINY = 1e-100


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
    ) -> "Tables":
        count = len(operators)
        unions = np.vstack([unions, np.ones((-CUT, count))])
        events = np.concatenate([operators, np.tensordot(unions, operators, 1)])
        events[START], events[CUT] = initial[:, None], stationary[:, None]
        images = events @ stationary
        shares = images.sum(axis=1, keepdims=True)
        own_states = np.where(shares > 1e-12, images / np.maximum(shares, 1e-12), stationary)
        floors = floor * np.sqrt(np.maximum(shares[:count, 0], floor**2))
        events[UNKNOWN] *= novelty
        unions[UNKNOWN] *= novelty
        predictor = operators.sum(axis=1).T[None]
        predictor = simd.padded(predictor if floor else predictor.cumsum(axis=2))
        return cls(
            simd.padded(events.transpose(0, 2, 1)),
            simd.padded(events),
            predictor,
            unions,
            simd.padded(own_states[None])[0, : len(events)],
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
    pair, chances = simd.zeros((2, dim)), simd.zeros((2, count))
    pair[0, :dim] = state
    states = np.empty((len(codes) if trace else 0, dim))
    bits = _run(
        tables.operators, *tables[2:], codes, np.empty(0) if draws is None else draws, pair, chances, states
    )
    last, following = pair[len(codes) % 2, :dim], np.diff(chances[0, :count], prepend=0).clip(0)
    return Run(bits, last / last.sum(), states, following / following.sum())


@simd.inlined
def _predict(
    pair: np.ndarray, now: int, mass: float, predictor: np.ndarray, floors: np.ndarray, chances: np.ndarray
) -> float:
    """Put running sums of the predictions in `chances[0]`, floored ones in `chances[1]`; return the total."""
    simd.multiply(pair, now, predictor, 0, 1 / mass, chances, 0)
    if floors[0]:
        for a in range(len(floors)):
            p = chances[0, a]
            chances[1, a] = (p + np.sqrt(p * p + 4 * floors[a] ** 2)) / 2 + floors[a] ** 2 / RUNAWAY
        whole = 0.0
        for a in range(len(floors)):
            whole += chances[1, a]
            chances[0, a] = whole
    return chances[0, len(floors) - 1]


@simd.kernel
def _run(
    operators: np.ndarray,
    predictor: np.ndarray,
    unions: np.ndarray,
    own_states: np.ndarray,
    floors: np.ndarray,
    codes: np.ndarray,
    draws: np.ndarray,
    pair: np.ndarray,
    chances: np.ndarray,
    states: np.ndarray,
) -> float:
    # The state is pair[now] / mass: dividing a step late keeps the division off the critical path.
    symbols = len(floors)
    bits, product, mass = 0.0, 1.0, 1.0
    for t in range(len(codes) + 1):
        now, then = t & 1, ~t & 1
        whole = _predict(pair, now, mass, predictor, floors, chances)
        if not 0 < whole < RUNAWAY:
            for i in range(pair.shape[1]):
                pair[now, i] = own_states[GAP, i]
            mass = 1.0
            whole = _predict(pair, now, mass, predictor, floors, chances)
        if t == len(codes):
            break
        if len(draws):
            drawn, bar = 0, draws[t] * whole
            for a in range(symbols - 1):
                drawn += chances[0, a] <= bar
            codes[t] = drawn
        event = codes[t] if codes[t] >= 0 else codes[t] + len(operators)
        chance = mass = simd.multiply(pair, now, operators, event, 1 / mass, pair, then)
        if floors[0]:
            chance, noise = 0.0, 0.0
            if event < symbols:
                chance, noise = chances[1, event] / whole, 8 * floors[event] ** 2
            else:
                for a in range(symbols):
                    chance += unions[event - symbols, a] * chances[1, a] / whole
            trust = max(mass, 0.0) / (2 * whole - 1 if codes[t] > START and whole > 1 else 1)
            scale = mass * mass + noise
            for j in range(0, pair.shape[1], simd.lanes(pair)):
                kept = simd.add(simd.nothing(pair), trust / scale, simd.load(pair, (then, j)))
                simd.store(
                    pair,
                    (then, j),
                    simd.add(kept, 1 - trust * mass / scale, simd.load(own_states, (event, j))),
                )
            mass = 1.0
        if not mass > TINY:
            for i in range(pair.shape[1]):
                pair[then, i] = own_states[event, i]
            chance, mass = max(chance, 0.0), 1.0
        product *= chance
        if product < TINY:
            bits, product = bits - np.log2(product), 1.0
        for i in range(states.shape[1] if len(states) else 0):
            states[t, i] = pair[then, i] / mass
    return max(bits - np.log2(product), 0.0)
