"""What the corpora that come as tables of notes share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from chordpath.files import InputError
from chordpath.music.piece import NOTE

TICK = 1 / 20160  # Divides the usual tuplets, so that no time falls midway between two ticks.


class Columns:
    """Chosen columns of a tab-separated file, plain or gzipped. Each distinct cell is converted once."""

    def __init__(self, path: Path, names: str, optional: str = "") -> None:
        types = dict.fromkeys(f"{names} {optional}".split(), pa.dictionary(pa.int32(), pa.string()))
        try:
            self._table = pyarrow.csv.read_csv(
                path,
                pyarrow.csv.ReadOptions(use_threads=False),
                pyarrow.csv.ParseOptions(delimiter="\t"),
                pyarrow.csv.ConvertOptions(
                    include_columns=list(types), column_types=types, include_missing_columns=True
                ),
            ).combine_chunks()
        except pa.ArrowException as error:
            raise InputError(f"is not a table of this layout ({str(error).splitlines()[0][:100]})") from error
        if not self._table.num_rows:
            raise InputError("has no rows")
        if missing := [name for name in names.split() if self._table[name].null_count]:
            raise InputError(f"has no column {missing[0]}")

    def __call__(self, name: str, convert: Callable[[str], Any] = str) -> np.ndarray:
        column = self._table[name].chunk(0)
        if column.null_count:
            return np.full(len(column), convert(""))
        try:
            values = np.array([convert(cell) for cell in column.dictionary.to_pylist()])
        except ValueError as error:
            raise InputError(f"column {name}: {error}") from error
        return values[np.from_dlpack(column.indices).astype(int)]


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """The first row, and each row that differs from the one before."""
    return np.flatnonzero(np.r_[True, np.any([column[1:] != column[:-1] for column in columns], axis=0)])


def tied_notes(columns: tuple[np.ndarray, ...], struck: np.ndarray) -> np.ndarray:
    """Notes from the columns of `NOTE`, each row that is not struck joined to the note that it holds."""
    notes = np.rec.fromarrays(columns, dtype=NOTE).view(np.ndarray).astype(NOTE)
    ticks = np.rint(np.array([notes["onset"], notes["onset"] + notes["duration"]]) / TICK).astype(int)
    # Only a note that ends where a tied row of its pitch starts can be held.
    starts, ends = ticks * 128 + notes["pitch"]
    rows = np.flatnonzero(~struck | np.isin(ends, starts[~struck]))
    rows = rows[np.argsort(starts[rows], kind="stable")]
    keep, parts = np.ones(len(notes), bool), notes["part"].tolist()
    ending: dict[int, list[int]] = {}
    for row, start, end in zip(rows.tolist(), starts[rows].tolist(), ends[rows].tolist(), strict=True):
        if not struck[row] and (held := ending.get(start)):
            first = max(held, key=lambda other: parts[other] == parts[row])
            held.remove(first)
            notes["duration"][first] += notes["duration"][row]
            keep[row], row = False, first
        if end > start:
            ending.setdefault(end, []).append(row)
    return notes[keep]
