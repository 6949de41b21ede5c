"""Known sources for the OOM benchmarks: random machines of whole strings, and a small POMDP.

The machines are made in the manner of the PAutomaC competition's.
"""

from bisect import bisect
from typing import NamedTuple

import numpy as np

from chordpath.oom import InputOutputOOM, word_probabilities

KINDS = ("PFA", "DPFA", "HMM")
TRAINING, TEST = 20_000, 1000
POMDP = (  # Transitions [action, from, to]: one action mostly stays and one mostly turns. Then the emissions.
    np.array([0.85 * np.eye(3) + 0.05, 0.7 * np.roll(np.eye(3), 1, axis=1) + 0.1]),
    np.array([[0.8, 0.1, 0.1], [0.15, 0.7, 0.15], [0.05, 0.25, 0.7]]),
)


class Problem(NamedTuple):
    name: str
    training: list[list[int]]
    test: list[list[int]]  # Distinct.
    truth: np.ndarray  # The probability of each test string.

    def excess(self, chances: np.ndarray) -> float:
        """The percentage by which the perplexity is above the true machine's. Both sum to 1 on the test."""
        truth, chances = self.truth / self.truth.sum(), np.divide(chances, np.sum(chances))
        weighed = truth > 1e-100  # The probability of a very long string underflows, and counts for nothing.
        return 100 * float(np.expm1(truth[weighed] @ np.log(truth[weighed] / chances[weighed])))


def machine(seed: int) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    """A name, [state] starts, [symbol, from, to] moves and [state] stops."""
    random = np.random.default_rng(seed)
    while True:  # A machine can have a trap, from which strings never end.
        name, starts, moves, stops = _machine(random, KINDS[seed % 3])
        if (starts @ np.linalg.matrix_power(moves.sum(axis=0), 10_000)).sum() < 1e-12:
            return name, starts, moves, stops


def _machine(random: np.random.Generator, kind: str) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    states, symbols = random.integers(10, 71), random.integers(4, 21)
    symbol_share, move_share = random.uniform(0.2, 0.8), random.uniform(0, 0.2) * (kind != "DPFA")

    def sparse(rows: int, columns: int, share: float) -> np.ndarray:
        """Random weights, at one place in each row and at a share of the others."""
        chosen = random.random((rows, columns)) < share
        chosen[np.arange(rows), random.integers(columns, size=rows)] = True
        return chosen * random.exponential(size=chosen.shape)

    emissions = np.hstack([sparse(states, symbols, symbol_share), sparse(1, states, symbol_share).T])
    targets = sparse(states * (1 if kind == "HMM" else symbols), states, move_share).reshape(
        -1, states, states
    )
    starts = sparse(1, states, move_share)[0]
    starts, emissions, targets = (x / x.sum(axis=-1, keepdims=True) for x in (starts, emissions, targets))
    name = f"{kind}, {states} states, {symbols} symbols"
    return name, starts, emissions.T[:-1, :, None] * targets, emissions[:, -1]


def problem(seed: int) -> Problem:
    name, starts, moves, stops = machine(seed)
    random, states = np.random.default_rng([seed, 1]), len(starts)
    steps = np.column_stack([moves.transpose(1, 0, 2).reshape(states, -1), stops]).cumsum(axis=1)
    steps = (steps / steps[:, -1:] + np.arange(states)[:, None]).ravel()  # One search serves every state.

    def draw(count: int) -> list[list[int]]:
        strings: list[list[int]] = [[] for _ in range(count)]
        alive, state = np.arange(count), random.choice(states, count, p=starts)
        while len(alive):
            step = steps.searchsorted(state + random.random(len(alive))) % (moves[:, 0].size + 1)
            going = step < moves[:, 0].size
            alive, (symbols, state) = alive[going], np.divmod(step[going], states)
            for string, symbol in zip(alive.tolist(), symbols.tolist(), strict=True):
                strings[string].append(symbol)
        return strings

    def probability(string: list[int]) -> float:
        state = starts
        for symbol in string:
            state = state @ moves[symbol]
        return state @ stops

    test = list(map(list, list(dict.fromkeys(map(tuple, draw(TRAINING))))[:TEST]))
    return Problem(name, draw(TRAINING), test, np.array(list(map(probability, test))))


def episode(length: int, seed: int) -> list[tuple[int, int]]:
    """Actions and observations of the POMDP, under a policy that depends on the last two observations."""
    moves, emissions = (part.cumsum(axis=-1).tolist() for part in POMDP)
    random, pairs = np.random.default_rng(seed), [(0, 0), (0, 0)]
    state = random.integers(3)
    for act, move, emit in random.random((length, 3)).tolist():
        action = int(act < (0.8 if pairs[-1][1] == pairs[-2][1] else 0.2))
        state = bisect(moves[action][state], move, hi=2)
        pairs.append((action, bisect(emissions[state], emit, hi=2)))
    return pairs[2:]


def pomdp_error(model: InputOutputOOM) -> float:
    """The total variation from the POMDP of the first three observations, averaged over all actions."""
    ours, true = (word_probabilities(each.joint, 3) for each in (model, InputOutputOOM.from_pomdp(*POMDP)))
    return float(np.abs(ours - true).sum() / 2)
