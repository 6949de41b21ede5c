"""Models of whole strings."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from chordpath.files import InputError
from chordpath.oom import END, OOM, fingerprint, learn, validity
from chordpath.oom.automaton import Automaton, Trainer
from chordpath.oom.em import Fit
from chordpath.oom.learning import METHODS
from chordpath.oom.strings import restarting

WORDS = {"the": 0.4, "then": 0.15, "to": 0.2, "a": 0.2, "": 0.05}


def automaton(symbols, dim, seed):
    random = np.random.default_rng(seed)
    columns = random.dirichlet(np.full((symbols + 1) * dim, 0.1), dim)
    operators = 0.9 * columns.T.reshape(-1, dim, dim)
    operators[-1] += 0.1 / dim
    return restarting(OOM(operators, np.eye(dim)[0], (*range(symbols), END)), np.eye(dim)[0])


@pytest.fixture(scope="module")
def words():
    return learn([word for word, share in WORDS.items() for _ in range(int(1000 * share))], whole=True)


def test_probabilities_are_those_of_whole_words(words):
    assert {word: words.probability(word) for word in WORDS} == pytest.approx(WORDS, abs=0.01)
    assert words.probability("th") < 0.002
    assert words.probability("th", prefix=True) == pytest.approx(0.55, abs=0.01)
    assert words.probability("n", given="the") == pytest.approx(0.15 / 0.55, abs=0.01)
    assert words.predict("to")[END] > 0.98
    assert words.probability(["t", None]) == pytest.approx(0.2, abs=0.01)
    assert words.probability([None, None, None]) == pytest.approx(0.4, abs=0.01)


def test_sampling_stops_by_itself(words):
    drawn = Counter(map("".join, words.sample_strings(4000)))
    assert {word: drawn[word] / 4000 for word in WORDS} == pytest.approx(WORDS, abs=0.03)
    assert words.sample(seed=3) == words.sample(100, 3) == words.sample_strings(5, 3)[0]
    assert {"".join(words.sample(seed=seed, given="th")) for seed in range(20)} == {"e", "en"}


def test_every_form_of_input_scores_alike(words):
    bits = -np.log2(words.probability("the") * words.probability("a"))
    for data in (["the", "a"], [list("the"), ["a"]], iter([tuple("the"), ("a",)])):
        assert words.log_loss(data) == pytest.approx(bits / 6)
    assert words.log_loss("the") == words.log_loss(list("the"))
    assert len(words.states(["the", "a"])) == len(words.hidden_path(["the", "a"])) == 4
    with pytest.raises(InputError, match="none of the model's symbols"):
        words.log_loss(["xyz", "q"])


def test_a_file_keeps_the_end(words, tmp_path):
    words.save(tmp_path / "words.json")
    loaded = OOM.load(tmp_path / "words.json")
    assert loaded.whole and loaded.probability("the") == pytest.approx(words.probability("the"))
    assert fingerprint(loaded, steps=200).points.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("method", "bound"), [("best", 0.004), ("spectral", 0.05)])
def test_an_automaton_is_learned_back(method, bound):
    source = automaton(4, 5, 0)
    model, test = (
        learn(source.sample_strings(8000), whole=True, method=method),
        source.sample_strings(5000, 1),
    )
    assert model.log_loss(test) - source.log_loss(test) < bound


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dim", [None, 2])
@pytest.mark.parametrize(
    "strings", [["abab"], ["", "a"] * 9, [["up", "down"], ["up"]] * 20, ["ab" * 300] * 2]
)
def test_odd_samples_give_proper_models(strings, dim, method):
    model = learn(strings, dim, whole=True, method=method)
    assert model.dim <= (dim or 256) and validity(model, 0, tolerance=1e-6).columns_sum_to_one
    ended = sum(model.probability(word) for n in range(3) for word in product(model.alphabet, repeat=n))
    longer = sum(model.probability(word, prefix=True) for word in product(model.alphabet, repeat=3))
    assert ended + longer == pytest.approx(1) and np.isfinite(model.log_loss(strings))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("abc", "a list of whole strings"),
        ([1, 2], "text or a list"),
        ([], "no symbols"),
        ([[1, None]], "missing"),
    ],
)
def test_bad_input_is_named(data, cause):
    with pytest.raises(InputError, match=cause):
        learn(data, whole=True)


@pytest.mark.parametrize("dim", [3, 40, 70])
@pytest.mark.parametrize("hmm", [False, True])
def test_expected_counts_are_the_gradient_of_the_likelihood(dim, hmm):
    random, string = np.random.default_rng(dim), np.array([1, 0, 1, 1, 2], np.int16)
    automaton = Automaton.of(Fit(random.random((3, dim, dim)), np.ones(dim)), hmm=hmm)
    model, counts = automaton.chances, tuple(np.zeros_like(part) for part in automaton.counts)
    bits = Trainer(string, random).expect(automaton, np.array([[0, 5]]), counts, beam=0)

    def log_chance(starts, emissions, moves):
        state = starts[0]
        for symbol in string[:-1]:
            state = state * emissions[symbol] @ moves[0 if hmm else symbol]
        return np.log(state @ emissions[-1])

    assert bits[0] * np.log(2) == pytest.approx(-log_chance(*model), rel=1e-3)
    nudges = [random.random(part.shape) for part in model]
    exact, nudged = (
        [part * np.exp(size * nudge) for part, nudge in zip(model, nudges, strict=True)] for size in (0, 1e-6)
    )
    for i, expected in enumerate([counts[0], counts[1], counts[2] * model[2]]):
        slope = (log_chance(*exact[:i], nudged[i], *exact[i + 1 :]) - log_chance(*exact)) / 1e-6
        assert (expected * nudges[i]).sum() == pytest.approx(slope, rel=2e-3)


def test_a_beam_leaves_the_counts_right_on_average():
    random = np.random.default_rng(0)
    automaton = Automaton.of(Fit(random.random((3, 40, 40)) ** 8, np.ones(40)))
    trainer, spans = Trainer(np.array([1, 0, 1, 1, 2], np.int16), random), np.tile([0, 5], (5000, 1))
    exact, beamed = (tuple(np.zeros_like(part) for part in automaton.counts) for _ in range(2))
    trainer.expect(automaton, spans, exact, beam=0)
    trainer.expect(automaton, spans, beamed, beam=0.02)
    assert beamed[1] == pytest.approx(exact[1], rel=0.05, abs=1)
