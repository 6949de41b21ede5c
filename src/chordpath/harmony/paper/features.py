"""What the paper's model sees of a piece: each frame's pitch classes, by where in the bar they begin.

The workflow keeps these counts with the piece's labels in a Parquet table, a row a piece.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.files import InputError, reading, replacing
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.lattice import Level
from chordpath.music.label import Key, Label, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import EPSILON, Piece

POSITIONS = ("downbeat", "beat", "offbeat")
DOWNBEAT, BEAT, OFFBEAT = range(3)
MAX_FRAMES = 100_000
ON_THE_BEAT = 1 / 12  # Sequenced notes stray from the grid; in beats, and less than a 32nd note.


def position_counts(piece: Piece, bounds: np.ndarray) -> np.ndarray:
    """[N, 3, 12] how many notes of each frame have each metrical position and pitch class.

    A note held over from an earlier frame counts as off the beat. In a live piece, which has no
    beats to go by, a note counts as on the beat in the frame where it begins.
    """
    if len(bounds) - 1 > MAX_FRAMES:
        raise InputError(f"has more than {MAX_FRAMES:,} frames for the paper's model: choose a coarser level")
    notes = piece.notes[piece.notes["duration"] > 0]
    measure, beat = piece.locate(notes["onset"])
    nearest = np.round(beat)
    on_beat = (np.abs(beat - nearest) < ON_THE_BEAT) & (not piece.live)
    onsets = notes["onset"] + on_beat * (nearest - beat) * piece.beat_lengths[measure]
    ends = notes["onset"] + notes["duration"]

    _, beat = piece.locate(onsets)
    position = np.where(on_beat, np.where(beat < 1.5, DOWNBEAT, BEAT), BEAT if piece.live else OFFBEAT)
    struck_in = np.searchsorted(bounds[1:-1], onsets + EPSILON)

    # Running sums of starts and stops, so that a long note costs no more than a short one.
    last_held = np.searchsorted(bounds[1:-1], ends - ON_THE_BEAT * piece.beat_lengths[measure])
    held = np.zeros((len(bounds), 12), int)
    np.add.at(held, (struck_in + 1, notes["pitch"] % 12), 1)
    np.add.at(held, (np.maximum(last_held, struck_in) + 1, notes["pitch"] % 12), -1)

    counts = np.zeros((len(bounds) - 1, len(POSITIONS), 12), int)
    counts[:, OFFBEAT] = held.cumsum(axis=0)[:-1]
    np.add.at(counts, (struck_in, position, notes["pitch"] % 12), 1)
    return counts


VERSION = {b"chordpath_features": b"1"}


class Counts(NamedTuple):
    bounds: np.ndarray  # [N + 1] times that divide the piece into frames
    notes: np.ndarray  # [N, 3, 12] by metrical position and pitch class

    @classmethod
    def of(cls, piece: Piece, level: Level) -> Counts:
        bounds = frame_bounds(piece, level)
        return cls(bounds, position_counts(piece, bounds))


class Features(NamedTuple):
    """It stands in for a `LabelledPiece` wherever the scorer is the paper's."""

    name: str
    piece: Counts
    spans: list[Span]  # The reference.


def extract(labelled: LabelledPiece, level: Level) -> Features:
    return Features(labelled.name, Counts.of(labelled.piece, level), labelled.spans)


def save(pieces: Iterable[Features], path: str | Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [
        {
            "name": name,
            "bounds": bounds,
            **{position: notes[:, i].tolist() for i, position in enumerate(POSITIONS)},
            "reference": [_span_record(span) for span in spans],
        }
        for name, (bounds, notes), spans in pieces
    ]
    with replacing(path) as draft:
        pq.write_table(pa.Table.from_pylist(rows, metadata=VERSION), draft)


def load(path: str | Path) -> list[Features]:
    import pyarrow.parquet as pq

    with reading(path):
        table = pq.ParquetFile(path).read()
        if table.schema.metadata != VERSION:
            raise InputError("is not a table of features that this version of chordpath wrote")
    return [
        Features(
            row["name"],
            Counts(np.array(row["bounds"]), np.stack([row[position] for position in POSITIONS], axis=1)),
            [_span(**record) for record in row["reference"]],
        )
        for row in table.to_pylist()
    ]


def _span_record(span: Span) -> dict:
    keys = {"key": str(span.label.key), "tonicized": str(span.label.tonicized)}
    return {"onset": span.onset, "duration": span.duration, **span.label._asdict(), **keys}


def _span(onset: float, duration: float, key: str, tonicized: str, **chord: Any) -> Span:
    return Span(onset, duration, Label(Key.parse(key), Key.parse(tonicized), **chord))
