"""Getting states for EM to work on, and getting rid of those that it did not need."""

from dataclasses import replace

import numpy as np

from chordpath.oom.algebra import word_functionals
from chordpath.oom.em import Expectation, Fit
from chordpath.oom.filtering import run
from chordpath.oom.model import OOM
from chordpath.oom.symbols import START, Coded

SAMPLE = 20_000
MANY_STATES = 72


def clustered(model: OOM, coded: Coded, dim: int, random: np.random.Generator) -> Fit:
    """Cluster what `model` predicts along a sample, and count the moves between the `dim` clusters."""
    codes, symbols = coded.excerpt(SAMPLE).codes, len(model.symbols)
    states = run(model.tables, codes, model.initial, trace=True).states
    words = word_functionals(model, int(np.clip(np.log(800) / np.log(max(symbols, 2)), 1, 6)))
    words = words / np.sqrt(np.abs(words @ model.initial) + 1e-3)[:, None]
    points = (states - model.initial) @ np.linalg.qr(words).R.T
    # Outliers get no cluster of their own.
    points /= np.einsum("ti,ti->t", points, points)[:, None] ** 0.25 + 1e-9
    labels = _nearest(points, _centres(points[:: len(points) // 2500 + 1], dim, random))
    counts, known = np.zeros((symbols, dim, dim)), np.flatnonzero(codes[1:] >= 0)
    np.add.at(counts, (codes[known + 1], labels[known], labels[known + 1]), 1)
    # EM cannot revive a move that has no count, nor part two states that are alike.
    noise = random.uniform(0, 0.2 / dim / len(codes), counts.shape)
    counts += np.outer(counts.sum(axis=(1, 2)) + 1, counts.sum(axis=(0, 2)) + 1)[:, :, None] * noise
    starts = np.bincount(labels[codes == START], minlength=dim) * 1.0
    return Fit(counts * len(coded.codes) / len(codes), starts)


def reduced(fit: Fit, coded: Coded, dim: int) -> Fit:
    """Drop states one by one, each time the one that a mixture of the others stands in for best."""
    shares, counts, starts = fit.shares, fit.counts, fit.starts
    futures = Expectation(len(counts), fit.dim).futures(fit.moves(), fit.initial, coded.excerpt(SAMPLE).codes)
    futures /= np.sqrt(futures**2 @ shares)[:, None]
    likeness = futures.T @ futures / len(futures) + 1e-6 * np.eye(fit.dim)
    kept, heirs, misfits = np.arange(fit.dim), np.eye(fit.dim), np.zeros(fit.dim)
    while len(kept) > dim:
        state, mixture = _most_dispensable(likeness[np.ix_(kept, kept)], shares @ heirs, misfits)
        kept, misfits = np.delete(kept, state), np.delete(misfits, state)
        heirs = np.delete(heirs, state, axis=1) + np.outer(heirs[:, state], mixture)
    # The heirs keep their own moves, and take over the visits.
    counts = counts[:, kept] @ heirs * (shares @ heirs / shares[kept])[:, None]
    return replace(fit, counts=counts, starts=starts @ heirs)


def _most_dispensable(
    likeness: np.ndarray, shares: np.ndarray, misfits: np.ndarray
) -> tuple[int, np.ndarray]:
    """`misfits` notes how far each state tried is from any mixture, which can only grow as others go."""
    from scipy.optimize import nnls

    vectors, inverse = np.linalg.cholesky(likeness).T, np.linalg.inv(likeness)
    # No state costs less than it would if a mixture could have negative parts.
    bounds = shares * np.maximum(1 / np.diag(inverse), misfits)
    least, best = np.inf, (0, shares)
    for state in np.argsort(bounds):
        if bounds[state] > least:
            break
        others, mixture = np.delete(np.arange(len(shares)), state), np.zeros(len(shares))
        if len(others) > MANY_STATES:  # Try those most alike, or that weigh most if parts may be negative.
            keys = -likeness[state] / np.diag(likeness) ** 0.5, inverse[state]
            others = others[np.union1d(*(np.argsort(key[others])[:12] for key in keys))]
        mixture[others], distance = nnls(vectors[:, others], vectors[:, state], maxiter=50 * len(shares))
        misfits[state] = distance**2 * (1 - 1e-6)
        if shares[state] * distance**2 < least:
            mixture = np.delete(mixture, state) + 1e-9
            least, best = shares[state] * distance**2, (state, mixture / mixture.sum())
    return best


def _centres(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """k-means, seeded by squared distance."""
    centres, distances = np.empty((count, points.shape[1])), np.full(len(points), 1e9)
    squares = np.einsum("ti,ti->t", points, points)
    for centre in centres:
        running = distances.cumsum()
        centre[:] = points[running.searchsorted(random.random() * running[-1])]
        distances = np.minimum(distances, squares - 2 * points @ centre + centre @ centre).clip(1e-12)
    for _ in range(6):
        members = np.eye(count)[_nearest(points, centres)]
        centres = (members.T @ points + 1e-9 * centres) / (members.sum(axis=0)[:, None] + 1e-9)
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
