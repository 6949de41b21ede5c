"""The tables and JSON files that stages hand each other and the user."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from chordpath.files import write_whole

Row = dict[str, Any]


def write_json(value: Any, path: str | Path, *, indent: int | None = 1) -> None:
    write_whole(path, f"{json.dumps(value, indent=indent)}\n".encode())


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


def as_tsv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def write_tsv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], path: str | Path) -> None:
    write_whole(path, as_tsv(rows, columns).encode(errors="replace"))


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
