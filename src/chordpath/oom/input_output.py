"""Input-output OOMs: models of what is observed after each action, whatever chooses the actions."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chordpath.files import InputError, reading
from chordpath.oom.conversion import distributions
from chordpath.oom.kernels import GAP
from chordpath.oom.learning import check_size, learn_by_em
from chordpath.oom.model import OOM
from chordpath.oom.symbols import Coded, encode

Pair = tuple[Hashable, Hashable]


@dataclass(frozen=True, eq=False, repr=False)
class InputOutputOOM:
    """A system that answers each action with an observation. Every POMDP is one.

    Get one from `learn_input_output`, `from_pomdp` or `load`. Data is a list of (action, observation)
    tuples, an array [N, 2], or a list of either for several episodes.

    Attributes:
        joint: The OOM of the pairs when all actions are equally likely. Its symbols are all the pairs.

    >>> stay, swap = np.eye(2), [[0, 1], [1, 0]]
    >>> lamp = InputOutputOOM.from_pomdp([stay, swap], np.eye(2), [1, 0], actions=["wait", "flip"])
    >>> lamp.predict("flip", given=[("wait", 0)])
    {0: 0.0, 1: 1.0}
    """

    joint: OOM

    def __post_init__(self) -> None:
        if self.joint.symbols != tuple(product(self.actions, self.observations)):
            raise InputError(
                "the symbols of an input-output OOM must be every (action, observation), in order"
            )
        if not np.allclose(self.operators.sum(axis=(1, 2)), 1, atol=1e-3):
            raise InputError("not an input-output OOM: its actions must be equally likely in every state")

    @classmethod
    def from_pomdp(
        cls,
        transitions: ArrayLike,
        emissions: ArrayLike,
        initial: ArrayLike | None = None,
        *,
        actions: Iterable[Hashable] = (),
        observations: Iterable[Hashable] = (),
    ) -> InputOutputOOM:
        """The model of a partially observable Markov decision process.

        Args:
            transitions: [action, from, to] the probability of each next state.
            emissions: [to, observation] or [action, to, observation] what is seen in the state reached.
            initial: [state]; by default, the stationary state under random actions.
            actions, observations: Their names; by default 0, 1 and so on.
        """
        moves, emits = distributions("transitions", transitions), distributions("emissions", emissions)
        if (
            moves.ndim != 3
            or moves.shape[1:] != (emits.shape[-2],) * 2
            or emits.shape[:-2] not in ((), moves.shape[:1])
        ):
            raise InputError(f"transitions {list(moves.shape)} and emissions {list(emits.shape)} do not fit")
        count, dim = moves.shape[:2]
        operators = emits.swapaxes(-1, -2)[..., None] * moves.swapaxes(1, 2)[:, None] / count
        pairs = product(tuple(actions) or range(count), tuple(observations) or range(emits.shape[-1]))
        joint = OOM(operators.reshape(-1, dim, dim), np.full(dim, 1 / dim), tuple(pairs))
        start = joint.stationary if initial is None else distributions("initial", initial)[0]
        return cls(replace(joint, initial=start))

    @classmethod
    def load(cls, path: str | Path) -> InputOutputOOM:
        with reading(path):
            return cls(OOM.load(path))

    def save(self, path: str | Path) -> None:
        self.joint.save(path)

    def __repr__(self) -> str:
        sizes = f"{len(self.actions)} actions, {len(self.observations)} observations"
        return f"InputOutputOOM(dim={self.dim}, {sizes})"

    @cached_property
    def actions(self) -> tuple:
        return _sides(self.joint.symbols)[0]

    @cached_property
    def observations(self) -> tuple:
        return _sides(self.joint.symbols)[1]

    @property
    def dim(self) -> int:
        return self.joint.dim

    @property
    def operators(self) -> np.ndarray:
        """[action, observation, dim, dim]"""
        return self.joint.operators.reshape(len(self.actions), -1, self.dim, self.dim) * len(self.actions)

    def probability(self, pairs: Iterable[Pair], *, given: Iterable[Pair] = ()) -> float:
        """The probability of the observations of `pairs` if their actions are taken, after `given`."""
        pairs, given = list(pairs), list(given)
        bits = self._bits(given + pairs) - self._bits(given)
        return float(np.nan_to_num(2.0**-bits))

    def predict(self, action: Hashable, *, given: Iterable[Pair] = ()) -> dict[Hashable, float]:
        """The probability of each observation if `action` is taken after `given`."""
        chances = (self.operators[self._number(action)] @ self._state(given)).sum(axis=1)
        return dict(zip(self.observations, chances.tolist(), strict=True))

    def sample(
        self, actions: Iterable[Hashable], seed: int | None = 0, *, given: Iterable[Pair] = ()
    ) -> list:
        """Draw an observation for each of the actions in turn."""
        state, random, operators, drawn = self._state(given), np.random.default_rng(seed), self.operators, []
        for action in actions:
            states = operators[self._number(action)] @ state
            sums = states.sum(axis=1).cumsum()
            drawn.append(sums.searchsorted(random.random() * sums[-1], "right"))
            state = states[drawn[-1]] / states[drawn[-1]].sum()
        return [self.observations[number] for number in drawn]

    def log_loss(self, data: Any) -> float:
        """Bits an observation, given the actions."""
        return self.joint.log_loss(self._coded(data)) - float(np.log2(len(self.actions)))

    def states(self, data: Any) -> np.ndarray:
        """[N, dim] the state after each pair: for a POMDP, the belief."""
        return self.joint.states(self._coded(data))

    def _bits(self, pairs: list[Pair]) -> float:
        return len(pairs) * self.log_loss(pairs) if pairs else 0.0

    def _state(self, given: Iterable[Pair]) -> np.ndarray:
        self._coded(given := list(given))
        return self.joint.state(given)

    def _number(self, action: Hashable) -> int:
        if action not in self.actions:
            raise InputError(f"the model does not know the action {action!r}")
        return self.actions.index(action)

    def _coded(self, data: Any) -> Coded:
        coded = _encode_pairs(data)
        for action in _sides(coded.symbols)[0]:
            self._number(action)
        return encode(coded, self.joint.symbols)


def learn_input_output(data: Any, dim: int | None = None, *, seed: int = 0) -> InputOutputOOM:
    """Learn what a system does from the actions that were taken and the observations that followed.

    The actions may come from any policy, even one that looks at earlier observations: EM fits only the
    probability of the observations given the actions. The operators have no negative entries.

    Args:
        data: A list of (action, observation) tuples, an array [N, 2], or a list of such episodes.
        dim: The most dimensions. By default, the fewest that predict as well as any more.
        seed: The same seed gives the same model.

    >>> model = learn_input_output([("press", "on"), ("wait", "on"), ("press", "off"), ("wait", "off")] * 100)
    >>> model.predict("press", given=[("wait", "on")])["off"] > 0.9
    True
    """
    coded = _encode_pairs(data)
    actions, observations = map(_sorted, _sides(coded.symbols))
    check_size(len(actions) * len(observations), dim)
    return InputOutputOOM(
        learn_by_em(encode(coded, tuple(product(actions, observations))), dim, seed, len(actions))
    )


def _encode_pairs(data: Any) -> Coded:
    def listed(part: Any) -> Any:
        return list(map(tuple, part.tolist())) if isinstance(part, np.ndarray) and part.ndim == 2 else part

    coded = encode(list(map(listed, listed(data))))
    if any(None in pair for pair in _checked(coded.symbols)) or GAP in coded.codes:
        raise InputError("an action or an observation is missing: end the episode there")
    return coded


def _checked(pairs: Sequence) -> Sequence[Pair]:
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise InputError(f"expected tuples of (action, observation), not {pair!r}")
    return pairs


def _sides(pairs: Sequence) -> tuple[tuple, tuple]:
    actions, observations = (tuple(dict.fromkeys(pair[side] for pair in _checked(pairs))) for side in (0, 1))
    return actions, observations


def _sorted(symbols: tuple) -> tuple:
    with suppress(TypeError):  # Symbols without an order stay as they came.
        return tuple(sorted(symbols))
    return symbols
