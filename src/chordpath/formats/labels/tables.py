"""Tables as people save them: any common separator or a workbook, any letter case, titles, empty rows."""

import csv
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from chordpath.files import InputError
from chordpath.formats.labels.analysis_table import VERSION
from chordpath.formats.limits import MEGABYTE, read_bytes, text_of

MAX_MEGABYTES = 50
MAX_TITLE_LINES = 100
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 200_000, 100
SEPARATORS = "\t,;|"

type Row = dict[str, str]
# Gives the names of the columns if these words, in lower case and joined by `_`, are a header, or else None.
type Header = Callable[[list[str]], list[str] | None]


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[str, Row]]  # Each with its place in the file, such as `line 3`.
    titles: list[str]  # The first cell of each row above the header.


def read_lines(path: Path) -> list[str]:
    text = text_of(read_bytes(path, MAX_MEGABYTES)) if path.stat().st_size else ""
    if "\0" in text:
        raise InputError("is not text: save it as UTF-8 or as .xlsx")
    return re.split(r"\r\n?|\n", text.removeprefix("\ufeff").rstrip("\x1a"))


def read_rows(
    path: Path, needs: set[str], synonyms: Mapping[str, str] | None = None
) -> list[tuple[str, Row]]:
    """The rows of a table or a workbook, under the first line that names every column in `needs`."""

    def header(words: list[str]) -> list[str] | None:
        names = [(synonyms or {}).get(word, word) for word in words]
        return names if needs <= set(names) else None

    is_workbook = path.suffix.lower() == ".xlsx"
    if table := workbook_table(path, header) if is_workbook else text_table(read_lines(path), header):
        return table.rows
    raise InputError(f"has no header line with the columns {', '.join(sorted(needs))}")


def text_table(lines: list[str], header: Header) -> Table | None:
    """The rows under the first line that is a header, if there is one."""
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            if separator in line and header(_words(line.split(separator))):
                above = csv.reader((f"{each}\n" for each in lines[:start]), delimiter=separator)
                below = (f"{each}\n" for each in lines[start:])
                reader = csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True)
                rows = ((f"line {start + reader.line_num}", cells) for cells in reader)
                try:
                    return _table(rows, header, [cells[0] for cells in above if cells])
                except csv.Error as error:
                    raise InputError(f"is not a table: {error}") from error
    return None


def workbook_table(path: Path, header: Header) -> Table | None:
    """The table of the one sheet that has a header."""
    tables = {}
    for name, cells in _sheets(path).items():
        for start, row in enumerate(cells[:MAX_TITLE_LINES]):
            if header(_words(row)):
                rows = ((f"row {number}", each) for number, each in enumerate(cells[start:], start + 1))
                tables[name] = _table(rows, header, [each[0] for each in cells[:start] if each])
                break
    if len(tables) > 1:
        raise InputError(f"has labels on the sheets {' and '.join(map(repr, tables))}: keep one")
    return next(iter(tables.values()), None)


def json_table(path: Path, header: Header) -> Table | None:
    """The labels of an analysis in JSON, which have the columns of its TSV."""
    try:
        document = json.loads("\n".join(read_lines(path)))
        version, records = int(document.get("version", 1)), document["labels"]
        names = list(dict.fromkeys(name for record in records for name in record if name != "runners_up"))
        cells = [[_text(record.get(name)) for name in names] for record in records]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError('is not an analysis in JSON, with a list of "labels"') from error
    if version > VERSION:
        raise InputError(f"has version {version}, and this chordpath reads {VERSION}: upgrade it")
    rows = ((f"label {number}", each) for number, each in enumerate([names, *cells]))
    return _table(rows, header, []) if header(_words(names)) else None


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * MEGABYTE:
                raise InputError(f"unpacks to more than {MAX_MEGABYTES} MB")
        # It warns of styles and drawings that it cannot keep, which only matters to a program that saves.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            sheets = {}
            for sheet in load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = islice(sheet.iter_rows(values_only=True), MAX_SHEET_ROWS + 1)
                sheets[sheet.title] = [list(map(_text, row[:MAX_SHEET_COLUMNS])) for row in rows]
    except InputError, OSError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged workbook.
        raise InputError("is not an Excel workbook, or is damaged") from error
    if any(len(rows) > MAX_SHEET_ROWS for rows in sheets.values()):
        raise InputError(f"has a sheet of more than {MAX_SHEET_ROWS:,} rows")
    return sheets


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _words(cells: list[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _table(numbered: Iterable[tuple[str, list[str]]], header: Header, titles: list[str]) -> Table:
    (place, first), *others = numbered
    columns = header(_words(first)) or []
    if twice := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise InputError(f"{place}: two columns give the {twice[0]}")
    rows, blank = [], dict.fromkeys(columns, "")
    for place, written in others:
        cells = list(map(str.strip, written))
        if not "".join(cells).strip("`-:") or written == first or cells[0].startswith("# "):
            continue
        if any(cells[len(columns) :]) and place.startswith("line"):
            raise InputError(f"{place}: has more cells than the header")
        rows.append((place, blank | dict(zip(columns, cells, strict=False))))
    return Table([name for name in columns if name], rows, titles)
