"""All that training the paper's model needs of a labelled piece, and its Parquet form: a row a piece."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.files import InputError, reading, replacing
from chordpath.harmony.frames import frame_bounds
from chordpath.harmony.lattice import Level
from chordpath.harmony.paper.counts import POSITIONS, position_counts
from chordpath.music.label import Key, Label, Span
from chordpath.music.labelled import LabelledPiece

VERSION = {b"chordpath_features": b"1"}


class Features(NamedTuple):
    name: str
    bounds: np.ndarray  # [N + 1]
    counts: np.ndarray  # [N, 3, 12] notes by metrical position and pitch class
    spans: list[Span]  # The reference.


def extract(labelled: LabelledPiece, level: Level) -> Features:
    bounds = frame_bounds(labelled.piece, level)
    return Features(labelled.name, bounds, position_counts(labelled.piece, bounds), labelled.spans)


def save(pieces: Iterable[Features], path: str | Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [
        {
            "name": piece.name,
            "bounds": piece.bounds,
            **{position: piece.counts[:, i].tolist() for i, position in enumerate(POSITIONS)},
            "reference": [_span_record(span) for span in piece.spans],
        }
        for piece in pieces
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
            np.array(row["bounds"]),
            np.stack([row[position] for position in POSITIONS], axis=1),
            [_span(**record) for record in row["reference"]],
        )
        for row in table.to_pylist()
    ]


def _span_record(span: Span) -> dict:
    keys = {"key": str(span.label.key), "tonicized": str(span.label.tonicized)}
    return {"onset": span.onset, "duration": span.duration, **span.label._asdict(), **keys}


def _span(onset: float, duration: float, key: str, tonicized: str, **chord: Any) -> Span:
    return Span(onset, duration, Label(Key.parse(key), Key.parse(tonicized), **chord))
