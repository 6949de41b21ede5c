"""The fitted network as a `Scorer`, run by onnxruntime."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.full import candidates, steering
from chordpath.harmony.full.candidates import Candidates
from chordpath.harmony.full.features import LIKELIHOOD_WEIGHTS, trellis_of
from chordpath.harmony.full.inputs import Inputs, inputs_of
from chordpath.harmony.full.repeats import passages
from chordpath.harmony.full.vocabulary import KEYS, Vocabulary
from chordpath.harmony.lattice import Lattice, Level
from chordpath.harmony.pins import pinned_frames, ruled_out
from chordpath.music.fingerprint import is_among, signature
from chordpath.music.label import Key, Mark
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import EPSILON, Piece

# A long piece is heard in stretches, each with some context on both sides, so that memory stays flat.
STRETCH = 2048
CONTEXT = 96
MULTIPLE = 4  # The network takes frames in fours.


@dataclass(frozen=True, eq=False)
class NetworkScorer:
    onnx: bytes
    vocabulary: Vocabulary
    fitted_on: dict[str, np.ndarray]  # The signature of each piece, by name.

    feature_names = tuple(LIKELIHOOD_WEIGHTS)

    @property
    def likelihood_weights(self) -> np.ndarray:
        return np.array(list(LIKELIHOOD_WEIGHTS.values()))

    def lattice(
        self, piece: Piece, *, level: Level | None = None, key: Key | None = None, pins: Sequence[Mark] = ()
    ) -> Lattice:
        bounds = grid = frame_bounds(piece, level or "onset")
        if level not in (None, "onset"):
            bounds = np.union1d(grid, frame_bounds(piece, "onset"))
            bounds = bounds[np.diff(bounds, prepend=-1) > EPSILON]
        inputs = inputs_of(piece, bounds)
        passage = passages(inputs, np.diff(bounds))
        claims = np.zeros((len(bounds) - 1, KEYS), np.float32)
        if key:
            claims[:, steering.key_index(key)] = 1
        found = self._listen(inputs, claims, passage)
        states = self.vocabulary.states.ravel()

        placed = pinned_frames(bounds, pins)
        if placed:
            if not key:
                found = self._listen(inputs, steering.claimed_keys(found, states, placed), passage)
            states = steering.claim_labels(found, states, placed)
        if bounds is not grid:
            found = candidates.coarsened(found, bounds, grid, [frame for frame, _ in placed])
        excluded = ruled_out(grid, states, found.nodes, key, pins)
        trellis = trellis_of(found, states, np.diff(grid), excluded)
        return Lattice(grid, states, found.nodes, found.belief, trellis)

    def _listen(self, inputs: Inputs, claims: np.ndarray, passage: np.ndarray) -> Candidates:
        """Run the network. `claims` is the share of each frame's belief that is set aside for each key."""
        given = {
            "pitches": inputs.pitches,
            "frames": inputs.frames,
            "claims": np.roll(claims, -2 * inputs.origin, 1),
        }
        parts = []
        for start in range(0, len(claims), STRETCH):
            first, stop = max(start - CONTEXT, 0), min(start + STRETCH, len(claims))
            rows = np.arange(first, min(stop + CONTEXT, len(claims) + -len(claims) % MULTIPLE))
            keys, key, function, chord, inversion, change = self._session.run(
                None, {name: a.take(rows, 0, mode="clip") for name, a in given.items()}
            )
            chords = self.vocabulary.chords
            found = candidates.likeliest(keys, key, function, chord, inversion, chords, inputs.origin)
            parts.append([field[start - first : stop - first] for field in (*found, change)])
        nodes, key, in_key, chord, change = map(np.concatenate, zip(*parts, strict=True))
        return Candidates(nodes, key, in_key, chord, change, passage)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Pieces run side by side instead, and a forked worker keeps working.
        options.intra_op_num_threads = 1
        # The export has optimised the graph already.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            return onnxruntime.InferenceSession(self.onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base.
            raise InputError("the model's network is damaged") from error

    def seen(self, labelled: LabelledPiece) -> bool:
        """Whether the network was fitted on this music, under any name and in any key."""
        return is_among(signature(labelled.piece), list(self.fitted_on.values()))

    def to_dict(self) -> dict[str, Any]:
        sizes = {name: len(hashes) for name, hashes in self.fitted_on.items()}
        return {"functions": self.vocabulary.functions.tolist(), "fitted_on": sizes}

    @property
    def attachments(self) -> dict[str, bytes]:
        signatures = b"".join(hashes.astype("<u4").tobytes() for hashes in self.fitted_on.values())
        return {"network.onnx": self.onnx, "signatures.bin": signatures}

    @classmethod
    def from_parts(cls, stored: dict[str, Any], attachment: Callable[[str], bytes]) -> "NetworkScorer":
        """The scorer that gave `stored` as its `to_dict`, and whose `attachments` can be read by name."""
        hashes, sizes = np.frombuffer(attachment("signatures.bin"), "<u4"), stored["fitted_on"]
        edges = pairwise(accumulate(sizes.values(), initial=0))
        fitted_on = {name: hashes[start:stop] for name, (start, stop) in zip(sizes, edges, strict=True)}
        return cls(attachment("network.onnx"), Vocabulary(np.array(stored["functions"])), fitted_on)
