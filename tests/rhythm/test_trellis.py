"""The trellis against brute force, and the part of it that LDP searches against the whole."""

import numpy as np
import pytest

from chordpath import ldp
from chordpath.rhythm.beats import Beats
from chordpath.rhythm.outputs import SIZES, Outputs
from chordpath.rhythm.trellis import FEATURES, States, best_path, played_graph, steady_graph, tempo_features
from chordpath.rhythm.weights import Case, example_of, f_measure, fit_weights

STATES = States.of((2, 3))


def outputs(random, size):
    beat, downbeat, *classes = (random.normal(0, 2, (size, width)) for width in SIZES)
    chances = (each - np.log(np.exp(each).sum(axis=1, keepdims=True)) for each in classes)
    return Outputs(np.cumsum(random.uniform(0.2, 0.4, size)), beat[:, 0], downbeat[:, 0], *chances)


def brute_force(graph, weights):
    allowed, of_lines = STATES.moves()

    def best_from(beat, state, known={}):  # noqa: B006
        if (beat, state) not in known:
            own = graph.place_features(beat, STATES.counts[state], STATES.places[state])
            own = [*graph.features[beat], *own]
            endings = [0.0 if graph.closes[beat] else -np.inf]
            for after in np.flatnonzero(graph.nodes[:, 0] == graph.nodes[beat, 1]):
                change = tempo_features(graph.tempos[after] - graph.tempos[beat])
                for other in np.flatnonzero(allowed[state]):
                    link = weights[len(own) :] @ [*change, *of_lines[state, other]]
                    endings.append(link + best_from(after, other))
            known[beat, state] = weights[: len(own)] @ own + max(endings)
        return known[beat, state]

    return max(best_from(beat, state) for beat in np.flatnonzero(graph.opens) for state in range(5))


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    graph, weights = played_graph(outputs(random, 7)), random.normal(size=len(FEATURES))
    path = best_path(graph, STATES, weights)
    assert path.score == pytest.approx(brute_force(graph, weights), abs=1e-4)
    assert (graph.nodes[path.beats[1:], 0] == graph.nodes[path.beats[:-1], 1]).all()


@pytest.mark.parametrize("seed", range(5))
def test_ldp_scores_a_path_as_the_tracker_does(seed):
    random = np.random.default_rng(seed)
    heard = outputs(random, 40)
    case = Case(
        played_graph(heard), STATES, Beats(heard.times[::2], np.arange(20) % 2, np.tile((2, 4), (20, 1)))
    )
    trials = random.normal(size=(6, len(FEATURES)))
    paths = [best_path(case.graph, STATES, weights) for weights in trials]
    trellis = example_of(case, paths).trellis
    for weights, path in zip(trials, paths, strict=True):
        assert ldp.viterbi(trellis, weights).score == pytest.approx(path.score, abs=1e-3)


def test_ldp_learns_to_keep_a_meter_through_noise():
    random, places = np.random.default_rng(0), np.arange(90) % 3
    cases = []
    for _ in range(4):
        heard = outputs(random, 90)
        heard = heard._replace(downbeat=heard.downbeat + np.where(places, -1.5, 1.5))
        cases.append(
            Case(
                steady_graph(heard, heard.times), STATES, Beats(heard.times, places, np.tile((3, 4), (90, 1)))
            )
        )

    def right(weights):
        return np.mean(
            [STATES.places[best_path(case.graph, STATES, weights).states] == places[:-1] for case in cases]
        )

    start = np.array(
        [{"downbeat_odds": 1.0, "short_bar": -1.0, "meter_change": -1.0}.get(name, 0) for name in FEATURES]
    )
    assert right(start) < 0.9
    assert right(fit_weights(cases, start, rounds=3)) > 0.95


def test_a_beat_counts_once_within_seventy_milliseconds():
    assert f_measure(np.array([1.0, 2, 3, 4]), np.array([0.95, 1.05, 2.1, 3.06])) == 0.5
