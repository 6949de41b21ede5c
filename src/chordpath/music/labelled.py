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
    style: str = ""  # What a network that is fitted to the piece learns to call it.
    weight: float = 1.0  # How much it counts in training.
    favoured: bool = False  # Whether that network follows this piece's annotators where it is in doubt.


def merged(spans: Iterable[Span]) -> list[Span]:
    """Spans in order, without the empty ones, and with equal labels that touch joined.

    A cadence or a phrase end keeps its span apart from the one before, since it arrives at that onset.
    """
    joined: list[Span] = []
    for span in spans:
        if span.duration < EPSILON:
            continue
        last = joined[-1] if joined and not span.cadence and not span.phrase_end else None
        same = last and (last.label, last.added, last.given) == (span.label, span.added, span.given)
        if same and span.onset - joined[-1].end < EPSILON:
            joined[-1] = joined[-1]._replace(duration=span.end - joined[-1].onset)
        else:
            joined.append(span)
    return joined
