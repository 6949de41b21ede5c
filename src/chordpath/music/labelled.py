"""A piece with its reference analysis."""

from collections.abc import Iterable
from dataclasses import dataclass

from chordpath.music.label import Span
from chordpath.music.piece import EPSILON, Piece


@dataclass(frozen=True, eq=False)
class LabelledPiece:
    name: str  # Unique in its corpus; may hold slashes.
    piece: Piece
    spans: list[Span]  # In order, without overlaps. Unlabelled time is a gap.
    collection: str = ""  # A composer or a set of works.
    split: str = ""  # "training", "validation" or "test" where the corpus itself says.


def merged(spans: Iterable[Span]) -> list[Span]:
    """Spans in order, without the empty ones, and with equal labels that touch joined."""
    joined: list[Span] = []
    for span in spans:
        if span.duration < EPSILON:
            continue
        if joined and joined[-1].label == span.label and span.onset - joined[-1].end < EPSILON:
            joined[-1] = joined[-1]._replace(duration=span.end - joined[-1].onset)
        else:
            joined.append(span)
    return joined
