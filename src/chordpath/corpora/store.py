"""Labelled pieces in a Parquet file: a row a piece, with its notes, measures, tempos and spans as lists."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from chordpath.files import InputError, reading, replacing
from chordpath.music.label import ADDED_TONES, CADENCES, QUALITIES, Key, Label, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.piece import MEASURE, NOTE, TEMPO, Piece

FORMAT_KEY = b"chordpath.corpus"
FORMATS = (b"1", b"2")  # The second adds the last three DETAILS, and MARK_FIELDS, whose zeros say nothing.
LABEL_FIELDS = ("tonic", "minor", "tonicized", "tonicized_minor", "root", "quality", "bass", "cadential")
MARK_FIELDS = [("added", "i2"), ("cadence", "i1"), ("phrase_end", "i1"), ("given", "i1")]
SPAN = np.dtype([("onset", "f8"), ("duration", "f8"), *((name, "i1") for name in LABEL_FIELDS), *MARK_FIELDS])
KINDS, GIVEN = ("", *CADENCES), ("all", "chord", "key")
ARRAYS = {"notes": NOTE, "measures": MEASURE, "tempos": TEMPO, "spans": SPAN}
DETAILS = pa.schema(
    dict.fromkeys(("name", "collection", "split", "title"), pa.string())
    | {"parts": pa.list_(pa.string()), "live": pa.bool_()}
    | {"movements": pa.list_(pa.int32()), "notices": pa.list_(pa.string()), "drum_kit": pa.bool_()}
)
PIECE_DETAILS = ("title", "parts", "live", "movements", "notices", "drum_kit")


def save(pieces: Iterable[LabelledPiece], path: str | Path) -> None:
    rows = [vars(each) | vars(each.piece) | {"spans": _span_array(each.spans)} for each in pieces]
    table = pa.Table.from_pylist(rows, DETAILS)
    for column, dtype in ARRAYS.items():
        records = np.concatenate([np.zeros(0, dtype), *(row[column] for row in rows)])
        fields = pa.StructArray.from_arrays([records[name] for name in dtype.names or ()], dtype.names)
        offsets = np.cumsum([0, *(len(row[column]) for row in rows)])
        table = table.append_column(column, pa.LargeListArray.from_arrays(offsets, fields))
    with replacing(path) as draft:
        pq.write_table(table.replace_schema_metadata({FORMAT_KEY: FORMATS[-1]}), draft, compression="zstd")


def load(path: str | Path, names: Collection[str] | None = None) -> list[LabelledPiece]:
    """The pieces of a file, or those of them that `names` holds."""
    with reading(path):
        try:
            with pq.ParquetFile(path) as file:
                if (file.schema_arrow.metadata or {}).get(FORMAT_KEY) not in FORMATS:
                    raise InputError("is not a corpus stored by this version of chordpath: ingest it again")
                table = file.read(use_threads=False)
        except pa.ArrowInvalid as error:
            raise InputError("is not a Parquet file, or is cut short") from error
    arrays = {column: _arrays(table[column].combine_chunks(), dtype) for column, dtype in ARRAYS.items()}
    pieces = []
    for index, row in enumerate(table.drop_columns(list(ARRAYS)).to_pylist()):
        if names is None or row["name"] in names:
            notes, measures, tempos, records = (arrays[column][index] for column in ARRAYS)
            details: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in row.items()
                if name in PIECE_DETAILS
            }
            piece = Piece(notes, measures, tempos, **details)
            spans = [Span(record[0], record[1], *_span_fields(record[2:])) for record in records.tolist()]
            pieces.append(LabelledPiece(row["name"], piece, spans, row["collection"], row["split"]))
    return pieces


def _arrays(lists: pa.LargeListArray, dtype: np.dtype) -> list[np.ndarray]:
    records = np.zeros(len(lists.values), dtype)
    for field in lists.type.value_type:
        records[field.name] = np.from_dlpack(lists.values.field(field.name))
    return np.split(records, lists.offsets.to_pylist()[1:-1])


def _span_array(spans: list[Span]) -> np.ndarray:
    def record(span: Span) -> tuple[float, ...]:
        key, tonicized, root, quality, bass, cadential = span.label
        label = (*key, *tonicized, root, QUALITIES.index(quality), bass, cadential)
        added = sum(1 << list(ADDED_TONES).index(name) for name in span.added)
        return *span[:2], *label, added, KINDS.index(span.cadence), span.phrase_end, GIVEN.index(span.given)

    return np.array(list(map(record, spans)), SPAN)


@cache
def _span_fields(fields: tuple[int, ...]) -> tuple[Any, ...]:
    """The fields of a Span that follow its times."""
    tonic, minor, tonicized, tonicized_minor, root, quality, bass, cadential = fields[: len(LABEL_FIELDS)]
    bits, cadence, phrase_end, given = fields[len(LABEL_FIELDS) :]
    keys = Key(tonic, bool(minor)), Key(tonicized, bool(tonicized_minor))
    label = Label(*keys, root, QUALITIES[quality], bass, bool(cadential))
    added = tuple(name for bit, name in enumerate(ADDED_TONES) if bits >> bit & 1)
    marks = Span(0, 0, label, added=added, cadence=KINDS[cadence], phrase_end=bool(phrase_end))
    return marks._replace(given=GIVEN[given])[2:]  # type: ignore[arg-type]
