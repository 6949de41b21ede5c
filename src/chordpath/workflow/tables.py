"""The tables and JSON files that stages hand each other and the user."""

import csv
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from chordpath.files import replacing, write_whole

type Row = dict[str, Any]


def write_json(value: Any, path: str | Path, *, indent: int | None = 1) -> None:
    write_whole(path, f"{json.dumps(value, indent=indent)}\n".encode())


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


def tsv_writer(file: TextIO, columns: Sequence[str]) -> Callable[[Mapping[str, Any]], object]:
    """Write the header, and return a function that adds a row."""
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    return lambda row: writer.writerow([_cell(row.get(column)) for column in columns])


@contextmanager
def tsv_file(columns: Sequence[str], path: str | Path) -> Iterator[Callable[[Mapping[str, Any]], object]]:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield tsv_writer(file, columns)


def write_tsv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], path: str | Path) -> None:
    with tsv_file(columns, path) as add:
        for row in rows:
            add(row)


def read_tsv(path: str | Path) -> list[Row]:
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _cell(value: Any) -> Any:
    """A spreadsheet must not take a name for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    if isinstance(value, float):
        return "" if math.isnan(value) else round(value, 4)
    return value
