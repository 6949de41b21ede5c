from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.oom import OOM, equivalence, equivalent, minimise, validity, word_probabilities
from chordpath.oom.sources import probability_clock, random_hmm, random_oom

SHAPES = [(2, 3), (2, 6), (4, 7), (27, 7), (4, 32), (5, 1)]
MODELS = [
    probability_clock(),
    random_hmm(4, 5),
    *(random_oom(*shape, seed) for shape in SHAPES for seed in range(2)),
]


def random_basis(dim, seed=0):
    basis = np.linalg.qr(np.random.default_rng(seed).normal(size=(dim, dim)))[0]
    return basis + (1 - basis.sum(axis=0)) / dim


def padded(model, extra=2):
    """With states that no word reaches, and a second copy of all that no word tells from the first."""
    other = random_oom(len(model.symbols), extra, seed=9)
    operators = np.zeros((len(model.symbols), *[2 * model.dim + extra] * 2))
    operators[:, :-extra, :-extra] = np.kron([[0.3, 0.6], [0.7, 0.4]], model.operators)
    operators[:, -extra:, -extra:] = other.operators
    large = OOM(operators, np.pad(model.initial, (0, model.dim + extra)), model.symbols)
    return large.transformed(random_basis(large.dim))


@pytest.mark.parametrize("model", MODELS)
def test_a_change_of_basis_is_found(model):
    basis = random_basis(model.dim)
    assert equivalence(model, model.transformed(basis)) == pytest.approx(basis, abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_a_slightly_different_model_is_not_equivalent(model):
    other = replace(model, operators=0.999 * model.operators + 0.001 * model.operators[::-1])
    assert not equivalent(model, other)
    assert equivalence(model, other) is None


@pytest.mark.parametrize("model", MODELS)
def test_padded_models_minimise_to_their_dimension(model):
    small = minimise(padded(model))
    assert small.dim == model.dim
    assert equivalent(small, model) and equivalent(padded(model), model)
    assert word_probabilities(small, 3) == pytest.approx(word_probabilities(model, 3), abs=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_words_of_a_length_sum_to_one(model):
    chances = [model.probability(word) for word in product(model.symbols, repeat=2)]
    assert chances == pytest.approx(word_probabilities(model, 2), abs=1e-12)
    assert sum(chances) == pytest.approx(1) and validity(model, 3)


def test_the_map_needs_minimal_models():
    with pytest.raises(InputError, match="minimise"):
        equivalence(MODELS[0], padded(MODELS[0]))


def test_symbols_are_matched_by_name():
    clock = MODELS[0]
    assert equivalent(clock, OOM(clock.operators[::-1], clock.initial, "ba"))
    assert not equivalent(clock, OOM(clock.operators, clock.initial, "ba"))


def test_of_several_stationary_states_the_one_ahead_is_taken():
    model = OOM([[[1, 0, 0.2], [0, 1, 0.6], [0, 0, 0.2]]], [0, 0, 1])
    assert model.stationary == pytest.approx([0.25, 0.75, 0])


def test_too_many_words_are_refused():
    with pytest.raises(InputError, match="cannot list"):
        validity(MODELS[0], 10**9)
