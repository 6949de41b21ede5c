"""What it costs to give one label where the reference has another. Training lowers its sum over time."""

import importlib
import math
import numbers
import runpy
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.lattice import Lattice
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.pitch_sets import chord_bits, distance, scale_bits
from chordpath.harmony.spelling import label_of
from chordpath.harmony.states import STATE, completed, states_of
from chordpath.music.label import QUALITIES, Label, Span

# Takes [K] reference states and [K] guessed states, and gives [K] costs of a quarter note.
type Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]


def numeral_error(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """1 unless key, tonicized key, root, quality and bass are all right: what `rn` counts as wrong."""
    return (truth != guess) | (truth["quality"] == QUALITIES.index("other"))


def chord_difference(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    return distance(chord_bits(truth), chord_bits(guess))


def scale_difference(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    return distance(scale_bits(truth), scale_bits(guess))


def symmetric_difference(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The paper's loss: pitch classes in just one of the two chords, plus those in just one of the scales."""
    return chord_difference(truth, guess) + scale_difference(truth, guess)


LOSSES: dict[str, Loss] = {"numeral": numeral_error, "symmetric_difference": symmetric_difference}


def label_loss(function: Callable[[Label, Label], float]) -> Loss:
    """A loss from `function(reference, guess)`, which is called once for each distinct pair.

    Both labels are spelled by one rule, so that labels which sound the same are equal.
    """
    name = getattr(function, "__name__", "the loss")

    @cache
    def spelled(state: tuple[int, ...]) -> Label:
        return label_of(np.array([state], STATE)[0])

    @cache
    def cost(truth: tuple[int, ...], guess: tuple[int, ...]) -> float:
        try:
            value = function(spelled(truth), spelled(guess))
        except Exception as error:
            raise InputError(f"the loss {name} raised {error!r}") from error
        if not isinstance(value, numbers.Real | np.bool_) or not math.isfinite(value):
            raise InputError(f"the loss {name} must return a finite number, not {value!r}")
        return float(value)

    return lambda truth, guess: np.fromiter(
        map(cost, truth.tolist(), guess.tolist(), strict=True), float, len(truth)
    )


def named_loss(name: str | Loss) -> Loss:
    """One of `LOSSES`, or a function of two labels named as `file.py:function` or `module:function`."""
    if not isinstance(name, str):
        return name
    if name in LOSSES:
        return LOSSES[name]
    source, _, attribute = name.rpartition(":")
    if not source:
        choices = ", ".join([*LOSSES, "file.py:function"])
        raise InputError(f"the loss must be {choices} or module:function, not {name!r}")
    try:
        if source.endswith(".py"):
            file = Path(source).expanduser().absolute()
            if str(file.parent) not in sys.path:  # It may import the files beside it, as a script would.
                sys.path.append(str(file.parent))
            names = runpy.run_path(str(file))
        else:
            names = vars(importlib.import_module(source))
    except Exception as error:
        raise InputError(f"{source}: cannot load the loss: {error}") from error
    if not callable(names.get(attribute)):
        raise InputError(f"{source}: has no function named {attribute!r}")
    return label_loss(names[attribute])


def node_loss(lattice: Lattice, spans: Sequence[Span], loss: Loss) -> np.ndarray:
    """[N, S] each node's cost against the reference, times its length. Unlabelled time costs nothing.

    A frame in which the reference changes pays for each part, so a path's sum is its exact loss.
    """
    frame, span, length = overlaps(lattice.bounds[:-1], lattice.bounds[1:], *times_of(spans))
    stated = np.zeros(len(spans), [("state", STATE), ("given", "U5")])
    stated["state"], stated["given"] = states_of(each.label for each in spans), [each.given for each in spans]
    truths, truth_of_span = np.unique(stated, return_inverse=True)
    pairs = truth_of_span[span, None], lattice.nodes[frame]

    costs = np.zeros((len(truths), len(lattice.states)))
    costs[pairs] = 1
    truth, guess = costs.nonzero()
    guessed = lattice.states[guess]
    costs[truth, guess] = loss(completed(truths["state"][truth], truths["given"][truth], guessed), guessed)

    total = np.zeros(lattice.nodes.shape)
    frames, firsts = np.unique(frame, return_index=True)
    total[frames] = np.add.reduceat(costs[pairs] * length[:, None], firsts)
    return total
