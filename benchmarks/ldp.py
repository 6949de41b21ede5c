"""The line search, Viterbi and several dimensions, on the paper's model and on random trellises."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from benchmarks import data
from benchmarks.figures import Figure, cpu_seconds
from benchmarks.ldp_peers import repeated_viterbi, textbook
from chordpath import corpora
from chordpath.harmony.lattice import Level
from chordpath.harmony.model import Model
from chordpath.harmony.paper import PaperScorer
from chordpath.harmony.paper.features import Features, extract
from chordpath.harmony.paper.training import examples_of
from chordpath.ldp import Example, Trellis, line_search, region_search, viterbi

BOUNDS = (-4.0, 4.0)


def run() -> Iterator[Figure]:
    theta = Model.load("paper").weights
    (quartet,) = pieces("dilemmadata", "dilemmadata", "AN/test/abc-op59-no1-1")
    yield from _line_search(examples_of(PaperScorer(), [quartet])[0], theta)
    yield from _scaling(quartet, theta)
    yield from _viterbi()
    yield from _several_dimensions(theta)


def pieces(layout: str, folder: str, prefix: str = "", level: Level = "beat") -> Iterator[Features]:
    entries = corpora.find(layout, data.folder(f"corpora/{folder}"))
    return (extract(corpora.load(entry), level) for entry in entries if entry.name.startswith(prefix))


def _timed(work: Callable[[], object], repeats: int = 1) -> tuple[float, object]:
    results = []
    return cpu_seconds(lambda: results.append(work()), repeats), results[-1]


def _line_search(example: Example, theta: np.ndarray) -> Iterator[Figure]:
    """Along each weight in turn. The textbook algorithm is so slow that it runs along the first only."""
    trellis, levels = example.trellis, np.arange(example.trellis.levels)
    loss, kinds = example.node_loss.reshape(len(levels), -1), _kinds(trellis)
    ours, repeated, differences = [], [], 0
    for direction in np.eye(len(theta)):
        nodes = np.stack([trellis.nodes.scores(theta), trellis.nodes.slopes(direction), loss.ravel()], axis=1)
        arcs = np.stack([trellis.arcs.scores(theta), trellis.arcs.slopes(direction)], axis=1)
        nodes, arcs = nodes.reshape(*loss.shape, 3), np.pad(arcs, ((0, 0), (0, 1)))[kinds]

        def line_at(t: float, nodes=nodes, arcs=arcs, direction=direction) -> tuple[float, float, float]:
            states = viterbi(trellis, theta + t * direction).states
            return tuple(nodes[levels, states].sum(axis=0) + arcs[states[:-1], states[1:]].sum(axis=0))

        seconds, envelope = _timed(partial(line_search, trellis, theta, direction, loss, bounds=BOUNDS), 3)
        ours.append(seconds)
        line_at(0.0)
        seconds, found = _timed(partial(repeated_viterbi, line_at, *BOUNDS))
        repeated.append(seconds)
        differences += _differs(envelope, *found)
        if len(ours) == 1:
            textbook(nodes[:2], arcs, *BOUNDS)
            seconds, found = _timed(partial(textbook, nodes, arcs, *BOUNDS))
            differences += _differs(envelope, *found)
            beside = (
                f"{ours[0]:.3f} s, textbook {seconds:.1f} s; {len(levels)} beats, {len(found[0])} breakpoints"
            )
            yield Figure(
                "Line search, times as fast as the textbook's", seconds / ours[0], 200, beside=beside
            )

    ratios = np.divide(repeated, ours)
    beside = f"{sum(ours):.2f} s, repeated {sum(repeated):.1f} s; by weight, {ratios.round().astype(int)}"
    yield Figure(
        "Line search, times as fast as repeated Viterbi", sum(repeated) / sum(ours), 20, beside=beside
    )
    yield Figure("Of those 13 peers' searches, breakpoints or losses differ in", differences, at_most=0)


def _kinds(trellis: Trellis) -> np.ndarray:
    """[source, target] the row of each arc."""
    return trellis.wiring.kind.reshape(trellis.states, -1).T


def _differs(envelope, breakpoints: np.ndarray, losses: np.ndarray) -> bool:
    if len(losses) != len(envelope.losses):
        return True
    return not np.allclose(envelope.breakpoints, breakpoints, 0, 1e-7) or not np.allclose(
        envelope.losses, losses, 1e-9
    )


def _scaling(piece: Features, theta: np.ndarray) -> Iterator[Figure]:
    """The long trellis is the short one ten times over, with noise so that no breakpoints coincide."""
    random = np.random.default_rng(0)
    paper = PaperScorer().lattice(piece.piece).trellis
    notes = paper.nodes.features.T.reshape(paper.levels, -1, len(theta))
    motions, keys = paper.arcs.features.T[_kinds(paper)], np.arange(paper.states) // 7
    arcs = random.normal(size=(32, 32, len(theta)))

    def factored(times: int) -> Trellis:
        gains = random.uniform(0.9, 1.1, (times * len(notes), 1, len(theta))).astype(np.float32)
        return Trellis.factored(np.tile(notes, (times, 1, 1)) * gains, keys, motions, motions[0, -1])

    def dense(times: int) -> Trellis:
        return Trellis.dense(random.normal(size=(times * len(notes), *arcs.shape[1:])), arcs)

    for build in (dense, factored):
        seconds, megabytes = [], []
        for trellis in (build(1), build(10)):
            loss = random.integers(9, size=(trellis.levels, trellis.states), dtype=np.uint8)
            search = partial(line_search, trellis, theta, np.eye(len(theta))[0], loss, bounds=BOUNDS)
            seconds.append(cpu_seconds(search, 3))
            tracemalloc.start()
            search()
            megabytes.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        for name, (short, long), unit in (("time", seconds, "s"), ("memory", megabytes, "MB")):
            beside = f"{short:.3g} and {long:.3g} {unit}; {trellis.states} states"
            yield Figure(
                f"Ten times the length, {build.__name__}: {name}", long / short, at_most=13, beside=beside
            )


def _viterbi() -> Iterator[Figure]:
    """On a random hidden Markov model. The peers get ready-made scores, and skip their input checks."""
    from hmmlearn import _hmmc
    from librosa.sequence import _viterbi as librosa_viterbi

    random = np.random.default_rng(0)
    for levels, states in ((1430, 168), (10_000, 24), (100_000, 4), (300, 1000)):
        emissions, moves = np.log(random.random((levels, states))), random.dirichlet(np.ones(states), states)
        start, log_moves = np.full(states, 1 / states), np.log(moves)
        trellis = Trellis.dense(emissions[..., None], log_moves[..., None])
        ours, path = _timed(partial(viterbi, trellis, [1.0]), 7)
        unpruned = partial(librosa_viterbi, emissions, log_moves, np.log(start), log_trans_threshold=-np.inf)
        librosa, (first, _) = _timed(unpruned, 3)
        hmmlearn, (_, second) = _timed(partial(_hmmc.viterbi, start, moves, emissions), 3)
        assert path.states.tolist() == first.tolist() == second.tolist()
        beside = f"{ours * 1e3:.1f} ms, librosa {librosa * 1e3:.1f} ms, hmmlearn {hmmlearn * 1e3:.1f} ms"
        name = f"Viterbi on {levels:,} x {states:,}, times as fast as the faster peer"
        yield Figure(name, min(librosa, hmmlearn) / ours, 2 if states >= 168 else 1.5, beside=beside)


def _several_dimensions(theta: np.ndarray) -> Iterator[Figure]:
    random, wrong, total = np.random.default_rng(0), 0, 0
    paths = np.array(list(product(range(3), repeat=4)))
    for d, _ in product((2, 3), range(10)):
        nodes, arcs = random.normal(size=(4, 3, d + 1)), random.normal(size=(3, 3, d + 1))
        planes = nodes[np.arange(4), paths].sum(axis=1) + arcs[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        expected = [
            path for path, plane in zip(paths.tolist(), planes, strict=True) if _margin(planes - plane) > 0
        ]
        total += len(expected)
        for method in ("vertices", "levels"):
            found = region_search(
                Trellis.dense(nodes, arcs), np.eye(d + 1)[0], np.eye(d + 1)[1:], bounds=BOUNDS, method=method
            )
            wrong += sorted(found.paths.tolist()) != expected
    beside = f"20 trellises, both methods, {total} survivors"
    yield Figure(
        "Searches in two and three dimensions that differ from brute force", wrong, at_most=0, beside=beside
    )

    mazurka = next(pieces("dcml", "dcml-chopin-mazurkas", level="measure"))
    trellis = PaperScorer().lattice(mazurka.piece).trellis
    directions = np.eye(len(theta))[[0, PaperScorer().feature_names.index("modulation")]]
    searches = {}
    for method, reach in (("vertices", 4), ("vertices", 0.5), ("levels", 0.5)):
        search = partial(region_search, trellis, theta, directions, bounds=(-reach, reach), method=method)
        seconds, found = _timed(search)
        searches[method] = set(map(bytes, found.paths))
        beside = f"{trellis.levels} measures, 168 labels, {len(found.paths):,} surviving paths"
        yield Figure(f"Seconds for two weights ±{reach} on a mazurka, by {method}", seconds, beside=beside)
    differing = searches["vertices"] ^ searches["levels"]
    yield Figure("Paths of that mazurka that only one method finds", len(differing), at_most=0)


def _margin(ahead: np.ndarray) -> float:
    """By a linear program: the most that a path can lead by, given how far each other path is ahead of it."""
    from scipy.optimize import linprog

    ahead, d = ahead[ahead.any(axis=1)], ahead.shape[1] - 1
    rows = np.column_stack([ahead[:, 1:], np.ones(len(ahead))])
    return -linprog([0] * d + [-1], rows, -ahead[:, 0], bounds=[BOUNDS] * d + [(None, None)]).fun
