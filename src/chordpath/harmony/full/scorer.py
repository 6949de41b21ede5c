"""The fitted network as a `Scorer`, run by onnxruntime."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.frames import frame_bounds, run_starts
from chordpath.harmony.full import candidates, steering
from chordpath.harmony.full.candidates import Candidates
from chordpath.harmony.full.features import (
    ARC_FEATURES,
    FEATURES,
    LIKELIHOOD,
    NODE_FEATURES,
    passages,
    trellis_of,
)
from chordpath.harmony.full.inputs import BASS, SOUNDING, Inputs, inputs_of
from chordpath.harmony.full.vocabulary import KEYS, Vocabulary
from chordpath.harmony.lattice import Lattice, Level
from chordpath.harmony.pins import placed_pins, ruled_out, with_edges
from chordpath.kernels import onnx_session
from chordpath.music.label import QUALITIES, Key, Mark
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import EPSILON, Piece
from chordpath.music.signatures import is_among, packed, signature, unpacked

# A long piece is heard in stretches, each with some context on both sides, so that memory stays flat.
STRETCH = 2048
CONTEXT = 96
MULTIPLE = 4  # The network takes frames in fours.
REMEMBERED = 32  # Stretches, so that a new pin runs the network only where it makes a claim.
MARGIN = 0.3
WITHOUT_DRUMS = ("classical", "chorale")


@lru_cache(1)
def _at_onsets(piece: Piece) -> tuple[np.ndarray, Inputs]:
    """The frames between onsets and their inputs. Choosing the style and each decoding need the same."""
    bounds = frame_bounds(piece, "onset")
    return bounds, inputs_of(piece, bounds)


@dataclass(frozen=True, eq=False)
class NetworkScorer:
    onnx: bytes
    vocabulary: Vocabulary
    fitted_on: dict[str, np.ndarray]  # The signature of each piece, by name.
    styles: tuple[str, ...] = ()
    shape: dict[str, Any] = field(default_factory=dict)  # The network's sizes, to train it further.
    feature_names: tuple[str, ...] = FEATURES
    margin: float = MARGIN  # See `Lattice`.
    _remembered: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def likelihood_weights(self) -> np.ndarray:
        return np.isin(self.feature_names, LIKELIHOOD).astype(float)

    def style_of(self, piece: Piece) -> str:
        """The style that the network hears in the piece, or in the first stretch of a long one.

        It has learned pop from piano music alone, so a drum kit overrules it.
        """
        if not self.styles:
            return ""
        bounds, inputs = _at_onsets(piece)
        heard, _ = self._stretch(piece, inputs, np.zeros((len(bounds) - 1, KEYS), np.float32), "", 0)
        return "pop" if piece.drum_kit and heard in WITHOUT_DRUMS and "pop" in self.styles else heard

    def lattice(
        self,
        piece: Piece,
        *,
        level: Level | None = None,
        key: Key | None = None,
        pins: Sequence[Mark] = (),
        style: str = "",
    ) -> Lattice:
        if piece.drum_kit and not style:
            style = self.style_of(piece)
        onsets, inputs = _at_onsets(piece)
        if level in (None, "onset"):
            heard_at, bounds = onsets, (grid := with_edges(onsets, pins))
        else:
            bounds = np.union1d(grid := frame_bounds(piece, level or "onset"), onsets)
            heard_at = bounds = bounds[np.diff(bounds, prepend=-1) > EPSILON]
            inputs = inputs_of(piece, heard_at)
        passage = passages(inputs, np.diff(heard_at))
        # A pin's edge divides a frame in two, but the network hears the frame whole.
        frame = np.searchsorted(heard_at, bounds[:-1] + EPSILON) - 1
        firsts, is_first = run_starts(frame), np.zeros(len(frame), bool)
        is_first[firsts] = True

        def infer(claims: np.ndarray) -> tuple[str, Candidates]:
            joint = np.maximum.reduceat(claims, firsts) if len(frame) > len(firsts) else claims
            joint /= np.maximum(joint.sum(axis=1, keepdims=True), 1)
            heard, fields = self._infer(piece, inputs, joint, style)
            found = Candidates(*(each.take(frame, 0) for each in (*fields, passage)))
            found.change[~is_first], found.phrasing[~is_first] = 1 / 4, 0
            return heard, found

        claims = np.zeros((len(frame), KEYS), np.float32)
        if key:
            claims[:, steering.key_index(key)] = 1
        style, found = infer(claims)
        states, placed = self.vocabulary.states.ravel(), placed_pins(bounds, pins)
        if placed:
            if not key:
                _, found = infer(steering.claimed_keys(found, states, placed))
            states = steering.claim_labels(found, states, placed, is_first)
            states = steering.claim_chords(found, states, placed)
        sounding = (
            inputs.pitches.take([SOUNDING, BASS], 2).take(frame, 0).take(np.arange(12) - inputs.origin, 1)
        )
        sounding *= np.diff(bounds)[:, None, None]
        if bounds is not grid:
            cells = np.searchsorted(bounds, grid[:-1] - EPSILON)
            found = candidates.coarsened(found, bounds, grid, [frames.start for frames, _ in placed])
            sounding = np.add.reduceat(sounding, cells)
        excluded = ruled_out(grid, states, found.nodes, key, pins)
        trellis = trellis_of(self.feature_names, found, states, np.diff(grid), excluded)
        details = (style, self.margin, found.phrasing, sounding if self.shape else None)
        return Lattice(grid, states, found.nodes, found.belief, trellis, *details)

    def _infer(
        self, piece: Piece, inputs: Inputs, claims: np.ndarray, style: str
    ) -> tuple[str, list[np.ndarray]]:
        """The style, and the fields of `Candidates`. `claims` is the belief set aside for each key."""
        parts = []
        for start in range(0, len(claims), STRETCH):
            style, fields = self._stretch(piece, inputs, claims, style, start)
            parts.append(fields)
        return style, list(map(np.concatenate, zip(*parts, strict=True)))

    def _stretch(
        self, piece: Piece, inputs: Inputs, claims: np.ndarray, style: str, start: int
    ) -> tuple[str, list[np.ndarray]]:
        """Run the network on the frames from `start`, unless it just has."""
        first, stop = max(start - CONTEXT, 0), min(start + STRETCH, len(claims))
        rows = np.arange(first, min(stop + CONTEXT, len(claims) + -len(claims) % MULTIPLE))
        question = (piece, len(claims), start, claims[first : stop + CONTEXT].tobytes())
        if answer := self._remembered.get((*question, style)):
            return answer
        pitches, frames, origin = inputs
        given = {
            "pitches": pitches.take(rows, 0, mode="clip"),
            "frames": frames.take(rows, 0, mode="clip"),
            "claims": claims.take(rows, 0, mode="clip").take(np.arange(KEYS) + 2 * origin, 1, mode="wrap"),
            "style": np.array([name == style for name in self.styles or [style]], np.float32),
        }
        wanted = {name: given[name][..., :width] for name, width in self._widths.items()}
        keys, key, function, chord, inversion, change, *others = self._session.run(None, wanted)
        phrasing, styles = others or (np.zeros((len(rows), 0), np.float32), [0])
        heard = style or (self.styles[np.argmax(styles)] if self.styles else "")
        found = candidates.likeliest(keys, key, function, chord, inversion, self.vocabulary.chords, origin)
        answer = heard, [each[start - first : stop - first] for each in (*found, change, phrasing)]
        self._remembered.update({(*question, style): answer, (*question, heard): answer})
        for old in list(self._remembered)[:-REMEMBERED]:
            self._remembered.pop(old, None)
        return answer

    @cached_property
    def _session(self) -> Any:
        return onnx_session(self.onnx)

    @cached_property
    def _widths(self) -> dict[str, int]:
        """The inputs that the network reads, and how many channels of each."""
        return {each.name: each.shape[-1] for each in self._session.get_inputs()}

    def seen(self, labelled: LabelledPiece) -> bool:
        """Whether the network was fitted on this music, under any name and in any key."""
        # Format 1 kept no signature of a very short piece, only its name.
        is_named = not len(self.fitted_on.get(labelled.name, [None]))
        return is_named or is_among(signature(labelled.piece), list(self.fitted_on.values()))

    def to_dict(self) -> dict[str, Any]:
        return {
            "functions": self.vocabulary.functions.tolist(),
            "qualities": QUALITIES[: self.vocabulary.qualities],
            "styles": self.styles,
            "shape": self.shape,
            "margin": self.margin,
            "fitted_on": packed(self.fitted_on)[0],
        }

    @property
    def attachments(self) -> dict[str, bytes]:
        return {"network.onnx": self.onnx, "signatures.bin": packed(self.fitted_on)[1]}

    @classmethod
    def from_parts(
        cls, stored: dict[str, Any], features: Sequence[str], attachment: Callable[[str], bytes]
    ) -> NetworkScorer:
        """The scorer that gave `stored` as its `to_dict`, and whose `attachments` can be read by name."""
        qualities = tuple(stored["qualities"])
        if qualities != QUALITIES[: len(qualities)] or set(features) - {*NODE_FEATURES, *ARC_FEATURES}:
            raise InputError("uses qualities or features that this chordpath lacks: upgrade it")
        return cls(
            attachment("network.onnx"),
            Vocabulary(np.array(stored["functions"]), len(qualities)),
            unpacked(stored["fitted_on"], attachment("signatures.bin")),
            tuple(stored["styles"]),
            stored["shape"],
            (*(name for name in NODE_FEATURES if name in features), *ARC_FEATURES),
            float(stored["margin"]),
        )
