"""How much each moment of a piece sounds like the start of a bar: a logistic regression on simple cues."""

from collections.abc import Iterable

import numpy as np

from chordpath.music.piece import EPSILON, Piece

STEP = 0.25  # Bar lines are sought on a grid of sixteenths.
# From `fit_weights` on the training scores of the AugmentedNet split, in the order of `_cues`.
WEIGHTS = np.array(
    [
        *(-5.64, 1.82, 0.89),
        *(0.14, -1.22, -0.07, 0.21, -0.05, 0.1, 1.09, -0.14, 0.01, 0.55, -0.43, 0.43, 0.43, 0.33, 0.31),
        *(0.07, 0.73, -0.34, 1.46, 0.21, -0.19, -0.97, -0.57, 0.18, -1.29, 0.1, -1.37, -1.1, -1.38, -0.36),
    ]
)


def accents(notes: np.ndarray) -> np.ndarray:
    """The log odds that a bar starts at each multiple of `STEP`, up to the last onset."""
    return _cues(notes)[: int(notes["onset"].max() / STEP) + 1] @ WEIGHTS


def fit_weights(pieces: Iterable[Piece]) -> np.ndarray:
    """`WEIGHTS` for pieces whose bars are known, by Newton's method."""
    tables, truths = [], []
    for piece in pieces:
        tables.append(_cues(piece.notes))
        downbeats = piece.measures["onset"][piece.measures["offset"] == 0]
        truths.append(np.isin(np.arange(len(tables[-1])), np.rint(downbeats / STEP)))
    cues, truth = np.concatenate(tables), np.concatenate(truths)
    weights = np.zeros(cues.shape[1])
    for _ in range(10):
        chance = 1 / (1 + np.exp(-cues @ weights))
        curvature = cues.T * (chance * (1 - chance)) @ cues + np.eye(len(weights))
        weights += np.linalg.solve(curvature, cues.T @ (truth - chance) - weights)
    return weights


def _cues(notes: np.ndarray) -> np.ndarray:
    """[points, cues]. Where no note starts, only the first, a constant, counts."""
    notes = notes[notes["duration"] > 0]
    first = np.floor(notes["onset"] / STEP + EPSILON).astype(int)
    stop = np.maximum(np.ceil((notes["onset"] + notes["duration"]) / STEP - EPSILON).astype(int), first + 1)
    size = stop.max()
    on_grid = notes["onset"] - first * STEP < EPSILON
    points, point = np.unique(first[on_grid], return_inverse=True)
    struck = notes[on_grid]

    edges = np.zeros((size + 1, 12))
    np.add.at(edges, (first, notes["pitch"] % 12), 1)
    np.add.at(edges, (stop, notes["pitch"] % 12), -1)
    sounding = edges.cumsum(axis=0)[:-1]
    count = np.bincount(point)
    held = sounding[points].sum(axis=1) - np.bincount(first, minlength=size)[points]
    lowest, longest, bass_length = np.full(len(points), 127.0), np.zeros(len(points)), np.zeros(len(points))
    np.minimum.at(lowest, point, struck["pitch"].astype(float))
    np.maximum.at(longest, point, struck["duration"])
    np.maximum.at(bass_length, point, struck["duration"] * (struck["pitch"] == lowest[point]))
    gaps = np.log(np.diff(points, prepend=points[:1] - 4, append=size).clip(max=16))
    local = np.column_stack(
        [
            np.log(count),
            np.log1p(held),
            lowest / 12,
            np.log(longest.clip(STEP, 4)),
            np.log(bass_length.clip(STEP, 4)),
            gaps[:-1],
            gaps[1:],
            *(cue for width in (2, 4, 8, 12) for cue in _harmonic_change(sounding, points, width)),
        ]
    )
    cues = np.zeros((size, 3 + 2 * local.shape[1]))
    cues[:, 0] = 1
    cues[points, 1] = 1
    cues[points[-1:], 2] = 1
    cues[points, 3:] = np.hstack([local, local - _mean_nearby(local, points)])
    return cues


def _harmonic_change(sounding: np.ndarray, points: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """How alike the pitch classes before and after each point are, and how few come after it."""
    totals = np.pad(sounding.cumsum(axis=0), ((1, 0), (0, 0)))
    before = np.sqrt(totals[points] - totals[(points - width).clip(min=0)])
    after = np.sqrt(totals[(points + width).clip(max=len(sounding))] - totals[points])
    before_size, after_size = np.linalg.norm(before, axis=1), np.linalg.norm(after, axis=1)
    likeness = np.where(
        before_size > 0, (before * after).sum(axis=1) / (before_size * after_size + EPSILON), 0.6
    )
    return likeness, after.sum(axis=1) / after_size


def _mean_nearby(values: np.ndarray, points: np.ndarray, reach: int = 12) -> np.ndarray:
    totals = np.pad(values.cumsum(axis=0), ((1, 0), (0, 0)))
    left, right = (
        np.searchsorted(points, points - reach),
        np.searchsorted(points, points + reach, side="right"),
    )
    return (totals[right] - totals[left]) / (right - left)[:, None]
