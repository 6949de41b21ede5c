"""Each compiled loop against plain numpy."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.oom import OOM, from_hmm, kernels, spectral, word_probabilities
from chordpath.oom.baselines import NGram
from chordpath.oom.em import Expectation
from chordpath.oom.sources import paper_example, probability_clock, random_oom
from chordpath.oom.spectral import _commonest, commonest_words
from chordpath.oom.symbols import GAP, START, encode


def noisy(model, size, floor):
    """Operators with the right column sums that give some words negative probabilities."""
    noise = np.random.default_rng(0).normal(0, size, model.operators.shape)
    return replace(model, operators=model.operators + noise - noise.mean(axis=0), floor=floor)


@pytest.mark.parametrize(("symbols", "dim"), [(2, 1), (3, 7), (5, 8), (9, 9), (30, 33)])
@pytest.mark.parametrize("length", [1, 2, 7, 20_001])
def test_scoring(symbols, dim, length):
    model = random_oom(symbols, dim)
    sequence, state, bits = model.sample(length), model.initial, 0
    for symbol in sequence:
        state = model.operators[symbol] @ state
        bits, state = bits - np.log2(state.sum()), state / state.sum()
    assert model.log_loss(sequence) == pytest.approx(bits / length)
    assert model.log_loss([sequence, sequence]) == pytest.approx(bits / length)
    assert model.states(sequence)[-1] == pytest.approx(state)


@pytest.mark.parametrize("model", [probability_clock(), random_oom(3, 5)])
def test_samples_have_the_model_s_word_frequencies(model):
    sample = list(model.sample(60_000))
    counts = Counter(zip(sample, sample[1:], sample[2:], strict=False))
    shares = [counts[word] / len(sample) for word in product(model.symbols, repeat=3)]
    assert shares == pytest.approx(word_probabilities(model, 3), abs=0.01)


@pytest.mark.parametrize("size", [0.1, 3, 1e4])
def test_a_floor_makes_any_operators_a_distribution(size):
    model = noisy(random_oom(3, 4), size, 0.01)
    chances = [model.probability(word) for word in product(range(3), repeat=4)]
    assert word_probabilities(model, 4).min() < 0 < min(chances)
    assert sum(chances) == pytest.approx(1)
    assert np.isfinite(model.log_loss(np.random.default_rng(0).integers(3, size=20_000)))
    assert model.probability([1, {0, 2}]) == pytest.approx(
        model.probability([1, 0]) + model.probability([1, 2])
    )


def test_a_floored_model_samples_as_it_predicts():
    model, word = noisy(random_oom(3, 4), 0.1, 0.01), []
    for draw in np.random.default_rng(0).random(100):
        word.append(int(np.searchsorted(np.cumsum(list(model.predict(word).values())), draw)))
    assert model.sample(100).tolist() == word


def test_expected_counts():
    model, word = random_oom(2, 3, concentration=1), [1, 0, GAP, 1, 1]
    moves, expected, starts = model.operators.transpose(0, 2, 1), np.zeros((2, 3, 3)), np.zeros(3)
    for path in product(range(3), repeat=len(word) + 1):
        steps = list(zip(word, path, path[1:], strict=False))
        chance = model.initial[path[0]] * np.prod(
            [moves[a, i, j] if a >= 0 else moves[:, i, j].sum() for a, i, j in steps]
        )
        starts[path[0]] += chance
        for a, i, j in steps:
            expected[a, i, j] += chance * (a >= 0)
    counts, began = Expectation(2, 3)(moves, model.initial, np.array([START, *word] * 50, np.int16))
    assert counts / 50 == pytest.approx(expected / starts.sum(), rel=1e-4)
    assert began / 50 == pytest.approx(starts / starts.sum(), rel=1e-4)


def test_the_automata_find_the_longest_common_word():
    coded = encode(random_oom(3, 4).sample(500))
    listed, words, text = _commonest(coded, 40), commonest_words(coded, 40), tuple(coded.codes[1:].tolist())
    assert words.longest > 2
    past = future = 0
    for t in range(1, 200):
        past, future = words.forward[past, text[t - 1]], words.backward[future, text[-t]]
        assert listed[past] == max((w for w in listed if text[:t][t - len(w) :] == w), key=len)
        assert listed[future] == max((w for w in listed if text[-t:][: len(w)] == w), key=len)


def test_chunks_do_not_change_the_spectral_estimate(monkeypatch):
    coded = encode(random_oom(3, 4).sample(5000))
    whole = spectral.Spectrum(coded, 4, 60).operators
    monkeypatch.setattr(spectral, "CHUNK", 333)
    assert spectral.Spectrum(coded, 4, 60).operators == pytest.approx(whole)


def test_the_ngram_model_is_a_distribution():
    training = encode(paper_example().sample(300))
    for n in (1, 2, 4):
        bits = [3 * NGram(training, n, 0.75).log_loss(encode(word, "ab")) for word in product("ab", repeat=3)]
        assert np.exp2(-np.array(bits)).sum() == pytest.approx(1)


def test_the_ngram_model_finds_a_markov_chain():
    chain = OOM([[[0.9, 0.3], [0, 0]], [[0, 0], [0.1, 0.7]]], [0.75, 0.25])
    training, test = encode(chain.sample(20_000)), encode(chain.sample(20_000, seed=1))
    assert NGram.fit(training).log_loss(test) == pytest.approx(chain.log_loss(test), abs=0.002)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "columns"), [(3, 3), (7, 70), (9, 32), (33, 47), (70, 140)])
def test_a_product_equals_numpys(rows, columns, dtype):
    random = np.random.default_rng(0)
    vector, matrices = random.random(rows), random.random((2, rows, columns))
    vectors, out = kernels.padded(vector[None, None], dtype)[0], kernels.zeros((2, columns), dtype)
    total = kernels.multiply(vectors, 0, kernels.padded(matrices, dtype), 1, 0.5, out, 1)
    expected = 0.5 * vector @ matrices[1]
    assert np.allclose(out[1, :columns], expected)
    assert np.isclose(total, expected.sum())
    assert not out[0].any()


@pytest.mark.parametrize("dim", [1, 3, 9])
def test_hidden_states_against_every_path(dim):
    model, word = random_oom(3, dim, concentration=0.3), [2, 0, None, 1]
    chances = model.initial
    for t, symbol in enumerate(word):  # One axis for the state that emits each symbol, and one for the next.
        chances = chances[..., None] * model.operator(symbol).T
        emitted = chances.sum(axis=(*range(t), t + 1))
        assert model.filtered([word, word])[4 + t] == pytest.approx(emitted / emitted.sum())
    paths = chances.sum(axis=-1)
    assert model.hidden_path([word, word]).tolist() == 2 * list(np.unravel_index(paths.argmax(), paths.shape))


def test_the_textbook_s_hidden_path():
    model = from_hmm([[0.7, 0.3], [0.4, 0.6]], [[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]], [0.6, 0.4], symbols="ncd")
    assert model.hidden_path("ncd").tolist() == [0, 0, 1]
    assert model.filtered("n")[0] == pytest.approx([0.3 / 0.34, 0.04 / 0.34])


@pytest.mark.parametrize("method", ["filtered", "hidden_path"])
def test_hidden_states_need_a_possible_sequence_and_no_negative_entry(method):
    with pytest.raises(InputError, match="no chance"):
        getattr(paper_example(), method)("abba")
    with pytest.raises(InputError, match="negative entries"):
        getattr(probability_clock(), method)("ab")


@pytest.mark.parametrize("method", ["log_loss", "states", "probability", "predict"])
def test_words_are_not_taken_for_unknown_letters(method):
    with pytest.raises(InputError, match=r"none of the model's symbols.*lists of letters"):
        getattr(paper_example(), method)(["aab", "ba"])
