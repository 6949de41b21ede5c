"""From a piece to its labels: the best path through a model's trellis, named and given a confidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from chordpath.harmony.confidence import calibrate, fit_calibration, span_beliefs
from chordpath.harmony.lattice import Lattice, Level
from chordpath.harmony.model import Model
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.pins import agrees, span_at, unmet_pins
from chordpath.harmony.spelling import label_in, spell_tonics
from chordpath.harmony.states import states_of
from chordpath.ldp import viterbi
from chordpath.music.label import Key, Label, Mark, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import cadential_six_four
from chordpath.music.piece import Piece
from chordpath.music.pitch import nearest_spelling

__all__ = ["calibrated", "label_piece", "spans_along", "unmet_pins"]

WORTH_MENTIONING = 0.02  # A runner-up's least probability.


def label_piece(
    piece: Piece,
    model: Model,
    *,
    level: Level | None = None,
    key: Key | None = None,
    pins: Sequence[Mark] = (),
) -> list[Span]:
    """The best analysis that stays in `key` and agrees with `pins`. See also `unmet_pins`."""
    lattice = model.scorer.lattice(piece, level=level, key=key, pins=pins)
    path = viterbi(lattice.trellis, model.weights).states
    given = [pin.key for pin in pins] + ([key] if key else [])
    spans = spans_along(piece, lattice, path, model.calibration, given)
    for pin in pins:
        at = span_at(spans, pin.onset)
        if pin.label and at is not None and agrees(states_of([spans[at].label]), pin)[0]:
            spans[at] = spans[at]._replace(label=pin.label, confidence=1.0, runners_up=())
    return spans


def spans_along(
    piece: Piece,
    lattice: Lattice,
    path: np.ndarray,
    calibration: tuple[float, float],
    given: Iterable[Key] = (),
) -> list[Span]:
    """A span for each run of one state on `path`, which holds a node of each frame."""
    visited = lattice.nodes[np.arange(len(path)), path]
    starts = np.flatnonzero(np.diff(visited, prepend=-1))
    bounds = np.append(lattice.bounds[starts], lattice.bounds[-1])
    ranked, belief = span_beliefs(lattice, starts, visited[starts])
    states = lattice.states[ranked]
    tonics = spell_tonics(piece, bounds[:-1], states[:, 0], given)
    tonics = nearest_spelling(states["tonic"].astype(int), tonics[:, None])
    spans = []
    for (onset, end), names, spelled, chances in zip(
        pairwise(bounds.tolist()),
        states.tolist(),
        tonics.tolist(),
        calibrate(belief, calibration).tolist(),
        strict=True,
    ):
        others = zip(names[1:], spelled[1:], chances[1:], strict=True)
        runners_up = tuple(
            (label_in(*name), chance) for *name, chance in others if chance >= WORTH_MENTIONING
        )
        spans.append(Span(onset, end - onset, label_in(names[0], spelled[0]), chances[0], runners_up))
    for index, (span, following) in enumerate(pairwise(spans)):
        if _is_cadential(span.label, following.label):
            spans[index] = span._replace(label=cadential_six_four(span.label.key, span.label.tonicized))
    return spans


def _is_cadential(label: Label, following: Label) -> bool:
    """A tonic six-four whose bass goes on to be the root of a dominant."""
    resolves = following.root == label.bass == label.root + 1 and following.quality in ("maj", "dom7")
    return resolves and label._replace(cadential=True) == cadential_six_four(label.key, label.tonicized)


def calibrated(model: Model, pieces: Iterable[LabelledPiece]) -> Model:
    """The model with confidences that match how often it is right on `pieces`."""
    raw = replace(model, calibration=(1.0, 0.0))
    columns = []
    for labelled in pieces:
        spans = label_piece(labelled.piece, raw)
        ours, theirs, length = overlaps(*times_of(spans), *times_of(labelled.spans))
        found, expected = (states_of(span.label for span in side) for side in (spans, labelled.spans))
        belief = np.array([span.confidence for span in spans])
        columns.append([belief[ours], found[ours] == expected[theirs], length])
    return replace(model, calibration=fit_calibration(*np.concatenate(columns, axis=1)))
