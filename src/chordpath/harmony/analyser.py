"""From a piece to its labels: the best path through a model's trellis, named and given a confidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.cadences import with_cadences
from chordpath.harmony.confidence import calibrate, fit_calibration, span_beliefs
from chordpath.harmony.frames import run_starts
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.lattice import Lattice, Level
from chordpath.harmony.model import Model
from chordpath.harmony.overlap import overlaps, times_of
from chordpath.harmony.pins import agrees, placed_pins, spans_under, unmet_pins
from chordpath.harmony.spelling import label_in, label_near, spell_tonics
from chordpath.harmony.states import completed, states_of
from chordpath.harmony.voicing import accompanied, with_added_tones
from chordpath.ldp import viterbi
from chordpath.music.label import Key, Label, Mark, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import cadential_six_four
from chordpath.music.piece import EPSILON, Piece

__all__ = ["calibration_of", "label_piece", "spans_along", "style_of", "unmet_pins"]

WORTH_MENTIONING = 0.02  # A runner-up's least probability.


def label_piece(
    piece: Piece,
    model: Model,
    *,
    level: Level | None = None,
    key: Key | None = None,
    pins: Sequence[Mark] = (),
    style: str | None = None,
) -> list[Span]:
    """The best analysis of a piece that stays in `key` and agrees with `pins`.

    Parameters
    ----------
    piece
        Each of its movements is analysed apart. Its own chord symbols count only if they are given as pins.
    level
        The finest step at which the chord may change, if not the model's own.
    pins
        Labels, keys, chords and cadences to agree with. `unmet_pins` finds those that could not be met.
    style
        One of `model.styles`, if not the one that `style_of` gives.

    Examples
    --------
    >>> spans = label_piece(read_piece("song.mid"), Model.load("full"), style="pop")  # doctest: +SKIP
    """
    if style and style not in model.styles:
        choices = f"choose from {', '.join(model.styles)}" if model.styles else "this model has none"
        raise InputError(f"{style!r} is not a style: {choices}")
    spans: list[Span] = []
    for start, stop, movement in _movements(_accompanied(piece, tuple(pins))):
        own = [
            pin._replace(onset=max(pin.onset - start, 0), end=pin.end and pin.end - start)
            for pin in pins
            if pin.onset < stop - EPSILON and max(pin.onset, (pin.end or 0) - 2 * EPSILON) > start - EPSILON
        ]
        lattice = model.scorer.lattice(movement, level=level, key=key, pins=own, style=style or "")
        style, (weights, calibration) = lattice.style, model.tuning(lattice.style)
        found = spans_along(
            movement, lattice, viterbi(lattice.trellis, weights).states, calibration, key, own
        )
        found = _as_pinned(with_cadences(with_added_tones(found, lattice), lattice), own)
        spans += [span._replace(onset=span.onset + start) for span in found] if start else found
    return spans


def style_of(piece: Piece, model: Model, pins: Sequence[Mark] = ()) -> str:
    """The style that `label_piece` chooses, from the first movement. Empty for a model without styles."""
    if not isinstance(model.scorer, NetworkScorer):
        return ""
    return model.scorer.style_of(_movements(_accompanied(piece, tuple(pins)))[0][2])


# The scorer remembers a piece by its identity, so these two give the same object again.
_accompanied = lru_cache(1)(accompanied)


@lru_cache(1)
def _movements(piece: Piece) -> list[tuple[float, float, Piece]]:
    """Each movement that has notes: its start and end in the piece, and itself from time zero."""
    if len(piece.movements) < 2:
        return [(0.0, np.inf, piece)]
    edges, movements = [*piece.measures["onset"][list(piece.movements)].tolist(), np.inf], []
    for start, stop in pairwise(edges):
        notes, measures = (
            rows[(rows["onset"] > start - EPSILON) & (rows["onset"] < stop - EPSILON)]
            for rows in (piece.notes, piece.measures)
        )
        if notes["duration"].any():
            tempos = piece.tempos.copy()
            notes["duration"] = np.minimum(notes["duration"], stop - notes["onset"])
            for rows in notes, measures, tempos:
                rows["onset"] -= start
            movements.append(
                (start, stop, replace(piece, notes=notes, measures=measures, tempos=tempos, movements=(0,)))
            )
    return movements


def spans_along(
    piece: Piece,
    lattice: Lattice,
    path: np.ndarray,
    calibration: tuple[float, float],
    key: Key | None = None,
    pins: Sequence[Mark] = (),
) -> list[Span]:
    """A span for each run of one state on `path`, which holds a node of each frame."""
    visited = lattice.nodes[np.arange(len(path)), path]
    is_pinned, added = np.zeros(len(path), bool), np.zeros(len(path), int)
    for frames, pin in placed_pins(lattice.bounds, pins):
        is_pinned[frames], added[frames] = True, hash(pin.chord.added) if pin.chord and pin.chord.added else 0
    while True:
        starts = run_starts(visited ^ added)  # Pins that add other tones part a run.
        ranked, belief = span_beliefs(lattice, starts, visited[starts])
        chances = calibrate(belief, calibration)
        # Each change raises the path's total belief, so this ends.
        is_beaten = (chances[:, 1] > chances[:, 0] + lattice.margin) & (belief[:, 1] > belief[:, 0] + 0.01)
        if not (is_beaten := is_beaten & ~np.logical_or.reduceat(is_pinned, starts)).any():
            break
        visited = np.repeat(
            np.where(is_beaten, ranked[:, 1], ranked[:, 0]), np.diff(starts, append=len(path))
        )
    bounds, states = np.append(lattice.bounds[starts], lattice.bounds[-1]), lattice.states[ranked]
    given = [each for each in (*(pin.key for pin in pins), key) if each]
    tonics = spell_tonics(piece, bounds[:-1], states[:, 0], given)
    spans = []
    for (onset, end), (state, *others), tonic, (chance, *odds) in zip(
        pairwise(bounds.tolist()), states.tolist(), tonics, chances.tolist(), strict=True
    ):
        runners_up = [
            (label_near(other, tonic), odd)
            for other, odd in zip(others, odds, strict=True)
            if odd >= WORTH_MENTIONING
        ]
        spans.append(Span(onset, end - onset, label_in(state, tonic), chance, tuple(runners_up)))
    for index, (span, following) in enumerate(pairwise(spans)):
        if _is_cadential(span.label, following.label):
            spans[index] = span._replace(label=cadential_six_four(span.label.key, span.label.tonicized))
    return spans


def _is_cadential(label: Label, following: Label) -> bool:
    """A tonic six-four whose bass goes on to be the root of a dominant, which another key may respell."""
    resolves = (following.root - label.bass) % 12 == 0 and following.quality in ("maj", "dom7")
    return resolves and label._replace(cadential=True) == cadential_six_four(label.key, label.tonicized)


def _as_pinned(spans: list[Span], pins: Sequence[Mark]) -> list[Span]:
    """The spans that meet a pin take its spelling, its added tones and its cadence."""
    states = states_of(span.label for span in spans) if pins else np.zeros(0)
    for pin in sorted(pins, key=lambda pin: bool(pin.label)):
        under = spans_under(spans, pin)
        if under and pin.cadence is not None:
            spans[under[0]] = spans[under[0]]._replace(cadence=pin.cadence, cadence_confidence=1.0)
        for at in under if pin.label or pin.chord else ():
            span = spans[at]._replace(added=pin.chord.added if pin.chord else ())
            if not agrees(states[at : at + 1], pin)[0]:
                continue
            if pin.label:
                span = span._replace(label=pin.label, confidence=1.0, runners_up=())
            elif pin.chord and abs(pin.chord.root - span.label.key.signature - 1) <= 7:
                span = span._replace(label=span.label._replace(root=pin.chord.root, bass=pin.chord.bass))
            spans[at] = span
    return spans


def calibration_of(
    pieces: Sequence[LabelledPiece], lattices: Iterable[Lattice], weights: np.ndarray
) -> tuple[float, float]:
    """The curve that makes confidences match how often `weights` are right on these pieces' lattices."""
    columns = []
    for labelled, lattice in zip(pieces, lattices, strict=True):
        spans = spans_along(labelled.piece, lattice, viterbi(lattice.trellis, weights).states, (1.0, 0.0))
        ours, theirs, length = overlaps(*times_of(spans), *times_of(labelled.spans))
        found, expected = (states_of(span.label for span in side) for side in (spans, labelled.spans))
        given = np.array([span.given for span in labelled.spans])[theirs]
        belief = np.array([span.confidence for span in spans])
        columns.append([belief[ours], found[ours] == completed(expected[theirs], given, found[ours]), length])
    return fit_calibration(*np.concatenate(columns, axis=1))
