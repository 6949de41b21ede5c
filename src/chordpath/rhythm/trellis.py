"""The best path over tempo, meter and place in the bar.

A `Graph` holds the beats that may be: each runs from one node in time to a later one, and so has a tempo.
A path chains beats, and gives each a state: the number of beats in its bar, and its place there.
The score is linear in the weights of `FEATURES`, which is what lets LDP set them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chordpath.kernels import compiled
from chordpath.rhythm.inputs import COUNTS
from chordpath.rhythm.outputs import (
    SHORTEST,
    Outputs,
    place_class,
    tempo_bin,
)

OF_BEATS = ("beat_odds", "beat", "silent_beat", "phase", "tempo")
OF_PLACES = ("downbeat_odds", "downbeat", "silent_downbeat", "place")
OF_TEMPO_CHANGES = ("tempo_change", "tempo_leap")
OF_BAR_LINES = ("meter_change", "short_bar")
FEATURES = (*OF_BEATS, *OF_PLACES, *OF_TEMPO_CHANGES, *OF_BAR_LINES)

GRID_COUNTS = (*COUNTS, 5)
POSSIBLE = -4.0  # The log odds from which an onset may be a beat.
AHEAD, DIVISIONS, KEPT = 20, 5, 8  # From each: onsets tried, ways to fill the gap with beats, and pairs kept.
FLOOR = -6.0  # No log probability counts as less.


class States(NamedTuple):
    counts: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, counts: tuple[int, ...]) -> States:
        return cls(*np.array([(count, place) for count in counts for place in range(count)]).T)

    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        """Which state may follow which [Q, Q], and the features of that [Q, Q, len(OF_BAR_LINES)]."""
        counts, places = self.counts[:, None], self.places[:, None]
        same, last, opens = counts == self.counts, places == counts - 1, self.places == 0
        features = np.stack([~same & opens, ~last & opens], axis=2)
        return (same & (places + 1 == self.places)) | opens, features.astype(float)


class Graph(NamedTuple):
    """Beats in order of their start. A path runs from one that `opens` to one that `closes`."""

    nodes: np.ndarray  # [B, 2] Where each starts and stops.
    times: np.ndarray  # [B, 2] The same in seconds.
    opens: np.ndarray  # [B]
    closes: np.ndarray  # [B]
    features: np.ndarray  # [B, len(OF_BEATS)]
    downbeat: np.ndarray  # [B] The log odds of a downbeat, or zero if no note starts the beat.
    place: np.ndarray  # [B, PLACES + 1] The last is for bars that the network has no class for.

    @property
    def tempos(self) -> np.ndarray:
        return np.log(self.times[:, 1] - self.times[:, 0])

    def place_features(
        self, beats: np.ndarray, counts: np.ndarray, places: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Those of `OF_PLACES`, for arrays that broadcast together."""
        first = places == 0
        yield self.downbeat[beats] * first
        yield first
        yield self.features[beats, OF_BEATS.index("silent_beat")] * first
        yield self.place[beats, np.where(np.isin(counts, COUNTS), place_class(counts, places), -1)]


class Path(NamedTuple):
    beats: np.ndarray  # Indices into the graph.
    states: np.ndarray
    score: float


def played_graph(heard: Outputs) -> Graph:
    """Beats between the likelier onsets, with silent ones evenly between."""
    sure = np.flatnonzero(heard.beat >= min(0, np.sort(heard.beat)[-2]))
    onsets = np.union1d(sure, np.flatnonzero(heard.beat > POSSIBLE))
    starts, stops, counts = _spans(heard, onsets)
    span = np.repeat(np.arange(len(counts)), counts)
    step = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    starts, stops, counts = starts[span], stops[span], counts[span]
    silent = len(heard.times) + np.arange(len(span))  # A silent beat is a node of its own.
    nodes = np.column_stack([np.where(step, silent, starts), np.where(step + 1 < counts, silent + 1, stops)])
    shares = (step[:, None] + [0, 1]) / counts[:, None]
    times = heard.times[starts, None] * (1 - shares) + heard.times[stops, None] * shares
    order = np.argsort(times[:, 0], kind="stable")
    nodes, times = nodes[order], times[order]
    opens = nodes[:, 0] <= sure[0]
    closes = (nodes[:, 1] >= sure[-1]) & (nodes[:, 1] < len(heard.times))
    return _graph(
        heard, nodes, times, opens, closes, np.where(nodes[:, 0] < len(heard.times), nodes[:, 0], -1)
    )


def steady_graph(heard: Outputs, times: np.ndarray) -> Graph:
    """One chain of beats at known times, so that only the bars are to be found."""
    nodes = np.arange(len(times) - 1)[:, None] + np.arange(2)
    graph = _graph(
        heard, nodes, times[nodes], nodes[:, 0] == 0, nodes[:, 0] == len(nodes) - 1, heard.at(times[:-1])
    )
    return graph._replace(place=0 * graph.place)  # The network may be counting other beats than these.


def _spans(heard: Outputs, onsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest pairs of onsets to be successive sounding beats, and how many beats they are apart."""
    here = np.arange(len(onsets) - 1)[:, None]
    there = np.minimum(here + 1 + np.arange(AHEAD), len(onsets) - 1)
    odds = heard.beat[onsets]
    passed = np.cumsum(np.logaddexp(0, odds))
    costs = passed[there - 1] - passed[here] + np.logaddexp(0, -odds)[there]
    costs[:, 1:][there[:, 1:] == there[:, :-1]] = np.inf
    lengths = (heard.times[onsets[there]] - heard.times[onsets[here]]).astype(np.float32)
    expected = lengths / heard.periods[onsets[here]]
    fewest = np.where(expected < 24, np.rint(expected) - DIVISIONS // 2, 1).clip(min=1)  # More is a pause.
    counts = fewest[:, :, None] + np.arange(DIVISIONS, dtype=np.float32)
    periods = lengths[:, :, None] / counts
    bins = np.rint(tempo_bin(periods)).astype(np.intp)
    tempo = heard.tempo[onsets[here][:, :, None], bins]
    costs = costs[:, :, None] - tempo + np.log(counts) + 20 * (periods < SHORTEST)
    costs[here[:, 0], 0, costs[:, 0].argmin(axis=1)] = -np.inf  # So that there is always a path.
    costs = costs.reshape(len(here), -1)
    kept = np.argpartition(costs, KEPT, axis=1)[:, :KEPT]
    row, column = np.nonzero(np.take_along_axis(costs, kept, axis=1) < 14)
    ahead, division = np.divmod(kept[row, column], DIVISIONS)
    return onsets[row], onsets[there[row, ahead]], counts[row, ahead, division].astype(int)


def _graph(
    heard: Outputs,
    nodes: np.ndarray,
    times: np.ndarray,
    opens: np.ndarray,
    closes: np.ndarray,
    onsets: np.ndarray,
) -> Graph:
    """`onsets` holds the onset that starts each beat, or -1."""
    # The onsets of one beat say much the same, so together they count as one.
    shares = (np.diff(heard.times, append=np.inf) / heard.periods).clip(max=1)[:, None]
    phase, tempo, place = (
        (shares * (scores - scores.max(axis=1, keepdims=True)).clip(min=FLOOR))
        for scores in (heard.phase, heard.tempo, heard.place)
    )
    within = np.searchsorted(heard.times, times - 0.02)
    fits = _fits(heard.times, phase, tempo, within, times, tempo_bin(times[:, 1] - times[:, 0]))
    totals = np.cumsum(np.pad(np.column_stack([place, place.mean(axis=1)]), ((1, 0), (0, 0))), axis=0)
    silent = onsets < 0
    features = np.column_stack([heard.beat[onsets] * ~silent, np.ones(len(nodes)), silent, fits])
    places = (totals[within[:, 1]] - totals[within[:, 0]]).astype(np.float32)
    return Graph(nodes, times, opens, closes, features, heard.downbeat[onsets] * ~silent, places)


@compiled
def _fits(
    onsets: np.ndarray,
    phase: np.ndarray,
    tempo: np.ndarray,
    within: np.ndarray,
    times: np.ndarray,
    bins: np.ndarray,
) -> np.ndarray:
    """[B, 2] how well the onsets within each beat agree with the phases and the tempo that it gives them."""
    fits, phases, tempos = np.zeros((len(times), 2)), phase.shape[1], tempo.shape[1]
    for beat in range(len(times)):
        low = min(int(bins[beat]), tempos - 2)
        for onset in range(within[beat, 0], within[beat, 1]):
            at = max(phases * (onsets[onset] - times[beat, 0]) / (times[beat, 1] - times[beat, 0]), 0.0)
            before, after = phase[onset, int(at) % phases], phase[onset, (int(at) + 1) % phases]
            fits[beat, 0] += before + (at - int(at)) * (after - before)
            fits[beat, 1] += tempo[onset, low] + (bins[beat] - low) * (
                tempo[onset, low + 1] - tempo[onset, low]
            )
    return fits


@compiled
def tempo_features(change: float) -> tuple[float, float]:
    """Those of `OF_TEMPO_CHANGES`, from the log of the ratio of two beats' lengths. A pause costs no more."""
    size = min(abs(change), 1.0)
    return size, size * size


def best_path(graph: Graph, states: States, weights: np.ndarray) -> Path:
    """The path with the highest score."""
    of_beats, of_places, of_changes, of_lines = np.split(
        weights, np.cumsum([len(OF_BEATS), len(OF_PLACES), len(OF_TEMPO_CHANGES)])
    )
    scores = np.empty((len(graph.nodes), len(states.counts)))
    scores[:] = (graph.features @ of_beats)[:, None]
    for weight, feature in zip(
        of_places, graph.place_features(np.arange(len(scores))[:, None], *states), strict=True
    ):
        scores += weight * feature
    allowed, features = states.moves()
    by_stop = np.argsort(graph.nodes[:, 1], kind="stable")
    sources = np.searchsorted(graph.nodes[by_stop, 1], graph.nodes[:, :1] + [0, 1])
    moves = np.where(allowed, features @ of_lines, -np.inf)
    back = _forward(scores, graph.opens, by_stop, sources, graph.tempos, of_changes, moves)
    last = np.flatnonzero(graph.closes)
    end, state = divmod(int(scores[last].argmax()), scores.shape[1])
    steps = _backward(back.ravel(), last[end] * scores.shape[1] + state)
    return Path(steps // scores.shape[1], steps % scores.shape[1], float(scores[last[end], state]))


@compiled
def _forward(
    scores: np.ndarray,
    opens: np.ndarray,
    by_stop: np.ndarray,
    sources: np.ndarray,
    tempos: np.ndarray,
    weights: np.ndarray,
    moves: np.ndarray,
) -> np.ndarray:
    """Add to each of `scores` the best that leads to it, and return where that came from."""
    size = scores.shape[1]
    back = np.full(scores.shape, -1, np.int32)
    arriving, source = np.empty(size), np.zeros(size, np.int64)
    for beat in range(len(scores)):
        arriving[:] = -np.inf
        for earlier in by_stop[sources[beat, 0] : sources[beat, 1]]:
            change, leap = tempo_features(tempos[beat] - tempos[earlier])
            link = weights[0] * change + weights[1] * leap
            for state in range(size):
                if scores[earlier, state] + link > arriving[state]:
                    arriving[state], source[state] = scores[earlier, state] + link, earlier
        for state in range(size):
            best = 0.0 if opens[beat] else -np.inf
            for before in range(size):
                if arriving[before] + moves[before, state] > best:
                    best, back[beat, state] = (
                        arriving[before] + moves[before, state],
                        source[before] * size + before,
                    )
            scores[beat, state] += best
    return back


@compiled
def _backward(back: np.ndarray, last: int) -> np.ndarray:
    steps = [last]
    while back[steps[-1]] >= 0:
        steps.append(back[steps[-1]])
    return np.array(steps[::-1])
