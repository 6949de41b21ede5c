"""The trained tracker and its file: a zip of `tracker.json` and the network as ONNX."""

import json
import zipfile
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from chordpath.files import InputError, reading, write_archive
from chordpath.kernels import onnx_session
from chordpath.music.meter import Meter, beats_per_bar
from chordpath.rhythm.beats import Beats
from chordpath.rhythm.inputs import COUNTS, Performance, inputs_of
from chordpath.rhythm.outputs import GROUP, UNITS, Outputs
from chordpath.rhythm.trellis import (
    FEATURES,
    GRID_COUNTS,
    Graph,
    States,
    best_path,
    played_graph,
    steady_graph,
)

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "models" / "rhythm.model"
CHUNK, MARGIN = 6144, 896  # Onsets.
SECTION_DOUBT = 48  # A section of this many beats has as much say in its written beat as the whole piece has.


@dataclass(frozen=True, eq=False)
class Tracker:
    onnx: bytes
    weights: dict[str, np.ndarray] = field(default_factory=dict)  # Of `FEATURES`, by what they are for.
    card: dict[str, Any] = field(default_factory=dict)  # Where it came from, as JSON values.

    @classmethod
    def load(cls, path: str | Path = SHIPPED) -> Tracker:
        with reading(path), zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("tracker.json"))
            if stored["format"] != FORMAT:
                raise InputError(f"has tracker format {stored['format']}, and this chordpath reads {FORMAT}")
            weights = {
                use: np.array([each[name] for name in FEATURES]) for use, each in stored["weights"].items()
            }
            return cls(archive.read("network.onnx"), weights, stored["card"])

    def save(self, path: str | Path) -> None:
        weights = {use: dict(zip(FEATURES, each.tolist(), strict=True)) for use, each in self.weights.items()}
        stored = json.dumps({"format": FORMAT, "weights": weights, "card": self.card}, indent=1)
        write_archive(path, [("tracker.json", stored), ("network.onnx", self.onnx)])

    @cached_property
    def _session(self) -> Any:
        return onnx_session(self.onnx, optimised=False)

    def outputs(self, played: Performance, meter: Meter | None = None) -> Outputs:
        """In chunks that fit the processor's cache, each with all the context that the network can see."""
        times, inputs = inputs_of(played, meter)
        chunks = []
        for start in range(0, len(times), CHUNK):
            before = min(start, MARGIN)
            rows = inputs[start - before : start + CHUNK + MARGIN]
            padded = np.pad(rows, ((0, -len(rows) % GROUP), (0, 0)))[None]
            results = self._session.run(None, {"inputs": padded})
            chunks.append([each[0, before : min(before + CHUNK, len(rows))] for each in results])
        return Outputs(times, *map(np.concatenate, zip(*chunks, strict=True)))

    def track(self, heard: Outputs, meter: Meter | None = None) -> Beats:
        """The beats and bars of live playing. It takes at least two onsets."""
        seconds, places, counts = self._decode(
            played_graph(heard), "played", COUNTS, meter, strict=bool(meter)
        )
        return Beats(seconds, places, _meters(counts, meter, _units(heard, seconds, counts)))

    def bars(
        self, heard: Outputs, seconds: np.ndarray, unit: float, meter: Meter | None, *, strict: bool
    ) -> Beats:
        """The bars of beats that are known, each `unit` quarter notes long."""
        seconds, places, counts = self._decode(
            steady_graph(heard, seconds), "on_grid", GRID_COUNTS, meter, strict
        )
        return Beats(seconds, places, _meters(counts, meter, np.array(unit)))

    def _decode(
        self, graph: Graph, use: str, counts: tuple[int, ...], meter: Meter | None, strict: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The seconds and the place of each beat on the best path, and how many its bar has."""
        states = States.of((beats_per_bar(meter[0]),) if meter else counts)
        weights = np.where(strict & (np.array(FEATURES) == "short_bar"), -1e9, self.weights[use])
        beats, taken, _ = best_path(graph, states, weights)
        last = (
            taken[-1] + 1
            if states.places[taken[-1]] + 1 < states.counts[taken[-1]]
            else taken[-1] - states.places[taken[-1]]
        )
        taken = np.append(taken, last)
        return (
            np.append(graph.times[beats, 0], graph.times[beats[-1], 1]),
            states.places[taken],
            states.counts[taken],
        )


@cache
def shipped() -> Tracker:
    return Tracker.load()


def _units(heard: Outputs, seconds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The written length of each beat: that which the network hears in its run of like bars."""
    chances = np.exp(heard.unit[np.searchsorted(heard.times, seconds).clip(max=len(heard.times) - 1)])
    firsts = np.flatnonzero(np.diff(counts, prepend=0))
    votes = np.add.reduceat(chances, firsts) + SECTION_DOUBT * chances.mean(axis=0)
    dotted = np.array(UNITS) % 0.75 == 0
    is_dotted = votes[:, dotted].sum(axis=1) > votes[:, ~dotted].sum(axis=1)
    units = np.array(UNITS)[(votes * (dotted == is_dotted[:, None])).argmax(axis=1)]
    return np.repeat(units, np.diff(firsts, append=len(counts)))


def _meters(counts: np.ndarray, given: Meter | None, units: np.ndarray) -> np.ndarray:
    if given:
        return np.tile(given, (len(counts), 1))
    parts = np.where(units % 0.75 == 0, 3, 1)
    return np.column_stack(np.broadcast_arrays(counts * parts, 4 * parts / units)).astype(int)
