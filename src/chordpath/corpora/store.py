"""Labelled pieces in a Parquet file: a row a piece, with its notes, measures, tempos and spans as lists."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from chordpath.files import InputError, reading, replacing
from chordpath.music.label import QUALITIES, Key, Label, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import MEASURE, NOTE, TEMPO, Piece

FORMAT = {b"chordpath.corpus": b"1"}
LABEL_FIELDS = ("tonic", "minor", "tonicized", "tonicized_minor", "root", "quality", "bass", "cadential")
SPAN = np.dtype([("onset", "f8"), ("duration", "f8"), *((name, "i1") for name in LABEL_FIELDS)])
ARRAYS = {"notes": NOTE, "measures": MEASURE, "tempos": TEMPO, "spans": SPAN}
DETAILS = pa.schema(
    dict.fromkeys(("name", "collection", "split", "title"), pa.string())
    | {"parts": pa.list_(pa.string()), "live": pa.bool_()}
)


def save(pieces: Iterable[LabelledPiece], path: str | Path) -> None:
    rows = [vars(each) | vars(each.piece) | {"spans": _span_array(each.spans)} for each in pieces]
    table = pa.Table.from_pylist(rows, DETAILS)
    for column, dtype in ARRAYS.items():
        records = np.concatenate([np.zeros(0, dtype), *(row[column] for row in rows)])
        fields = pa.StructArray.from_arrays([records[name] for name in dtype.names or ()], dtype.names)
        offsets = np.cumsum([0, *(len(row[column]) for row in rows)])
        table = table.append_column(column, pa.LargeListArray.from_arrays(offsets, fields))
    with replacing(path) as draft:
        pq.write_table(table.replace_schema_metadata(FORMAT), draft, compression="zstd")


def load(path: str | Path, names: Collection[str] | None = None) -> list[LabelledPiece]:
    """The pieces of a file, or those of them that `names` holds."""
    with reading(path):
        try:
            with pq.ParquetFile(path) as file:
                if not FORMAT.items() <= (file.schema_arrow.metadata or {}).items():
                    raise InputError("is not a corpus stored by this version of chordpath: ingest it again")
                table = file.read(use_threads=False)
        except pa.ArrowInvalid as error:
            raise InputError("is not a Parquet file, or is cut short") from error
    arrays = {column: _arrays(table[column].combine_chunks(), dtype) for column, dtype in ARRAYS.items()}
    pieces = []
    for index, row in enumerate(table.select(DETAILS.names).to_pylist()):
        if names is None or row["name"] in names:
            notes, measures, tempos, records = (arrays[column][index] for column in ARRAYS)
            piece = Piece(notes, measures, tempos, tuple(row["parts"]), row["live"], row["title"])
            spans = [Span(record[0], record[1], _label(record[2:])) for record in records.tolist()]
            pieces.append(LabelledPiece(row["name"], piece, spans, row["collection"], row["split"]))
    return pieces


def _arrays(lists: pa.LargeListArray, dtype: np.dtype) -> list[np.ndarray]:
    records = np.zeros(len(lists.values), dtype)
    for name in dtype.names or ():
        records[name] = np.from_dlpack(lists.values.field(name))
    return np.split(records, lists.offsets.to_pylist()[1:-1])


def _span_array(spans: list[Span]) -> np.ndarray:
    return np.array(
        [
            (onset, duration, *key, *tonicized, root, QUALITIES.index(quality), bass, cadential)
            for onset, duration, (key, tonicized, root, quality, bass, cadential), *_ in spans
        ],
        SPAN,
    )


@cache
def _label(fields: tuple[int, ...]) -> Label:
    tonic, minor, tonicized, tonicized_minor, root, quality, bass, cadential = fields
    keys = Key(tonic, bool(minor)), Key(tonicized, bool(tonicized_minor))
    return Label(*keys, root, QUALITIES[quality], bass, bool(cadential))
