"""A user's word on the analysis: one key throughout, or a label, key or chord at a moment or over a span."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from chordpath.harmony.states import states_of
from chordpath.music.label import QUALITIES, Key, Mark, Span
from chordpath.music.piece import EPSILON
from chordpath.music.pitch import pitch_class

type Placed = list[tuple[slice, Mark]]  # Each pin with its frames.
NEAR = 0.02  # Quarter notes by which a typed time, such as beat 1.33, may miss an onset.


def in_key(states: np.ndarray, key: Key) -> np.ndarray:
    return (states["tonic"] == pitch_class(key.tonic)) & (states["minor"] == key.minor)


def agrees(states: np.ndarray, pin: Mark) -> np.ndarray:
    if pin.label:
        return states == states_of([pin.label])
    fits = in_key(states, pin.key) if pin.key else np.ones(states.shape, bool)
    if pin.chord:
        root, quality, bass, _ = pin.chord
        fits &= (states["root"] == pitch_class(root)) & (states["bass"] == pitch_class(bass))
        fits &= states["quality"] == QUALITIES.index(quality)
    return fits


def with_edges(bounds: np.ndarray, pins: Sequence[Mark]) -> np.ndarray:
    """The bounds of frames, and also where a pin starts or ends inside one."""
    edges = [time for pin in pins if pin.key or pin.chord for time in (pin.onset, pin.end or pin.onset)]
    if not edges:
        return bounds
    inner = np.unique([time for time in edges if bounds[0] < time < bounds[-1]])
    after = np.searchsorted(bounds, inner)
    is_new = np.minimum(bounds[after] - inner, inner - bounds[after - 1]) > NEAR
    return np.union1d(bounds, inner[is_new & (np.diff(inner, prepend=-1) > NEAR)])


def placed_pins(bounds: np.ndarray, pins: Sequence[Mark]) -> Placed:
    """The pins that lie in the piece and bear on its labels. Those that say most come first, and prevail."""
    if not pins:
        return []
    pins = sorted((p for p in pins if p.key or p.chord), key=lambda pin: (not pin.label, not pin.chord))
    firsts = np.searchsorted(bounds, [pin.onset + NEAR for pin in pins]) - 1
    stops = np.searchsorted(bounds, [(pin.end or 0) - NEAR for pin in pins]).clip(firsts + 1, len(bounds) - 1)
    frames = map(slice, firsts.tolist(), stops.tolist(), strict=True)
    return [(at, pin) for at, pin in zip(frames, pins, strict=True) if 0 <= at.start < len(bounds) - 1]


def ruled_out(
    bounds: np.ndarray, states: np.ndarray, nodes: np.ndarray, key: Key | None, pins: Sequence[Mark]
) -> np.ndarray:
    """[N, S] the nodes that disagree. A pin is passed over in a frame that it would leave no node."""
    excluded = ~in_key(states, key)[nodes] if key else np.zeros(nodes.shape, bool)
    for frames, pin in placed_pins(bounds, pins):
        narrowed = excluded[frames] | ~agrees(states[nodes[frames]], pin)
        excluded[frames] = np.where(narrowed.all(axis=1, keepdims=True), excluded[frames], narrowed)
    return excluded


def span_at(spans: Sequence[Span], time: float) -> int | None:
    index = bisect_right(spans, time + EPSILON, key=lambda span: span.onset) - 1
    return index if index >= 0 and time + EPSILON < spans[index].end else None


def spans_under(spans: Sequence[Span], pin: Mark) -> range:
    """The indices of the spans that a pin covers."""
    first = span_at(spans, pin.onset + NEAR - EPSILON)
    if first is None:
        return range(0)
    return range(first, max(bisect_right(spans, (pin.end or 0) - NEAR, key=lambda s: s.onset), first + 1))


def unmet_pins(spans: Sequence[Span], pins: Sequence[Mark]) -> list[Mark]:
    """The pins that an analysis does not agree with."""
    states = states_of(span.label for span in spans) if pins else np.zeros(0)

    def is_met(pin: Mark) -> bool:
        under = spans_under(spans, pin)
        has_cadence = bool(under) and pin.cadence in (None, spans[under[0]].cadence)
        return has_cadence and bool(agrees(states[under.start : under.stop], pin).all())

    return [pin for pin in pins if not is_met(pin)]
