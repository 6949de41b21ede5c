"""A piece with its reference analysis."""

from dataclasses import dataclass

from chordpath.music.label import Span
from chordpath.music.piece import Piece


@dataclass(frozen=True, eq=False)
class LabelledPiece:
    name: str  # Unique in its corpus; may hold slashes.
    piece: Piece
    spans: list[Span]  # In order, without overlaps. Unlabelled time is a gap.
    collection: str = ""  # A composer or a set of works.
    split: str = ""  # "training", "validation" or "test" where the corpus itself says.
