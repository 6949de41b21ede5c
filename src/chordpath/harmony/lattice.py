"""What a scorer makes of a piece: the trellis, and what its levels and nodes mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from chordpath.ldp import Trellis
from chordpath.music.label import Key, Mark
from chordpath.music.piece import Piece

Level = Literal["onset", "beat", "measure"]


@dataclass(frozen=True, eq=False)
class Lattice:
    bounds: np.ndarray  # [N + 1] times that divide the piece into frames
    states: np.ndarray  # [M] STATE
    nodes: np.ndarray  # [N, S] index into `states` of each node
    belief: np.ndarray  # [N, S] the scorer's own probability of each node, before decoding
    trellis: Trellis
    style: str = ""
    margin: float = 1.0  # Whatever the weights, no label is given where another is this much likelier.
    phrasing: np.ndarray | None = None  # [N, 7] the chance of each of CADENCES, and of a phrase end
    sounding: np.ndarray | None = None  # [N, 12, 2] how long each pitch class sounds, and is the bass


class Scorer(Protocol):
    """The part of a model that LDP leaves alone: it gives the features that the weights multiply."""

    @property
    def feature_names(self) -> tuple[str, ...]: ...

    def lattice(
        self,
        piece: Piece,
        *,
        level: Level | None = None,
        key: Key | None = None,
        pins: Sequence[Mark] = (),
        style: str = "",
    ) -> Lattice:
        """The trellis at `level` (or the scorer's own), without the nodes that `key` or a pin rules out."""
