"""The weights of the trellis: first from likelihood, then by LDP on the error in beats and downbeats.

The whole trellis is too large to search along lines. LDP gets the part of it that the best paths cross under
many weights near the present ones, and that part grows from round to round.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from chordpath import ldp
from chordpath.rhythm.beats import Beats
from chordpath.rhythm.dataset import TOLERANCE, Annotated, Music, sequenced
from chordpath.rhythm.inputs import COUNTS
from chordpath.rhythm.tracker import Tracker
from chordpath.rhythm.trellis import (
    FEATURES,
    GRID_COUNTS,
    OF_BAR_LINES,
    OF_PLACES,
    Graph,
    Path,
    States,
    best_path,
    played_graph,
    steady_graph,
    tempo_features,
)

TRIALS, SPREAD = 16, 0.5  # The weights tried in each round, and how far they stray, as a share of each.
SHORT_BARS = 0.015  # Their share, in the scores that set the weights for grids.


class Case(NamedTuple):
    graph: Graph
    states: States
    truth: Beats


def weighted_tracker(
    onnx: bytes, training: Music, validation: Music, *, rounds: int, seed: int = 0
) -> Tracker:
    """A fitted network with weights for live playing and for grids, set on music that it has not seen.

    The likelihood weights are kept beside them, for comparison.
    """
    tracker, random = Tracker(onnx), np.random.default_rng(seed)
    start = likelihood_weights(training.performances)
    played = [
        Case(played_graph(tracker.outputs(each.played)), States.of(COUNTS), each.beats)
        for each in validation.performances
    ]
    on_grid = [
        Case(
            steady_graph(tracker.outputs(each.played), each.beats.seconds), States.of(GRID_COUNTS), each.beats
        )
        for each in (_with_short_bars(sequenced(piece, random), random) for piece in validation.scores)
    ]
    of_bars = np.isin(FEATURES, (*OF_PLACES, *OF_BAR_LINES))
    weights = {
        "likelihood": start,
        "played": fit_weights(played, start, rounds=rounds, seed=seed),
        "on_grid": fit_weights(on_grid, start * of_bars, free=of_bars, rounds=rounds, seed=seed),
    }
    sizes = {"training": training, "validation": validation}
    card = {
        name: {"performances": len(real), "scores": len(scores)} for name, (real, scores) in sizes.items()
    }
    return Tracker(onnx, weights, card | {"rounds": rounds, "seed": seed})


def _with_short_bars(example: Annotated, random: np.random.Generator) -> Annotated:
    """Cut the second half off a few bars. Songs have such bars, but their files seldom mark them."""
    played, beats = example
    bar = np.cumsum(beats.places == 0)
    cut = (random.random(bar[-1] + 1) < SHORT_BARS)[bar] & (2 * beats.places >= beats.per_bar)
    kept_seconds = beats.seconds[0] + np.append(0, np.cumsum(np.diff(beats.seconds) * ~cut[:-1]))
    kept = ~cut[np.searchsorted(beats.seconds, played.onsets + 1e-6).clip(min=1) - 1]
    onsets, releases = (
        (times - np.interp(times, beats.seconds, beats.seconds - kept_seconds))[kept] for times in played[:2]
    )
    return Annotated(
        played._replace(onsets=onsets, releases=releases, pitches=played.pitches[kept]),
        Beats(kept_seconds[~cut], beats.places[~cut], beats.meters[~cut]),
    )


def f_measure(truth: np.ndarray, estimate: np.ndarray) -> float:
    """Of two ascending lists of seconds, within `TOLERANCE`."""
    hits = np.unique(_nearest(truth, estimate)[_hits(truth, estimate)]) if len(truth) else ()
    return 2 * len(hits) / max(len(truth) + len(estimate), 1)


def _nearest(truth: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted((truth[1:] + truth[:-1]) / 2, times)


def _hits(truth: np.ndarray, times: np.ndarray) -> np.ndarray:
    return abs(truth[_nearest(truth, times)] - times) <= TOLERANCE


def likelihood_weights(performances: Iterable[Annotated]) -> np.ndarray:
    """The network's log probabilities as they are, and the log chances of what the annotations do.

    Changes of tempo follow a Laplace distribution.
    """
    changes, silent, bars, meter_changes, short_bars = [], [], 2, 1, 1
    for played, beats in performances:
        silent.append(~_hits(played.onsets, beats.seconds))
        changes.append(abs(np.diff(np.log(np.diff(beats.seconds)))))
        lines = np.flatnonzero(beats.places[1:] == 0)
        bars += len(lines)
        meter_changes += int((np.diff(beats.per_bar) != 0).sum())
        short_bars += int((beats.places[lines] + 1 < beats.per_bar[lines]).sum())
    weights = dict.fromkeys(("beat_odds", "downbeat_odds", "phase", "tempo", "place"), 1.0) | {
        "silent_beat": np.log(max(np.concatenate(silent).mean(), 0.01)),
        "tempo_change": -1 / np.concatenate(changes).mean(),
        "meter_change": np.log(meter_changes / bars),
        "short_bar": np.log(short_bars / bars),
    }
    return np.array([weights.get(name, 0.0) for name in FEATURES])


def fit_weights(
    cases: Sequence[Case], start: np.ndarray, *, free: np.ndarray | bool = True, rounds: int, seed: int = 0
) -> np.ndarray:
    """The weights, of those that LDP reaches, whose best paths in the whole trellis lose least."""
    random = np.random.default_rng(seed)
    paths: list[list[Path]] = [[] for _ in cases]
    reached = [start]
    fixed = np.flatnonzero(~(free & (np.array(FEATURES) != "downbeat_odds")))  # That one sets the scale.
    for _ in range(rounds):
        weights = reached[-1]
        trials = weights + SPREAD * (abs(weights) + 0.5) * random.normal(size=(TRIALS, len(weights)))
        for case, found in zip(cases, paths, strict=True):
            found += [best_path(case.graph, case.states, trial) for trial in (weights, *trials)]
        examples = [example_of(case, found) for case, found in zip(cases, paths, strict=True)]
        training = ldp.train(examples, weights, fixed=fixed, smoothing=0.2, sweeps=3, seed=seed, threads=1)
        reached.append(training.theta)

    def error(weights: np.ndarray) -> float:
        return sum(_losses(case, *best_path(case.graph, case.states, weights)[:2]).sum() for case in cases)

    return min(reached, key=error)


def _losses(case: Case, beats: np.ndarray, states: np.ndarray) -> np.ndarray:
    """What each step of a path takes from the F-measures of beats and downbeats, to first order."""
    times, truth = case.graph.times[beats, 0], case.truth
    every, downbeats = (
        (0.36 - _hits(marks, times)) / len(marks)
        for marks in (truth.seconds, truth.seconds[truth.places == 0])
    )
    return every + downbeats * (case.states.places[states] == 0)


def example_of(case: Case, paths: Sequence[Path]) -> ldp.Example:
    """The trellis in which a path may pass from one of `paths` to another wherever they meet.

    A level is a moment at which a beat starts, and holds every beat, with its state, that is under way then.
    """
    graph, states, size = case.graph, case.states, len(case.states.counts)
    # A step is a beat with its state. Two more stand for the time before a path begins, and after it ends.
    steps = [path.beats * size + path.states for path in paths]
    moments = np.unique(graph.times[np.concatenate(steps) // size, 0])
    table = np.empty((len(moments), len(paths)), int)
    for column, (path, taken) in enumerate(zip(paths, steps, strict=True)):
        bounds = np.append(graph.times[path.beats, 0], graph.times[path.beats[-1], 1])
        table[:, column] = np.concatenate([[-1], taken, [-2]])[np.searchsorted(bounds, moments, side="right")]
    span = len(graph.nodes) * size + 2
    nodes, node = np.unique(np.arange(len(moments))[:, None] * span + table + 2, return_inverse=True)
    level, step = nodes // span, nodes % span - 2
    beat, state = np.divmod(step.clip(min=0), size)
    starts = (step >= 0) & (graph.times[beat, 0] == moments[level])
    features = np.zeros((len(nodes), len(FEATURES)), np.float32)
    own = np.column_stack(
        [graph.features[beat], *graph.place_features(beat, states.counts[state], states.places[state])]
    )
    features[:, : own.shape[1]] = own * starts[:, None]

    source, target = np.divmod(np.unique(node[:-1] * len(nodes) + node[1:]), len(nodes))
    links = np.zeros((len(source), len(FEATURES)), np.float32)
    moves, tempos = np.flatnonzero(starts[target] & (step[source] >= 0)), graph.tempos[beat]
    changes = [tempo_features(change) for change in (tempos[target] - tempos[source])[moves]]
    links[moves, own.shape[1] :] = np.hstack(
        [changes, states.moves()[1][state[source], state[target]][moves]]
    )

    firsts = np.searchsorted(level, np.arange(len(moments)))
    arcs = np.column_stack([source - firsts[level[source]], target - firsts[level[target]]])
    cuts = np.searchsorted(level[source], np.arange(1, len(moments) - 1))
    trellis = ldp.Trellis.sparse(np.split(features, firsts[1:]), np.split(arcs, cuts), np.split(links, cuts))
    return ldp.Example(trellis, np.split(_losses(case, beat, state) * starts, firsts[1:]))
