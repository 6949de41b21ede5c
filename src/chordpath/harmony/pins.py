"""A user's word on the analysis: one key throughout, or a label or key at a moment."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from chordpath.harmony.states import states_of
from chordpath.music.label import Key, Mark, Span
from chordpath.music.piece import EPSILON
from chordpath.music.pitch import pitch_class


def in_key(states: np.ndarray, key: Key) -> np.ndarray:
    return (states["tonic"] == pitch_class(key.tonic)) & (states["minor"] == key.minor)


def agrees(states: np.ndarray, pin: Mark) -> np.ndarray:
    return states == states_of([pin.label]) if pin.label else in_key(states, pin.key)


def pinned_frames(bounds: np.ndarray, pins: Sequence[Mark]) -> list[tuple[int, Mark]]:
    """Each pin that lies in the piece, with the frame that holds it."""
    frames = np.searchsorted(bounds, [pin.onset + EPSILON for pin in pins]) - 1
    return [
        (int(frame), pin) for frame, pin in zip(frames, pins, strict=True) if 0 <= frame < len(bounds) - 1
    ]


def ruled_out(
    bounds: np.ndarray, states: np.ndarray, nodes: np.ndarray, key: Key | None, pins: Sequence[Mark]
) -> np.ndarray:
    """[N, S] the nodes that disagree. A pin that would leave its frame no node is passed over."""
    excluded = ~in_key(states, key)[nodes] if key else np.zeros(nodes.shape, bool)
    for frame, pin in pinned_frames(bounds, pins):
        narrowed = excluded[frame] | ~agrees(states[nodes[frame]], pin)
        if not narrowed.all():
            excluded[frame] = narrowed
    return excluded


def span_at(spans: Sequence[Span], time: float) -> int | None:
    index = bisect_right(spans, time + EPSILON, key=lambda span: span.onset) - 1
    return index if index >= 0 and time + EPSILON < spans[index].end else None


def unmet_pins(spans: Sequence[Span], pins: Sequence[Mark]) -> list[Mark]:
    """The pins that an analysis does not agree with."""
    places = ((pin, span_at(spans, pin.onset)) for pin in pins)
    return [pin for pin, at in places if at is None or not agrees(states_of([spans[at].label]), pin)[0]]
